"""A table of text, and its Markdown, CSV and LaTeX."""

import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vpnb.files import write_bytes

MATHEMATICS = {"±": r"\pm", "−": "-", "×": r"\times", "<": "<", ">": ">", "|": "|"}
MATHEMATICS |= {"α": r"\alpha", "β": r"\beta", "η": r"\eta", "λ": r"\lambda", "ρ": r"\rho"}
LATEX = {sign: f"${command}$" for sign, command in MATHEMATICS.items()}
LATEX |= {sign: "\\" + sign for sign in "&%$#_{}"}
LATEX |= {"\\": r"\textbackslash{}", "~": r"\~{}", "^": r"\^{}", "[": "{[}"}


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[Any]]
    caption: str = ""

    def markdown(self) -> str:
        rows = [
            [re.sub(r"([\\`*<|$\[]|\b_|_\b)", r"\\\1", str(cell)) for cell in row]
            for row in self.rows
        ]
        lines = [self.header, [":--"] * len(self.header), *rows]
        return "".join(f"| {' | '.join(line)} |\n" for line in lines) + f"\n{self.caption}\n"

    def csv(self) -> str:
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows([self.header, *self.rows])
        return text.getvalue()

    def latex(self) -> str:
        """It needs the packages booktabs and adjustbox."""
        signs = str.maketrans(LATEX)
        header, *rows = (
            " & ".join(str(cell).translate(signs) for cell in row) + r" \\"
            for row in [self.header, *self.rows]
        )
        lines = [
            r"\begin{table}",
            rf"\caption{{{self.caption.translate(signs)}}}",
            r"\begin{adjustbox}{max width=\linewidth, center}",
            rf"\begin{{tabular}}{{{'l' * len(self.header)}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            *(rf"\end{{{name}}}" for name in ("tabular", "adjustbox", "table")),
        ]
        return "\n".join(lines) + "\n"

    def save(self, folder: Path, name: str) -> None:
        for suffix, text in {"md": self.markdown(), "csv": self.csv(), "tex": self.latex()}.items():
            write_bytes(folder / f"{name}.{suffix}", text.encode())
