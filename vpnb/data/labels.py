"""A CSV file of labels by file name, as people and spreadsheets write it.

The pictures' names tell the separator, the column of names and the first row of data, so nothing
about the file's dialect has to be guessed.
"""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vpnb import progress
from vpnb.data.members import clean
from vpnb.data.pictures import PICTURE
from vpnb.errors import InputError
from vpnb.files import read_text

Labels = dict[str, NDArray[np.float32]]  # a value for each image, NaN where it has none
Line = tuple[int, list[str]]  # its number and its cells

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "-", "?"}
SAMPLE = 2000  # rows that decide the separator and the column of names


class Finder:
    """Finds a picture by its path or an end of it, with or without the extension."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names, self.by_stem = names, defaultdict(list)
        for row, name in enumerate(names):
            self.by_stem[_parts(name)[-1]].append(row)

    def __call__(self, cell: str) -> list[int]:
        """The rows that fit best: several if the cell is ambiguous."""
        cell, fits = clean(cell), {}
        wanted = _parts(cell)
        for row in self.by_stem.get(wanted[-1], []):
            name, own = self.names[row], _parts(self.names[row])
            shared = min(len(own), len(wanted))
            if own[-shared:] == wanted[-shared:]:
                exact = name.rpartition("/")[2] == cell.rpartition("/")[2]
                fits[row] = shared, len(own) == shared, exact
        return [row for row, fit in fits.items() if fit == max(fits.values())]


def _parts(name: str) -> list[str]:
    """Spreadsheets drop the zeros before a name that is a number."""
    *folders, stem = PICTURE.sub("", name.casefold()).split("/")
    return [*folders, (stem.lstrip("0") or "0") if stem.isdigit() else stem]


def read_labels(path: Path, names: Sequence[str]) -> Labels:
    """Each column of the file. Words become class numbers, in alphabetical order."""
    find = Finder(names)
    lines, key = _table(path, find)
    header, lines = _header(lines, key, find)
    given: dict[int, Line] = {}
    unknown = []
    for number, cells in lines:
        rows = find(cells[key]) if cells[key] else []
        if len(rows) > 1:
            raise InputError(
                f"{path}, line {number}: {cells[key]!r} may be {names[rows[0]]} or "
                f"{names[rows[1]]}. Give its whole path within the data set."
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
            values[[*given]] = _numbers([cells[column] for _, cells in given.values()])
            labels[f"{title} ({column + 1})" if title in labels else title] = values
    return labels


def _table(path: Path, find: Finder) -> tuple[list[Line], int]:
    """The lines that are not empty, all of one length, and the column that names the pictures."""
    text, best = read_text(path), (0, 0)
    for separator in ",;\t|":
        reader = csv.reader(
            io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True
        )
        with suppress(csv.Error):
            rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
            rows = [row for row in rows if any(row[1])]
            sample = [cells for _, cells in rows[:: 1 + len(rows) // SAMPLE]]
            columns = list(zip_longest(*sample, fillvalue=""))
            for column, cells in enumerate(columns if len(columns) > 1 else []):
                named = [cell for cell in set(cells) if cell and find(cell)]
                # A column of row numbers also fits pictures that are named by numbers.
                fit = len(named) + sum(not cell.isdigit() for cell in named), len(columns)
                if named and fit > best:
                    best, lines, key = fit, rows, column
    if not best[0]:
        raise InputError(
            f"{path} names none of the pictures. It needs a column of file names, such as "
            f"{find.names[0]!r} (for an array, of row numbers from 0), and a column for each "
            "label, separated by commas, semicolons or tabs."
        )
    width = max(len(cells) for _, cells in lines)
    return [(number, cells + [""] * (width - len(cells))) for number, cells in lines], key


def _header(lines: list[Line], key: int, find: Finder) -> tuple[list[str], list[Line]]:
    """The header is the last line before the data that could be one; a title has but one cell."""
    first = next(i for i, (_, cells) in enumerate(lines) if cells[key] and find(cells[key]))
    for i in reversed(range(first)):
        cells = lines[i][1]
        names_a_file = PICTURE.search(cells[key]) or re.search(r"\d", cells[key])
        if not names_a_file and any(cells[:key] + cells[key + 1 :]) and any(cells[1:]):
            end = max(column for column, cell in enumerate(cells) if cell) + 1
            return cells[: max(end, key + 1)], [row for row in lines[i:] if row[1] != cells]
    return [f"column {column + 1}" for column in range(len(lines[0][1]))], lines


def _numbers(cells: list[str]) -> list[float]:
    words = ["" if cell.casefold() in MISSING else cell.casefold() for cell in cells]
    with suppress(ValueError):
        return [float(word.replace(",", ".").replace("−", "-") or "nan") for word in words]
    classes = {word: float(i) for i, word in enumerate(sorted(set(words) - {""}))}
    return [classes.get(word, np.nan) for word in words]
