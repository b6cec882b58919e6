"""Buttons that save the figure, the history and the model."""

import io
from collections.abc import Callable, Iterator
from functools import partial
from html import escape
from itertools import count
from pathlib import Path

from matplotlib.figure import Figure

from evo_lib import files
from evo_lib.display.workbench import stage
from evo_lib.display.workbench.controls import Control, button
from evo_lib.display.workbench.views import View, Views
from evo_lib.running.history import History

Write = Callable[[History, Path], str]  # it says what it wrote


class Saving:
    def __init__(self, views: Views) -> None:
        self._views, self.name, self.note = views, "search", ""

    def controls(self, search: History) -> Iterator[Control]:
        yield Control("saving", "File name", "text", partial(setattr, self, "name"), self.name)
        if self._views.view is not View.MICROSCOPE:
            yield button("saving", "Save figure", partial(self._save, search, self._figure, ".png"))
        yield button("saving", "Save history", partial(self._save, search, self._history, ".csv"))
        if self._views.controller.recipe.problem.data:
            yield button("saving", "Save model", partial(self._save, search, self._model, ".npz"))

    def _save(self, search: History, write: Write, ending: str) -> None:
        stem = self.name.strip().removesuffix(ending) or "search"
        try:
            if not search.history:
                raise ValueError("No trial has finished yet.")
            path = _unused(stem, ending)
            what = write(search, path)
        except (OSError, ValueError) as error:
            self.note = f"<b>Not saved.</b> {escape(str(error))}"
        else:
            title = escape(self._views.controller.recipe.problem.title)
            self.note = f"Saved {what} as <b>{escape(str(path))}</b>. {title}."

    def _figure(self, search: History, path: Path) -> str:
        figure, file = Figure((8, 5.5), dpi=200, layout="constrained"), io.BytesIO()
        if self._views.contest:
            self._views.contest.draw(figure)
        else:
            stage.draw(self._views, search, figure.add_subplot())
        figure.savefig(file, format="png")
        files.write_atomically(path, file.getvalue())
        return "the figure"

    def _history(self, search: History, path: Path) -> str:
        files.save_table(search.to_frame(), path)
        return f"{len(search.history):,} trials"

    def _model(self, search: History, path: Path) -> str:
        self._views.controller.memory.model(search.best).save(path)
        return f"the networks of trial {search.best.number}"


def _unused(stem: str, ending: str) -> Path:
    """No file is ever overwritten."""
    path, numbers = files.as_path(stem + ending), count(2)
    while path.exists():
        path = files.as_path(f"{stem}-{next(numbers)}{ending}")
    return path
