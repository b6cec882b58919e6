"""Choosing the problem: a toy, the recorded landscape, or networks trained on a table."""

import atexit
import re
import shutil
import tempfile
from collections.abc import Callable
from operator import attrgetter
from pathlib import Path
from typing import Any

import ipywidgets as widgets
import pandas as pd

import evo_lib
from evo_lib import checks
from evo_lib.dataset.bundled import TABLES
from evo_lib.dataset.roles import ROLES, TASKS
from evo_lib.dataset.table import Dataset
from evo_lib.display import style
from evo_lib.display.workbench.problems import TRAINERS, Problem
from evo_lib.display.workbench.runner import Action, Runner, show
from evo_lib.display.workbench.settings import literal, name_of, row
from evo_lib.evolution.space import Space, as_space
from evo_lib.training import metrics
from evo_lib.tuning.plan import plan_for

OWN, FILE, RECORDED, CLASSIC = "Your objective", "Your file", "recorded", "classic"
PROBLEMS = {
    **{f"Train on {name}": name for name in TABLES},
    "Train on your file": FILE,
    "People, recorded landscape": RECORDED,
    "People, classic error": CLASSIC,
    **{f"Toy: {name}": name for name in ("OneMax", "LeadingOnes", "Trap", "Rastrigin")},
}
READING: dict[str, dict[str, Any]] = {
    "separator": {"comma": ",", "semicolon": ";", "tab": "\t", "spaces": " ", "bar": "|"},
    "header": {"first row": True, "none": False},
    "decimal": {"point": ".", "comma": ","},
    "dayfirst": {"day first": True, "month first": False},
}
PEOPLE = "the invented People rows"
EFFORT = 0.3  # of what `tune` spends on a network, so that the search can follow a slider


def own_problem(space: Any, objective: Any, reuse: bool) -> Problem | None:
    """The problem that was given to the workbench, if any."""
    if space is None and objective is None:
        return None
    checks.instance("objective", objective, Callable, "a function of params")
    name = name_of(objective, "objective")
    if space is evo_lib.CLASSIC_SPACE or (space is None and isinstance(objective, TRAINERS)):
        space, source = evo_lib.CLASSIC_SPACE, "evo.CLASSIC_SPACE"
    elif space is None:
        space, source = getattr(objective, "space", None), f"{name}.space"
    else:
        held = name_of(space, "space") + ".genes" * isinstance(space, Space)
        space = as_space(space)
        source = f"evo.Space({literal(space.genes, held)})"
    code = [f"space, objective = {source}, {name}  # as given to the workbench"]
    return Problem(OWN, as_space(space), objective, code, reuse)


def _dropdown(description: str, options: Any = (), unset: str = "as guessed") -> Any:
    control = widgets.Dropdown(description=description, options=[(unset, None)])
    _offer(control, options)
    return control


def _offer(control: widgets.Dropdown, options: Any) -> None:
    """Change the options, and keep the choice if it is still among them."""
    chosen = control.value
    named = options.items() if isinstance(options, dict) else zip(options, options, strict=True)
    listed = (control.options[0], *((style.short(name, 60), value) for name, value in named))
    if listed != control.options:
        control.options = listed
        control.index = next((at for at, one in enumerate(listed) if one[1] == chosen), 0)


