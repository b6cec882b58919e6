"""Numbers, lists and users' words as people read them."""

import math
from collections.abc import Iterable


def format_number(value: float) -> str:
    """A score or a measurement to about three digits."""
    if math.isnan(value):
        return "–"
    if abs(value) < 1e12 and (abs(value) >= 99.95 or value == round(value)):
        return f"{round(value):,}"
    return f"{value:#.3g}"


def counted(count: int, noun: str) -> str:
    """For example "1 row" or "1,200 rows"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def listing(items: Iterable[object], most: int = 10) -> str:
    """The first items with commas between them, and how many more there are."""
    texts = [str(item) for item in items]
    shown = ", ".join(texts[:most])
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"


def as_written(html: str) -> str:
    """HTML in which MathJax will not typeset the dollar signs of a user's text."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'
