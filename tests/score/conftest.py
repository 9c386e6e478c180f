import pytest
import torch


@pytest.fixture(scope="session")
def lamps():
    """A generator in which three latents light a channel each, and a fourth lights stripes."""
    stripes = torch.tensor([1, 1, -1, -1] * 2)

    def generate(z):
        light = z[:, :3, None, None] + z[:, 3:, None, None] * stripes
        return (0.5 + light / 8).expand(-1, -1, 8, 8)

    return generate
