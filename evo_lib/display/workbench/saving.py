"""Buttons that save the figure, the history and the model."""

from collections.abc import Callable
from functools import partial
from html import escape
from itertools import count
from pathlib import Path

import ipywidgets as widgets

from evo_lib import files
from evo_lib.display.workbench.canvas import for_print
from evo_lib.display.workbench.runner import Runner
from evo_lib.display.workbench.settings import row
from evo_lib.display.workbench.views import Views


class Saving(widgets.VBox):
    def __init__(self, runner: Runner, views: Views) -> None:
        def figure(path: Path) -> None:
            files.write_atomically(path, for_print(views.plot()))

        def history(path: Path) -> None:
            files.save_table(views.search.to_frame(), path)

        def model(path: Path) -> None:
            views.problem.model(views.search.best.params).save(path)

        self._name = widgets.Text("search", description="File name")
        self._note = widgets.HTML().add_class("evo-saved")
        buttons = []
        for write, suffix in (figure, ".png"), (history, ".csv"), (model, ".npz"):
            buttons.append(widgets.Button(description=f"Save {write.__name__}"))
            runner.watch(buttons[-1:], partial(self._save, write, suffix))
        self.model = buttons[-1]
        super().__init__([row(self._name, *buttons), self._note])

    def _save(self, write: Callable[[Path], None], suffix: str) -> None:
        stem = self._name.value.strip().removesuffix(suffix) or "search"
        try:
            paths = (files.as_path(stem + f"-{at}" * (at > 1) + suffix) for at in count(1))
            path = next(path for path in paths if not path.exists())
            write(path)
        except (OSError, ValueError) as error:
            self._note.value = f"<b>Not saved.</b> {escape(str(error))}"
        else:
            self._note.value = f"Saved as <b>{escape(str(path))}</b>. No file is ever overwritten."