class Choosing(widgets.VBox):
    def __init__(self, runner: Runner, changed: Action, own: Problem | None) -> None:
        self._own, self._roles = own, dict[str, str]()
        self.kind = widgets.Dropdown(
            description="Problem", options=({OWN: OWN} if own else {}) | PROBLEMS
        )
        self.upload = widgets.FileUpload(description="Upload a table")
        self.path = widgets.Text(description="File", placeholder="a path", continuous_update=False)
        self.target = _dropdown("Target", unset="(choose)")
        self.metric = _dropdown("Metric", unset="the usual")
        self.column, self.role = _dropdown("Column", unset="(choose)"), _dropdown("Its role", ROLES)
        self._options = {
            "task": _dropdown("Task", TASKS),
            "group": _dropdown("Group rows by", unset="nothing"),
            "time": _dropdown("Order rows by", unset="nothing"),
        }
        titles = "Separator", "Header", "Decimal mark", "Dates"
        self._reading = {
            name: _dropdown(title, options)
            for title, (name, options) in zip(titles, READING.items(), strict=True)
        }
        self._reading["sheet"] = widgets.Text(
            description="Sheet", placeholder="the largest", continuous_update=False
        )
        self._summary = widgets.HTML().add_class("evo-reading")
        corrections = [self.column, self.role, *self._options.values(), *self._reading.values()]
        fold = widgets.Accordion([row(*corrections)], titles=["Correct the reading"])
        self._table = widgets.VBox([row(self.target, self.metric), fold, self._summary])
        hint = widgets.HTML("Up to 10 MB; for more, use a path.").add_class("evo-hint")
        super().__init__([row(self.kind, self.path, self.upload, hint), self._table])

        runner.watch([self.kind, self.path], self._forget, changed)
        runner.watch([self.upload], self._receive, self._forget, changed)
        runner.watch([self.column], self._show_role)
        runner.watch([self.role], self._keep_role, changed)
        runner.watch([self.target, self.metric, *corrections[2:]], changed)

    def _forget(self) -> None:
        self._roles.clear()
        _offer(self.target, [])
        for control in self.metric, self.column, self.role, *self._options.values():
            control.index = 0
        for control in self._reading.values():
            control.value = "" if isinstance(control, widgets.Text) else None

    def _receive(self) -> None:
        """Keep the upload as a file, which the Python that is shown can then read as well."""
        file, folder = self.upload.value[0], Path(tempfile.mkdtemp(prefix="evo_lib-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        path = folder / (re.sub(r"[^\w. -]", "_", file.name)[-60:].strip(". ") or "table")
        path.write_bytes(file.content)
        self.kind.value, self.path.value = FILE, str(path)
        self.upload.value = ()  # or the same file could not be chosen again

    def _keep_role(self) -> None:
        self._roles[self.column.value] = self.role.value

    def _show_role(self) -> None:
        self.role.value = self._roles.get(self.column.value)
        self.role.disabled = self.column.value is None

    def problem(self) -> Problem | None:
        """The problem as the controls have it, or None while a file or target is to be chosen."""
        kind = self.kind.value
        show(self.path, kind == FILE)
        show(self._table, kind in TABLES or (kind == FILE and self.path.value))
        for control in self._reading.values():
            show(control, kind == FILE)
        if kind == OWN:
            return self._own
        if kind == FILE or kind in TABLES:
            return self._training(kind)
        if kind == CLASSIC:
            code = ["objective = evo.ClassicObjective(evo.people())", "space = evo.CLASSIC_SPACE"]
            objective: Any = evo_lib.ClassicObjective(evo_lib.people())
            return Problem(_title(objective.data), evo_lib.CLASSIC_SPACE, objective, code)
        maker = "people_landscape" if kind == RECORDED else f"toys.{kind}"
        objective = attrgetter(maker)(evo_lib)()
        code = [f"objective = evo.{maker}()", "space = objective.space"]
        title = f"Recorded networks on {PEOPLE}" if kind == RECORDED else f"The toy problem {kind}"
        return Problem(title, objective.space, objective, code)

    def _training(self, kind: str) -> Problem | None:
        self._summary.value = ""
        data, code = self._load(kind)
        if data is None:
            return None
        self._summary.value = data._repr_html_()
        measures = metrics.measures_for(data.task)
        _offer(self.metric, {metrics.LABELS[name]: name for name in measures})
        metric = self.metric.value
        as_bundled = len(code) == 1
        source = f", metric={metric!r}" if metric else ""
        if kind == "People":
            space, objective = evo_lib.CLASSIC_SPACE, evo_lib.NetworkObjective(data, metric=metric)
            code += ["space = evo.CLASSIC_SPACE", f"objective = evo.NetworkObjective(data{source})"]
            problem = Problem(_title(data), space, objective, code)
            problem.has_recording = as_bundled and metric in (None, measures[0])
            return problem
        plan = plan_for(data, effort=EFFORT)
        code += ["", "from evo_lib.tuning.plan import plan_for"]
        code += [f"plan = plan_for(data, effort={EFFORT})", "space = plan.space"]
        code += [f"objective = evo.NetworkObjective(plan.rows, plan.folds{source})"]
        objective = evo_lib.NetworkObjective(plan.rows, plan.folds, metric)
        problem = Problem(_title(data), plan.space, objective, code)
        problem.data = data
        return problem

    def _load(self, kind: str) -> tuple[Dataset | None, list[str]]:
        reading = _chosen(self._reading) if kind == FILE else {}
        if kind != FILE:
            data, code = TABLES[kind](), ["data = evo.people()"]
            if kind != "People":
                code = ["from evo_lib.dataset.bundled import TABLES", f"data = TABLES[{kind!r}]()"]
            table, source = pd.concat([data.train, data.test], ignore_index=True), "table"
        elif self.path.value:
            table = evo_lib.read_table(self.path.value, **reading)
            source, code = repr(self.path.value), []
        else:
            return None, []
        for control in self.target, self.column, self._options["group"], self._options["time"]:
            _offer(control, list(table.columns))
        self._show_role()
        if kind != FILE and self.target.value is None:
            self.target.value = data.target
        target, options = self.target.value, _chosen(self._options) | reading
        known = set(table.columns) - {target}
        if roles := {name: role for name, role in self._roles.items() if role and name in known}:
            options["roles"] = roles
        if target is None:
            self._summary.value = table.head(5).to_html(max_cols=30, border=0, index=False)
            return None, []
        if kind != FILE:
            if target == data.target and not options:
                return data, code
            code += ["import pandas as pd"]
            code += ["table = pd.concat([data.train, data.test], ignore_index=True)"]
            options["name"] = kind
        arguments = "".join(f", {name}={value!r}" for name, value in options.items())
        data = evo_lib.load(self.path.value if kind == FILE else table, target, **options)
        return data, [*code, f"data = evo.load({source}, {target!r}{arguments})"]


def _title(data: Dataset) -> str:
    table = PEOPLE if data.name == "People" else style.short(data.name)
    return f"Networks that predict {style.short(data.target)} in {table}"


def _chosen(controls: dict[str, Any]) -> dict[str, Any]:
    return {name: one.value for name, one in controls.items() if one.value not in (None, "")}
