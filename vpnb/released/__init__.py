"""Keeps the module paths working that released notebooks and benchmarks import.

Users hold copies of those from `vpnb init`. Nothing in vpnb itself imports these paths.
"""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

MOVED = {
    "vpnb.models.gan_trainer": "vpnb.models.gan.trainer",
    "vpnb.models.vae_trainer": "vpnb.models.vae.trainer",
    "vpnb.notebook.architecture": "vpnb.released.train",
    "vpnb.notebook.figures": "vpnb.released.figures",
    "vpnb.notebook.scoring": "vpnb.released.score",
    "vpnb.notebook.tables": "vpnb.released.tables",
    "vpnb.pipeline": "vpnb.released.train",
    "vpnb.runs.places": "vpnb.places",
    "vpnb.runs.values": "vpnb.values",
}


class _OldPaths(MetaPathFinder, Loader):
    def find_spec(self, fullname: str, path: Any, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(fullname, self) if fullname in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(MOVED[module.__name__])


def keep_old_paths() -> None:
    sys.meta_path.append(_OldPaths())
