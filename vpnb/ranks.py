"""What the processes of one run agree on. A lone process has nothing to exchange."""

import hashlib
import math
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

import torch
from torch import Tensor
from torch import distributed as dist

PATIENCE = timedelta(hours=1)  # the others wait while the leader downloads and decodes
STEP_PATIENCE = timedelta(minutes=10)

rank, count = 0, 1  # of our own group; one that the user's program has joined is not ours


def share(total: int) -> int:
    """This process's part of a number that holds for the whole run, rounded up."""
    return math.ceil(total / count)


def join(**options: Any) -> None:
    """Join the group that `options`, or else torchrun's variables, describe."""
    global rank, count
    gpus = torch.cuda.is_available() and dist.is_nccl_available()
    dist.init_process_group("cpu:gloo,cuda:nccl" if gpus else "gloo", timeout=PATIENCE, **options)
    rank, count = dist.get_rank(), dist.get_world_size()


def shorten_patience() -> None:
    """From here on the processes take steps together, so one that is long silent has died."""
    if count > 1:
        dist.distributed_c10d._set_pg_timeout(STEP_PATIENCE)


def leave(after_error: bool = False) -> None:
    """Leave the group. After an error, NCCL's orderly way would wait for a dead process."""
    global rank, count
    rank, count = 0, 1
    if after_error and "nccl" in dist.get_backend_config():
        dist.distributed_c10d._abort_process_group()
    else:
        dist.destroy_process_group()


def agree(value: object) -> bool:
    """Whether every process has this same value."""
    if count == 1:
        return True
    digest = torch.tensor([*hashlib.sha256(repr(value).encode()).digest()])
    every = [torch.empty_like(digest) for _ in range(count)]
    dist.all_gather(every, digest)
    return all(torch.equal(digest, other) for other in every)


def average(tensors: Iterable[Tensor]) -> None:
    """Replace each tensor by its mean over the processes, in one exchange."""
    if count > 1 and (present := [*tensors]):
        flat = torch.cat([tensor.flatten() for tensor in present])
        dist.all_reduce(flat)
        parts = flat.div_(count).split([tensor.numel() for tensor in present])
        for tensor, part in zip(present, parts, strict=True):
            tensor.copy_(part.view(tensor.shape))


def anywhere(*flags: bool) -> list[bool]:
    """Whether each flag is set in any process. It passes between the hosts, so no GPU waits."""
    if count == 1:
        return [*flags]
    dist.all_reduce(counts := torch.tensor(flags, dtype=torch.int32))
    return counts.bool().tolist()
