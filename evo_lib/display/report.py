"""A tuned model's report, for a notebook or as one HTML page that needs no other file."""

import platform
from collections.abc import Callable
from dataclasses import dataclass, field
from html import escape
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

import evo_lib
from evo_lib import checks, files
from evo_lib.display import pictures, style
from evo_lib.display.plots.course import convergence
from evo_lib.text import as_written, format_number
from evo_lib.training.metrics import LABELS
from evo_lib.tuning.columns import column_importance
from evo_lib.tuning.ensemble import smooth
from evo_lib.tuning.tune import Tuned
from evo_lib.tuning.verdict import TUNED

INK = "#808080"  # can be read on white and on black; all other text inherits its colour
TINT = "rgba(0, 130, 210, {:.2f})"
MOST_SHOWN, MOST_DOTS = 20, 3000
PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><title>{title}</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root {{ color-scheme: light dark }}
body {{ font: 15px/1.5 system-ui, sans-serif; max-width: 52em; margin: 2em auto; padding: 0 1em }}
table {{ border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums }}
th, td {{ padding: 0.25em 0.7em; text-align: right; border-bottom: 1px solid #8883 }}
</style></head><body>{body}</body></html>
"""


@dataclass(frozen=True, eq=False)
class Report:
    """Shows itself in a notebook. `importance` has the figure for every column."""

    title: str
    body: str = field(repr=False)
    importance: pd.Series = field(repr=False)

    def _repr_html_(self) -> str:
        return self.body

    def save(self, path: files.PathLike) -> Path:
        """Write the report as one HTML page, with its pictures inside."""
        page = PAGE.format(title=escape(self.title), body=self.body)
        return files.write_atomically(path, page.encode(errors="replace"))


def report(result: Tuned) -> Report:
    """The scores of `tune`'s result, its mistakes, the columns that matter and the search's course.

    Show it in a notebook, or call `.save("report.html")`.
    """
    checks.instance("result", result, Tuned, "the result of evo.tune(data)")
    data, importance = result.data, column_importance(result)
    title = f"Predicting {data.target} in {data.name}"
    best = ", ".join(f"{name}={value}" for name, value in result.search.best.params.items())
    heading, mistakes = (
        ("Confusion matrix", _confusion) if data.classes else ("Residuals", _residuals)
    )
    sections = {
        "Test scores, with 95% intervals": _measures(result),
        heading: mistakes(result),
        "Column importance": _importance(importance, LABELS[smooth(result.metric)]),
        "The search": _words(f"{result.account} The best trial had {best}.")
        + _picture(lambda ax: convergence(result.search, "trial", ax=ax), "Convergence curve"),
        "Seed, data and versions": _provenance(result),
    }
    points = "".join(f"<li>{escape(caution)}</li>" for caution in result.cautions)
    parts = [f"<h2>{escape(title)}</h2>", _words(result.verdict), f"<ul>{points}</ul>"]
    parts.append(_words(" ".join(result.notes)))
    parts += [f"<h3>{heading}</h3>{content}" for heading, content in sections.items()]
    return Report(title, as_written("".join(parts)), importance)


def _words(text: str) -> str:
    return f'<p style="max-width: 52em">{escape(text)}</p>'


def _cell(text: object, look: str = "") -> str:
    return f'<td style="{look}">{escape(style.short(str(text), 80))}</td>'


def _table(header: list[object], rows: dict[Any, list[str]]) -> str:
    """A table from its column names, and finished cells for each row's name."""
    head = "".join(_cell(name, "font-weight: bold") for name in header)
    body = "".join(f"<tr>{_cell(name)}{''.join(cells)}</tr>" for name, cells in rows.items())
    return (
        '<div style="overflow-x: auto"><table style="margin-left: 0; table-layout: auto">'
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"
    )


def _picture(plot: Callable[[Axes], object], description: str) -> str:
    source = pictures.transparent(plot, (6.8, 3.2), INK)
    return f'<img src="{source}" alt="{description}" width="680" style="max-width: 100%">'


def _score(table: pd.DataFrame, name: str) -> str:
    if np.isnan(table.at[name, "score"]):
        return _cell("undefined")
    score, low, high = map(format_number, table.loc[name])
    if table.loc[name].isna().any():
        return _cell(score)
    return f'<td><b>{score}</b><br><small style="opacity: 0.7">{low} to {high}</small></td>'


def _measures(result: Tuned) -> str:
    tables = result.test.measures
    rows = {
        LABELS[name]: [_score(table, name) for table in tables.values()]
        for name in tables[TUNED].index
    }
    table = _table(["", *tables], rows)
    if result.data.task == "binary":
        table += _words(f"Precision, recall and F1 are for the class {result.data.classes[1]!r}.")
    return table


def _confusion(result: Tuned) -> str:
    classes, test = result.data.classes, result.test
    counts = np.zeros((len(classes), len(classes)), int)
    np.add.at(counts, (test.truth, test.decided[TUNED]), 1)
    shown = np.sort(np.argsort(-counts.sum(1), kind="stable")[:MOST_SHOWN])
    tints = 0.6 * counts / counts.sum(1, keepdims=True).clip(1)
    rows = {
        classes[row]: [
            _cell(f"{counts[row, at]:,}", f"background-color: {TINT.format(tints[row, at])}")
            for at in shown
        ]
        for row in shown
    }
    text = "Test rows by their true class (down) and their predicted class (across)."
    if len(classes) > MOST_SHOWN:
        text += f" These are the {MOST_SHOWN} commonest classes."
    return _words(text) + _table(["true ↓, predicted →", *rows], rows)


def _residuals(result: Tuned) -> str:
    step = 1 + len(result.test.truth) // MOST_DOTS
    truth, predicted = result.test.truth[::step], result.test.predictions[TUNED][::step]

    def plot(ax: Axes) -> None:
        style.axes(ax, "predicted value", "true minus predicted")
        ax.axhline(0, color=INK, linewidth=1)
        ax.plot(predicted, truth - predicted, "o", color=style.BLUE, alpha=0.6, ms=4, mew=0)

    text = "Each dot is a test row. A curve or a funnel shows where the model is less reliable."
    return _words(text) + _picture(plot, "Residuals against predicted values")


def _importance(importance: pd.Series, label: str) -> str:
    longest, rows = max(importance.max(), 1e-300), {}
    for name, loss in importance.iloc[:MOST_SHOWN].items():
        look = f"width: {240 * max(loss, 0) / longest:.0f}px; height: 1em"
        bar = f'<td><div style="{look}; background-color: {TINT.format(0.8)}"></div></td>'
        rows[name] = [_cell(format_number(loss)), bar]
    text = (
        f"How much worse the {label} on test rows gets when one column is shuffled. This shows "
        "what the model relies on, not what causes what; columns that say the same share credit."
    )
    if len(importance) > len(rows):
        text += f" These are the top {len(rows)} of {len(importance):,}."
    return _words(text) + _table(["column", "worse by", ""], rows)


def _provenance(result: Tuned) -> str:
    libraries = ("numpy", "pandas", "scipy", "numba", "scikit-learn")
    facts = {
        "seed": result.search.seed,
        "budget": len(result.search.history),
        "metric": result.metric,
        "hash of the training rows": result.data.fingerprint,
        "hash of the test rows": result.data.test_fingerprint,
        "evo_lib": evo_lib.__version__,
        "Python": platform.python_version(),
    } | {name: version(name) for name in libraries}
    return _words("; ".join(f"{name}: {value}" for name, value in facts.items()))
