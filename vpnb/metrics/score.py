"""The record of a score."""

from dataclasses import dataclass
from typing import Any

from vpnb.formats import markdown


@dataclass(frozen=True)
class Score:
    """A figure, with the protocol that measured it."""

    metric: str
    value: float
    protocol: dict[str, Any]

    def __repr__(self) -> str:
        return f"{self.metric} {self.value:.3f} ({self._details()})"

    def _repr_markdown_(self) -> str:
        return f"**{self.metric} {self.value:.3f}** ({markdown(self._details())})"

    def _details(self) -> str:
        return ", ".join(f"{key}: {value}" for key, value in self.protocol.items())
