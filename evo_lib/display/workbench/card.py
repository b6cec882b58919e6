"""The winner's card. What chose the winner is kept apart from how it does on the test rows."""

import math
from html import escape
from typing import Any

from evo_lib.display import style
from evo_lib.display.workbench.problems import Problem
from evo_lib.evolution.space import Params
from evo_lib.running.history import History
from evo_lib.training.metrics import LABELS
from evo_lib.training.objectives import ClassicObjective

MEASURES = "accuracy", "precision", "recall", "f1", "rmse", "mae", "r2"
MOST_GENES = 40


def winner(search: History) -> str:
    if search.lowest_error == math.inf:
        return "<h4>Winner</h4>No trial has succeeded yet."
    best = search.best
    genes = list(best.params.items())[:MOST_GENES]
    chips = (f"<span>{_text(name)} <b>{_text(value)}</b></span>" for name, value in genes)
    genome = " ".join(map(str, best.genome[:MOST_GENES])) + " …" * (len(best.genome) > MOST_GENES)
    return (
        f"<h4>Winner: trial {best.number:,}</h4>"
        f'<div class="evo-chips">{"".join(chips)}</div><small>genome {genome}</small>'
        f"<h4>Chosen by its {_text(search.traits.label, 90)}</h4>"
        f"<big>{best.error:.4g}</big>"
    )


def test_scores(problem: Problem, params: Params | None) -> str:
    """The scores of the network with these params; without them, a note that they are to come."""
    if problem.data is None:
        return ""
    used = isinstance(problem.objective, ClassicObjective)
    rows = "test rows used for selection" if used else "unseen test rows"
    heading = f"<h4>On {len(problem.data.test):,} {rows}</h4>"
    if params is None:
        return f'<div class="evo-test">{heading}<small>Scored when the search rests.</small></div>'
    scores = problem.model(params).scores(problem.data.test)
    rows = "".join(
        f"<tr><td>{LABELS[measure]}<td><b>{_figure(score)}</b><td>{_figure(low)} to {_figure(high)}"
        for measure, score, low, high in scores[["score", "low", "high"]].itertuples()
        if measure in (*MEASURES, getattr(problem.objective, "metric", ""))
    )
    table = f"<table><tr><td><td>score<td>95% interval{rows}</table>"
    return f'<div class="evo-test">{heading}{table}</div>'


def _figure(value: float) -> str:
    return "–" if math.isnan(value) else f"{value:#.3g}" if abs(value) < 100 else f"{value:,.0f}"


def _text(value: Any, most: int = 24) -> str:
    return escape(style.short(value, most))
