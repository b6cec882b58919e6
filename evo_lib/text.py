"""Numbers and HTML as people read them, written the same way everywhere."""


def number(value: float, digits: int = 4) -> str:
    """A number to that many significant digits. Large ones are written in full: 12,345."""
    rounded = float(f"{value:.{digits}g}")
    is_large = 10 ** min(digits, 3) <= abs(rounded) < 1e12
    return f"{value:,.0f}" if is_large else f"{rounded + 0:.{digits}g}"  # + 0 turns -0 into 0


def counted(count: int, noun: str) -> str:
    """As in "1 trial" and "2,000 trials"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def without_mathjax(html: str) -> str:
    """The HTML, marked so that Jupyter does not take a user's dollar signs for a formula."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'
