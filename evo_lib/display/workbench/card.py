"""The words of the panel, as HTML: its status, and the card of the winner or a chosen member."""

import math
from html import escape
from typing import Any

from evo_lib.display import style
from evo_lib.display.record import last_finished, result_of
from evo_lib.display.workbench.controller import Controller, State
from evo_lib.display.workbench.table import in_terms_of_controls
from evo_lib.evolution.trial import Trial
from evo_lib.running.history import History
from evo_lib.text import counted, format_number
from evo_lib.training.metrics import LABELS
from evo_lib.training.objectives import ClassicObjective, NetworkObjective

MEASURES = "accuracy", "precision", "recall", "f1", "rmse", "mae", "r2"
MOST_GENES, MOST_CHILDREN = 24, 1000


def status(controller: Controller, search: History) -> str:
    """How far the search is, and what its children really got."""
    last = last_finished(search)
    progress = f"Generation {last:,}, {counted(len(search.history), 'trial')}."
    if controller.state is State.FINISHED and last < controller.recipe.generations:
        progress += (
            " The population has converged." if search.converged else " The space is used up."
        )
    repeats = [repeat for brood in list(search.repeats.values()) for repeat in brood]
    bred = [child for child in search.history + repeats if child.crossed]
    bred = bred[:: 1 + len(bred) // MOST_CHILDREN]  # an even sample
    remarks = []
    if bred and hasattr(search.strategy, "mutation_rate"):
        rate = sum(len(child.mutated) for child in bred) / len(bred) / len(search.space.names)
        remarks.append(f"Mutation really changed {100 * rate:.3g}% of the children's genes.")
    counts = {
        "Repeats kept": len(repeats),
        "Random fill-ins": sum(trial.origin == "fill-in" for trial in search.history),
        "Failed trials": sum(trial.failed for trial in search.history),
    }
    remarks += [f"{name}: {count:,}." for name, count in counts.items() if count]
    title = f"<span>{escape(controller.recipe.problem.title)}.</span>"
    return f"<b>{controller.state.value}.</b> {progress} {title}<div>{' '.join(remarks)}</div>"


def member(search: History, trial: Trial, role: str) -> str:
    genes = list(trial.params.items())[:MOST_GENES]
    chips = [f"<span>{_text(name)} <b>{_text(value)}</b></span>" for name, value in genes]
    if len(trial.params) > MOST_GENES:
        chips.append(f"and {len(trial.params) - MOST_GENES:,} more")
    return (
        f"<h4>{role}: trial {trial.number}</h4><big>{result_of(search, trial)}</big> "
        f"<small>{_text(search.traits.label, 90)}</small>"
        f'<div class="evo-chips">{"".join(chips)}</div>{escape(trial.message)}'
    )


def winner(controller: Controller, search: History) -> str:
    """What chose the winner is kept apart from how it does on the test rows."""
    if search.lowest_error == math.inf:
        return "<h4>Winner</h4>No trial has succeeded."
    problem, card = controller.recipe.problem, member(search, search.best, "Winner")
    if problem.data is None or problem.data.test.empty or controller.state is State.FOLLOWING:
        return card
    used = isinstance(problem.objective, ClassicObjective)
    rows = "test rows used for selection" if used else "unseen test rows"
    test = "<small>Scored when the search ends or pauses.</small>"
    if controller.scores is not None:
        test = _scores(problem.objective, controller.scores)
    heading = f"<h4>On {len(problem.data.test):,} {rows}</h4>"
    cautions = [
        f'<div class="evo-caution">{escape(text)}</div>'
        for text in map(in_terms_of_controls, problem.data.cautions)
    ]
    return f'{card}<div class="evo-test">{heading}{test}{"".join(cautions)}</div>'


def _scores(objective: NetworkObjective | ClassicObjective, scores: Any) -> str:
    rows = [
        f"<tr><td>{LABELS[name]}<td><b>{format_number(score)}</b>"
        f"<td>{format_number(low)} to {format_number(high)}"
        for name, score, low, high in scores[["score", "low", "high"]].itertuples()
        if name in (*MEASURES, objective.metric)
    ]
    data = objective.data
    learnt, truth = data.train[data.target], data.test[data.target]
    if data.classes:
        accuracy = (truth == learnt.mode()[0]).mean()
        guess = f"accuracy <b>{format_number(accuracy)}</b>"
    else:
        rmse = ((truth - learnt.mean()) ** 2).mean() ** 0.5
        guess = f"RMSE <b>{format_number(rmse)}</b>"
    words = f"A constant guess gets {guess}."
    if data.task == "binary":
        words += f" The positive class is <b>{_text(data.classes[1])}</b>."
    heading = "<thead><tr><td><td>score<td>95% interval</thead>"
    return f"<table>{heading}{''.join(rows)}</table><small>{words}</small>"


def _text(value: Any, most: int = 24) -> str:
    return escape(style.short(value, most))
