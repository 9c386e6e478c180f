"""Labels by file name, from a CSV file."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vpnb import progress
from vpnb.data.table import Finder, Line, read_table
from vpnb.errors import InputError

Labels = dict[str, NDArray[np.float32]]  # a value for each image, NaN where it has none

MISSING = re.compile(r"|na|n/a|nan|null|[-?]|#n/a|#\w+(/0)?[!?]")
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?")
LIKE_A_NUMBER = re.compile(r"[-+(]?[\d.,' ]*\d\)?( \w+)?|.*\de[-+]?\d+")
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def read_labels(path: Path, names: Sequence[str]) -> Labels:
    """Each column of the file. Words become class numbers, in alphabetical order."""
    find = Finder(names)
    header, lines, key = read_table(path, find)
    given: dict[int, Line] = {}
    unknown = []
    for number, cells in lines:
        rows = find(cells[key])
        if len(rows) > 1:
            raise InputError(
                f"{path}, line {number}: {cells[key]!r} may be {names[rows[0]]} or "
                f"{names[rows[1]]}. Give its whole path within the data set."
            )
        if not rows and cells[key].isdigit() and names[0].isdigit() and not int(names[0]):
            raise InputError(
                f"{path}, line {number}: there is no row {cells[key]}. Rows run from 0 to "
                f"{len(names) - 1}."
            )
        if not rows:
            unknown.append(f"line {number}: {cells[key]!r}")
        elif any(cells[len(header) :]):
            raise InputError(
                f"{path}, line {number} has more cells than its {len(header)} columns. Put quotes "
                "around a value that holds the separator."
            )
        elif (earlier := given.setdefault(rows[0], (number, cells)))[1] != cells:
            raise InputError(
                f"{path} labels {cells[key]!r} in two ways, on lines {earlier[0]} and {number}."
            )
    if unknown or len(given) < len(names):
        extra = f" {len(unknown):,} of its rows name no picture ({unknown[0]})." if unknown else ""
        progress.say(f"{path.name} labels {len(given):,} of {len(names):,} pictures.{extra}")
    labels: Labels = {}
    for column, title in enumerate(header):
        if title and column != key:
            values = np.full(len(names), np.nan, np.float32)
            values[[*given]] = _numbers(path, {n: cells[column] for n, cells in given.values()})
            labels[f"{title} ({column + 1})" if title in labels else title] = values
    return labels


def _numbers(path: Path, cells: dict[int, str]) -> list[float]:
    """Of a column's cells, by their lines. A column of numbers must hold nothing else."""
    words = {n: unicodedata.normalize("NFKC", cell).casefold() for n, cell in cells.items()}
    words = {n: word for n, word in words.items() if not MISSING.fullmatch(word)}
    bare = {n: word.replace("−", "-").strip("%$€£ ") for n, word in words.items()}
    if 2 * sum(bool(LIKE_A_NUMBER.fullmatch(word)) for word in bare.values()) <= len(bare):
        classes = {word: i for i, word in enumerate(sorted(set(words.values())))}
        return [classes[words[n]] if n in words else np.nan for n in cells]
    commas = [n for n, word in bare.items() if "," in word]
    doubtful = commas if all(THOUSANDS.fullmatch(bare[n]) for n in commas) else []
    if odd := [n for n, word in bare.items() if not NUMBER.fullmatch(word)] or doubtful:
        raise InputError(
            f"{path}, line {odd[0]}: {cells[odd[0]]!r} is in a column of numbers, but is not "
            "plainly one. Write it as 1234.5, with no unit, or leave the cell empty."
        )
    return [float(bare[n].replace(",", ".")) if n in bare else np.nan for n in cells]
