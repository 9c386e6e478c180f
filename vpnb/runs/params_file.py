"""Reads a flat YAML file of parameters as people type it. Values stay text, for `values` to check.

YAML's own guesses would make False of `no` and 8 of `010`, and let a repeated key pass.
"""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from vpnb.errors import InputError
from vpnb.files import read_text

QUOTED = re.compile(r"^([\w-]+: )[“‘](.*)[”’]$")  # by a word processor


def read_params(
    path: str | os.PathLike[str], read: Callable[[Path], str] = read_text
) -> dict[str, Any]:
    lines = read(Path(os.path.expanduser(path))).splitlines()
    lines = [re.sub(r"^([\w-]+)\s*[:=]\s*", r"\1: ", line.strip()) for line in lines]
    lines = [QUOTED.sub(r"\1\2", re.sub(r"\s+#", " #", line)) for line in lines]

    def mistake(line: int, cause: object) -> InputError:
        shown = lines[min(line, len(lines) - 1)]
        return InputError(f"{path}, line {line + 1} ({shown!r}): {cause}.")

    usage = "each line must be `name: value`"
    for number, line in enumerate(lines):  # YAML would join such a line to the value before it
        if not re.match(r"""$|[-#{}\[\]"']|\.\.\.|[\w-]+: |.*,$|[\d.e-]+\]?$""", line):
            raise mistake(number, usage)
    try:
        root = yaml.compose("\n".join(lines), yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark or error.problem_mark
        raise mistake(mark.line if mark else 0, f"{error.problem}; {usage}") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not a text file of parameters.") from error
    if root is not None and not isinstance(root, yaml.MappingNode):
        raise mistake(root.start_mark.line, usage)

    parameters: dict[str, Any] = {}
    for key, node in root.value if root else []:
        if not (isinstance(key, yaml.ScalarNode) and _is_plain(node, depth=2)):
            raise mistake(key.start_mark.line, "a value must be a word, a number or a list of them")
        if key.value in parameters:
            raise mistake(key.start_mark.line, f"{key.value} is given twice")
        if not node.value:
            raise mistake(key.start_mark.line, f"{key.value} has no value. Give one, or remove it")
        parameters[key.value] = _value(node)
    return parameters


def read_list(name: str, text: str) -> Any:
    """A list in brackets, as it is typed on a command line."""
    try:
        node = yaml.compose(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        node = None
    if not _is_plain(node, depth=2):
        raise InputError(f"{name} is {text!r}, which is no list such as [1, 2] or [[4, 1], [2]].")
    return _value(node)


def _is_plain(node: Any, depth: int) -> bool:
    """A word, or a list of them. A sweep may list values that are lists themselves."""
    if isinstance(node, yaml.SequenceNode):
        return depth > 0 and all(_is_plain(item, depth - 1) for item in node.value)
    return isinstance(node, yaml.ScalarNode)


def _value(node: Any) -> Any:
    if isinstance(node, yaml.SequenceNode):
        return [_value(item) for item in node.value]
    return None if node.value in ("null", "None") else node.value.strip()
