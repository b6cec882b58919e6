"""The open view in three forms: for the browser, as a matplotlib figure, and as Python."""

from functools import partial
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from evo_lib.display import pictures, plots
from evo_lib.display.microscope import describe_generation
from evo_lib.display.record import last_finished
from evo_lib.display.workbench import card, charts
from evo_lib.display.workbench.gallery import gallery
from evo_lib.display.workbench.source import call
from evo_lib.display.workbench.views import View, Views
from evo_lib.running.history import History

PIXELS_PER_INCH = 100
LOWEST, HIGHEST = 3.4, 4.2  # a plot's height, in inches


def parts(views: Views, search: History) -> dict[str, Any]:
    controller, memory = views.controller, views.controller.memory
    generation = min(views.generation, last_finished(search))
    course = partial(charts.course, search, controller.recipe, memory.earlier, generation)
    if views.view is View.CURVE:
        return {"chart": course(full=True), "card": card.winner(controller, search)}
    if views.view is View.MICROSCOPE:
        return {"page": describe_generation(search, generation)}
    if views.view is View.PLOTS:
        return {"page": f'<img alt="{views.plot.__name__}" src="{_picture(views, search)}">'}
    if views.contest:
        return views.contest.parts()

    plane = views.plane
    shown = {"gallery": gallery(search, generation, memory, plane, views.chosen)}
    shown["overview"] = course(full=False)
    if views.chosen is None:
        return shown | {"card": card.winner(controller, search)}
    trial = search.trial(views.chosen)
    curves = pd.DataFrame({search.traits.result: trial.curve}, range(1, len(trial.curve) + 1))
    if plane and not (trial.failed or trial.stopped or trial.folder):
        train = partial(controller.recipe.problem.objective.learning_curves, trial.params)
        curves = memory.about(trial, "learning", train)
    if not curves.empty:
        shown["learning"] = charts.learning(trial.number, search.traits.shown(curves))
    return shown | {"card": card.member(search, trial, "Chosen")}


def _picture(views: Views, search: History) -> str:
    width = views.width / PIXELS_PER_INCH
    size = width, min(max(width / 2, LOWEST), HIGHEST)
    return pictures.transparent(partial(draw, views, search), size, views.ink)


def draw(views: Views, search: History, ax: Axes) -> None:
    recipe, options = views.controller.recipe, dict[str, Any](views.axes)
    if views.view is View.CURVE:
        charts.course_for_print(search, recipe, views.controller.memory.earlier, ax)
    else:
        if views.plot is plots.landscape_slice and recipe.problem.recording:
            options["landscape"] = recipe.problem.recording.objective
        views.plot(search.until(views.generation), **options, ax=ax)


def code(views: Views) -> str:
    recipe = views.controller.recipe
    if views.contest:
        return views.contest.code()
    if views.view is View.CURVE:
        x = views.controller.memory.earlier.axis(recipe)
        return f"evo.plots.convergence(search, x={x!r})"
    if views.view is View.MICROSCOPE:
        return f"evo.describe_generation(search, {views.generation})"
    options = {side: repr(name) for side, name in views.axes.items()}
    if views.plot is plots.landscape_slice and recipe.problem.recording:
        options["landscape"] = "evo.people_landscape()"
    search = "search" if views.scrubbed is None else f"search.until({views.generation})"
    return call(f"evo.plots.{views.plot.__name__}", search, **options)
