"""The fingerprint of a user's class: of its code as it is loaded, whatever its file holds now.

It covers the class's attributes, and the functions, classes and constants that those reach in the
user's own modules. What libraries define is known by name. Comments, docstrings and layout do not
count, since functions are read as bytecode.
"""

import dis
import hashlib
import inspect
import pickle
import site
import sys
import sysconfig
from argparse import Namespace
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from enum import Enum
from functools import cached_property, partial
from importlib import import_module
from importlib.util import find_spec, resolve_name
from itertools import pairwise
from numbers import Number
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import torch

LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
PLAIN = (Number, str, bytes, range, slice, Enum, PurePath, np.generic, torch.dtype)
WITH_STATE = (torch.nn.Module, torch.distributions.Distribution, SimpleNamespace, Namespace)
HOLDING_NUMBERS = ("pandas", "scipy", "sklearn")  # whose objects count with their content
# What Python itself writes in a class or a module, some of it only on first use.
BOOKKEEPING = {"__doc__", "__module__", "__annotations__", "__firstlineno__", "__slotnames__"}
BOOKKEEPING |= {"__builtins__", "__file__", "__cached__", "__path__", "__warningregistry__"}


def fingerprint(cls: type) -> str:
    return _Walk(cls).digest(cls)[:16]


def reached_modules(cls: type) -> set[str]:
    """The names of the user's modules that hold any of the class's code."""
    (walk := _Walk(cls)).digest(cls)
    return {name for name in walk.modules if is_users(name)}


def is_users(module: str) -> bool:
    """Whether a module is neither vpnb nor installed: a script, a notebook, or a file of theirs."""
    top = module.partition(".")[0]
    if top in ("vpnb", *sys.builtin_module_names):
        return False
    if top == "__main__" or (spec := _spec(top)) is None:
        return True
    places = [spec.origin] if spec.origin else [*(spec.submodule_search_locations or [])]
    return not any(place == "frozen" or place.startswith(LIBRARIES) for place in places)


def _spec(name: str) -> Any:
    return getattr(sys.modules[name], "__spec__", None) if name in sys.modules else find_spec(name)


class _Walk:
    def __init__(self, cls: type) -> None:
        self.package = cls.__module__.partition(".")[0]  # it is the user's, wherever it lies
        self.modules: set[str] = set()
        self.open: list[int] = []  # what is being read, so that a cycle ends
        self.read: dict[int, tuple[Any, str]] = {}

    def digest(self, value: Any) -> str:
        if id(value) in self.open:
            return "itself"
        if id(value) not in self.read:
            self.open.append(id(value))
            parts = repr([type(value).__name__, *self._parts(value)])
            self.read[self.open.pop()] = value, hashlib.sha256(parts.encode()).hexdigest()
        return self.read[id(value)][1]

    def _is_own(self, module: object) -> bool:
        self.modules.add(name := str(module or "builtins"))
        return name.partition(".")[0] == self.package or is_users(name)

    def _parts(self, value: Any) -> list[Any]:
        if value is None or isinstance(value, PLAIN):
            return [repr(value)]
        if isinstance(value, torch.Tensor):
            flat = value.detach().cpu().contiguous().flatten()
            return [value.shape, value.dtype, self.digest(flat.view(torch.uint8).numpy())]
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return [value.shape, value.dtype, hashlib.sha256(value.tobytes()).hexdigest()]
        if isinstance(value, Set):
            return sorted(map(self.digest, value))
        return [*map(self.digest, self._children(value))]

    def _children(self, value: Any) -> list[Any]:
        if isinstance(value, list | tuple | np.ndarray):
            return [*value]
        if isinstance(value, Mapping):
            return [item for item in value.items() if item[0] not in BOOKKEEPING]
        if isinstance(value, CodeType):
            steps = [
                (step.opname, value.co_consts[step.arg or 0] if _is_const(step) else step.argval)
                for step in dis.get_instructions(value)
            ]
            return [value.co_varnames, value.co_argcount, *steps]
        if isinstance(value, ModuleType):
            return [vars(value) if self._is_own(value.__name__) else value.__name__]
        if isinstance(value, type):
            if not self._is_own(value.__module__):
                return [value.__qualname__]
            return [value.__bases__, vars(value)]
        if isinstance(value, FunctionType) and self._is_own(value.__globals__.get("__name__")):
            return self._of_function(value)
        if isinstance(value, property):
            return [value.fget, value.fset]
        if isinstance(value, partial):
            return [value.func, value.args, value.keywords]
        if isinstance(value, cached_property):
            return [value.func]
        if inspect.ismethod(value):
            return [value.__func__, value.__self__]
        if isinstance(value, WITH_STATE) or self._is_own(type(value).__module__):
            slots = getattr(type(value), "__slots__", ())
            state = {name: getattr(value, name, None) for name in slots}
            return [type(value), state | getattr(value, "__dict__", {})]
        if type(value).__module__.partition(".")[0] in HOLDING_NUMBERS:
            with suppress(pickle.PicklingError, TypeError, AttributeError):
                return [pickle.dumps(value)]
        if hasattr(value, "__wrapped__"):  # by a library's decorator, whose arguments it holds
            return [value.__wrapped__, *_closure(value)]
        # A function is known by its name. The state of a logger or a device is no part of a model.
        return [getattr(value, "__qualname__", None)]

    def _of_function(self, function: FunctionType) -> list[Any]:
        steps = [*_instructions(function.__code__)]
        names = dict.fromkeys(step.argval for step in steps if step.opcode in dis.hasname)
        variables = (step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
        constants = [name for name in dict.fromkeys(variables) if name not in _written(steps)]
        reached = [*map(function.__globals__.get, constants), *_closure(function)]
        if "globals" in names:  # it may look any function or class up by name
            defined = function.__globals__.values()
            reached += [value for value in defined if isinstance(value, FunctionType | type)]
        for place, step in enumerate(steps):
            if step.opname == "IMPORT_NAME":
                relative = "." * (steps[place - 2].argval or 0) + step.argval
                with suppress(ImportError):
                    name = resolve_name(relative, function.__globals__.get("__package__"))
                    reached += [import_module(name)] if self._is_own(name) else []
        used = [self._used(value, [*names]) for value in reached]
        return [function.__code__, function.__defaults__, function.__kwdefaults__, *used]

    def _used(self, value: Any, names: list[str]) -> Any:
        """Of one of the user's modules, the attributes that a function names, if it names any."""
        if not (isinstance(value, ModuleType) and self._is_own(value.__name__)):
            return value
        named = [name for name in names if name in vars(value)]
        rest = {name: [other for other in names if other != name] for name in named}
        return {name: self._used(vars(value)[name], rest[name]) for name in named} or value


def _is_const(step: dis.Instruction) -> bool:
    """For the names of a call's keywords, `dis` gives the constant's place but not its value."""
    return step.opcode in dis.hasconst


def _closure(function: Any) -> Iterator[Any]:
    for cell in getattr(function, "__closure__", None) or ():
        with suppress(ValueError):  # a variable that has no value yet
            yield cell.cell_contents


def _written(steps: list[dis.Instruction]) -> set[str]:
    """The globals that the code assigns or appends to, such as a count or a list of losses."""
    return {
        step.argval
        for step, after in pairwise(steps)
        if step.opname == "STORE_GLOBAL" or (step.opname, after.argval) == ("LOAD_GLOBAL", "append")
    }


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """With those of the lambdas, comprehensions and functions inside it."""
    yield from (step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
