"""Keeps the caller's torch settings out of our results, and puts them back afterwards."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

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
    on_gpu = "tf32" if tf32 else "ieee"
    wanted = [
        (cudnn, "benchmark", not repeatable),
        (cudnn, "deterministic", repeatable),
        (cuda.matmul, "fp32_precision", on_gpu),
        (cudnn.conv, "fp32_precision", on_gpu),  # type: ignore[attr-defined]
        (cudnn.rnn, "fp32_precision", on_gpu),
        (cpu.matmul, "fp32_precision", "ieee"),  # type: ignore[attr-defined]
        (cpu.conv, "fp32_precision", "ieee"),  # type: ignore[attr-defined]
    ]
    with ExitStack() as stack:
        for backend, name, value in wanted:
            stack.callback(setattr, backend, name, getattr(backend, name))
            setattr(backend, name, value)
        yield
