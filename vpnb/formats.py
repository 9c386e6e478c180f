"""A table of text, and its Markdown, CSV and LaTeX."""

import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vpnb.files import write_bytes
from vpnb.words import one_line

MATHEMATICS = {"±": r"\pm", "−": "-", "×": r"\times", "<": "<", ">": ">", "|": "|"}
MATHEMATICS |= {"α": r"\alpha", "β": r"\beta", "η": r"\eta", "λ": r"\lambda", "ρ": r"\rho"}
LATEX = {sign: f"${command}$" for sign, command in MATHEMATICS.items()}
LATEX |= {sign: "\\" + sign for sign in "&%$#_{}"}
LATEX |= {"\\": r"\textbackslash{}", "~": r"\~{}", "^": r"\^{}", "[": "{[}", "*": "{*}"}
MARKUP = re.compile(r"[\\`*<|$\[~]|&(?=#?\w+;)|\b_|_\b|^[#>]|^[-+=](?=[-= ])")
FORMULA = re.compile(r"\s*[=+@-]")  # how a cell begins that a spreadsheet would compute
FIGURES = re.compile(r"[-+]?\d[\d.]*(e[-+]?\d+)?( to [-+−]?[\d.]+| ± [\d.]+)?")


def markdown(text: object) -> str:
    """Markdown that shows the text as it is, on one line."""
    return MARKUP.sub(r"\\\g<0>", one_line(text))


def _latex(text: object) -> str:
    """pdfLaTeX stops at a character that it does not know, so one beyond Latin-1 is spelt out."""
    line = one_line(text)
    return "".join(LATEX.get(s, s if ord(s) < 256 else f"(U+{ord(s):04X})") for s in line)


def _csv_cell(cell: object) -> object:
    if isinstance(cell, str) and FORMULA.match(cell) and not FIGURES.fullmatch(cell):
        return f"'{cell}"
    return cell


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[Any]]
    caption: str = ""

    def _repr_markdown_(self) -> str:
        return self.markdown()

    def __str__(self) -> str:
        """For a terminal."""
        rows = [[*map(one_line, row)] for row in [self.header, *self.rows]]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([*lines, self.caption]).rstrip()

    def markdown(self) -> str:
        header, *rows = ([*map(markdown, row)] for row in [self.header, *self.rows])
        lines = [f"| {' | '.join(row)} |\n" for row in (header, [":--"] * len(header), *rows)]
        return "".join(lines) + f"\n{markdown(self.caption)}\n"

    def csv(self) -> str:
        rows = ([*map(_csv_cell, row)] for row in [self.header, *self.rows])
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
        return text.getvalue()

    def latex(self) -> str:
        """It needs the packages booktabs and adjustbox."""
        header, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in [self.header, *self.rows])
        lines = [
            r"\begin{table}",
            rf"\caption{{{_latex(self.caption)}}}",
            r"\begin{adjustbox}{max width=\linewidth, center}",
            rf"\begin{{tabular}}{{{'l' * len(self.header)}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            *(rf"\end{{{name}}}" for name in ("tabular", "adjustbox", "table")),
        ]
        return "\n".join(lines) + "\n"

    def save(self, folder: Path, name: str) -> None:
        for suffix, text in {"md": self.markdown(), "csv": self.csv(), "tex": self.latex()}.items():
            write_bytes(folder / f"{name}.{suffix}", text.encode())
