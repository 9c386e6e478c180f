"""Small pieces of messages and captions."""

from collections.abc import Iterable


def counted(count: int, noun: str) -> str:
    """Such as "1 picture" or "2,400 pictures"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def listing(items: Iterable[object], most: int = 5) -> str:
    """The first few items, and how many more there are."""
    words = [str(item) for item in items]
    shown = ", ".join(words[:most])
    return f"{shown} and {len(words) - most:,} more" if len(words) > most else shown


def one_line(text: object) -> str:
    """Text whose line breaks and tabs have become spaces, for a title or a cell of a table."""
    return " ".join(str(text).split())
