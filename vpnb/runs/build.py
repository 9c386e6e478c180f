"""From a config to the objects that train it."""

import torch

from vpnb.data.dataset import Dataset
from vpnb.models.base import Model, Trainer
from vpnb.models.family import Place
from vpnb.randomness import seeded
from vpnb.runs.config import Config


def build_model(config: Config, channels: int) -> Model:
    with seeded(config.seed):
        return config.family.model(config.typed(), (channels, config.size, config.size))


def build_trainer(config: Config, data: Dataset, device: torch.device) -> Trainer:
    place = Place(config.seed, config.processes, device)
    return config.family.trainer(build_model(config, data.shape[0]), config.typed(), data, place)
