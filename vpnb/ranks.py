"""What the processes of one run agree on. A lone process has nothing to exchange."""

import hashlib
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

import torch
from torch import Tensor
from torch import distributed as dist

PATIENCE = timedelta(hours=1)  # the others wait while the leader downloads and decodes
STEP_PATIENCE = timedelta(minutes=10)

_place = [0, 1]  # a group that the user's own program has joined is not ours


def place() -> tuple[int, int]:
    """This process's rank, and the number of processes."""
    return _place[0], _place[1]


def join(**options: Any) -> None:
    """Join the group that `options`, or else torchrun's variables, describe."""
    gpus = torch.cuda.is_available() and dist.is_nccl_available()
    dist.init_process_group("cpu:gloo,cuda:nccl" if gpus else "gloo", timeout=PATIENCE, **options)
    _place[:] = dist.get_rank(), dist.get_world_size()


def hurry() -> None:
    """From here on the processes take steps together, so one that is long silent has died."""
    if place()[1] > 1:
        dist.distributed_c10d._set_pg_timeout(STEP_PATIENCE)


def leave() -> None:
    _place[:] = 0, 1
    dist.destroy_process_group()


def abandon() -> None:
    """Leave after an error. NCCL's orderly way out would wait for a process that may be dead."""
    if "nccl" in dist.get_backend_config():
        _place[:] = 0, 1
        dist.distributed_c10d._abort_process_group()
    else:
        leave()


def agree(value: object) -> bool:
    """Whether every process has this same value."""
    if place()[1] == 1:
        return True
    digest = torch.tensor([*hashlib.sha256(repr(value).encode()).digest()])
    every = [torch.empty_like(digest) for _ in range(place()[1])]
    dist.all_gather(every, digest)
    return all(torch.equal(digest, other) for other in every)


def average(tensors: Iterable[Tensor | None]) -> None:
    """Replace each tensor by its mean over the processes, in one exchange."""
    count = place()[1]
    if count > 1 and (present := [tensor for tensor in tensors if tensor is not None]):
        flat = torch.cat([tensor.flatten() for tensor in present])
        dist.all_reduce(flat)
        parts = flat.div_(count).split([tensor.numel() for tensor in present])
        for tensor, part in zip(present, parts, strict=True):
            tensor.copy_(part.view(tensor.shape))


def anywhere(*flags: bool) -> list[bool]:
    """Whether each flag is set in any process. It passes between the hosts, so no GPU waits."""
    if place()[1] == 1:
        return [*flags]
    dist.all_reduce(counts := torch.tensor(flags, dtype=torch.int32))
    return counts.bool().tolist()
