"""Keeps the caller's torch settings out of our results, and puts them back afterwards."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import torch

STOPPED = "Stopped. What was saved is kept, and a run resumes when its cell is run again."


@contextmanager
def computation() -> Iterator[None]:
    """Around each public function that computes: torch's plain settings, and a quiet Stop."""
    try:
        with _plain_torch():
            yield
    except KeyboardInterrupt as stop:
        vars(stop)["_render_traceback_"] = lambda: [STOPPED]  # what IPython shows for the frames
        raise


@contextmanager
def _plain_torch() -> Iterator[None]:
    """Float32 on the CPU by default, with gradients, and without autocast or TF32."""
    with ExitStack() as stack:
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.enable_grad())
        for kind in ("cpu", "cuda", "mps"):
            if torch.is_autocast_enabled(kind):
                stack.enter_context(torch.autocast(kind, enabled=False))
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        if torch.get_default_device().type != "cpu":
            stack.enter_context(torch.device("cpu"))
        stack.enter_context(kernels(tf32=False, repeatable=True))
        yield


@contextmanager
def kernels(tf32: bool, repeatable: bool) -> Iterator[None]:
    """How convolutions and matrix products are computed. cuDNN's fastest are not repeatable."""
    cuda, cudnn, cpu = torch.backends.cuda, torch.backends.cudnn, torch.backends.mkldnn
    with ExitStack() as stack:
        # Torch has two sets of these flags. Setting an older one sets the newer too, and reading
        # it fails while they disagree. So the older are set, and the newer are put back last.
        newer: Any = cuda.matmul, cudnn.conv, cudnn.rnn, cpu.matmul, cpu.conv  # type: ignore[attr-defined]
        for backend in newer:
            stack.callback(setattr, backend, "fp32_precision", backend.fp32_precision)
        with suppress(RuntimeError):
            stack.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
        with suppress(RuntimeError):
            stack.callback(setattr, cudnn, "allow_tf32", cudnn.allow_tf32)
        stack.callback(setattr, cudnn, "benchmark", cudnn.benchmark)
        stack.callback(setattr, cudnn, "deterministic", cudnn.deterministic)

        torch.set_float32_matmul_precision("highest")
        cuda.matmul.allow_tf32 = cudnn.allow_tf32 = tf32
        newer[-1].fp32_precision = "ieee"
        cudnn.benchmark, cudnn.deterministic = not repeatable, repeatable
        yield
