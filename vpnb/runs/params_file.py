"""Reads a flat YAML file of parameters. Its values stay text, for `values` to check.

YAML's own guesses would make False of `no` and 8 of `010`, and let a repeated key pass.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from vpnb.errors import InputError
from vpnb.files import read_text
from vpnb.values import Values

USAGE = "Each line must be `name: value`, where a value is a word, a number or a list of them."


def read_params(path: str | os.PathLike[str], read: Callable[[Path], str] = read_text) -> Values:
    lines = read(Path(path).expanduser()).expandtabs().replace("\N{NBSP}", " ").splitlines()
    return parse_params("\n".join(line.strip() for line in lines), str(path))


def parse_params(text: str, source: str) -> Values:
    """The parameters in a text. `source` names it in an error."""
    try:
        root = yaml.compose(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        cause = str(error).replace('in "<unicode string>", ', "at ")
        raise InputError(f"{source} cannot be read: {cause}\n{USAGE}") from error
    if root is not None and not isinstance(root, yaml.MappingNode):
        raise InputError(f"{source}, line {root.start_mark.line + 1}: {USAGE}")
    parameters: Values = {}
    for key, node in root.value if root else []:
        place = f"{source}, line {key.start_mark.line + 1}"
        if (name := _value(key, place, depth=0)) in parameters:
            raise InputError(f"{place}: {name} is given twice.")
        if not node.value:
            raise InputError(f"{place}: {name} has no value. Give one, or remove it.")
        parameters[name] = _value(node, place, depth=2)  # a sweep may list values that are lists
    return parameters


def _value(node: yaml.Node, place: str, depth: int) -> Any:
    if isinstance(node, yaml.SequenceNode) and depth:
        return [_value(item, place, depth - 1) for item in node.value]
    if not isinstance(node, yaml.ScalarNode):
        raise InputError(f"{place}: {USAGE}")
    return None if node.value in ("null", "None") else node.value.strip()
