"""The text of a table's cells, each made from runs that differ only in their seed."""

from typing import Any

import pandas as pd

from vpnb.tables.records import scale


def score(group: pd.DataFrame, column: str) -> str:
    """The mean and the deviation, and the number of seeds if some lack the score."""
    values = scale(column) * group[column].dropna()
    if values.empty:
        return ""
    text = f"{values.mean():.1f}" + (f" ± {values.std():.1f}" if len(values) > 1 else "")
    return f"{text} ({len(values)} of them)" if len(values) < group.failure.isna().sum() else text


def seeds(group: pd.DataFrame) -> str:
    failed = int(group.failure.notna().sum())
    return f"{len(group) - failed} ({failed} more failed)" if failed else str(len(group))


def live(group: pd.DataFrame) -> str:
    """The mean number of live latents. The earliest records list only those that do nothing."""
    counts = group.live.fillna(group.latents - group.dead).dropna()
    if counts.empty:
        return ""
    return f"{'at most ' if group.live.count() < len(counts) else ''}{round(counts.mean(), 1):g}"


def setting(value: Any) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(setting, value))
    if pd.isna(value):
        return ""
    return f"{value:g}" if isinstance(value, float) else str(value)
