import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves


class OneDevice(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        tensors = [t for t in tree_leaves((args, kwargs)) if isinstance(t, torch.Tensor) and t.ndim]
        assert len({t.device for t in tensors}) <= 1, f"{function} mixes devices"
        return function(*args, **kwargs or {})


@pytest.fixture
def one_device():
    """Inside it, an operation on tensors of different devices fails."""
    return OneDevice()
