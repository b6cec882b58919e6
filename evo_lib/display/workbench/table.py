"""A bundled table or the user's file, and the controls that say how to read it."""

import atexit
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import evo_lib as evo
from evo_lib.dataset.reading.options import OptionError
from evo_lib.dataset.roles import ROLES, TASKS
from evo_lib.display import style
from evo_lib.display.workbench.controls import Control, choice
from evo_lib.display.workbench.problems import CLASSIC, PEOPLE, READY_MADE, RECORDED, Problem
from evo_lib.display.workbench.source import call
from evo_lib.training import metrics

FILE, GUESS = "Your file", {"as guessed": None}
EFFORT = 0.3  # of what `tune` spends on a network, so that the search can follow a slider
MOST_NEARBY = 1000  # entries of the folder, among which tables are looked for
TABLE_FILE = re.compile(r"\.(csv|tsv|txt|data?|xls[xm]?|ods|parquet|arff|gz|bz2|xz|zip)$", re.I)

# The options of `read_table`: a label, and either the choices or a function of what is typed.
READING: dict[str, tuple[str, Any]] = {
    "separator": (
        "Separator",
        {"comma": ",", "semicolon": ";", "tab": "\t", "spaces": " ", "bar": "|"},
    ),
    "header": ("Header", {"first row": True, "none": False}),
    "decimal": ("Decimal mark", {"point": ".", "comma": ","}),
    "dayfirst": ("Dates", {"day first": True, "month first": False}),
    "missing": ("Codes for missing", str.split),
    "skip": ("Lines to skip", lambda text: int(text) if text.isdecimal() else text),
    "sheet": ("Sheet", str),
    "encoding": ("Encoding", str),
}
LABELS = {name: label for name, (label, _) in READING.items()} | {
    "task": "Task",
    "positive": "Positive class",
    "group": "Group rows by",
    "time": "Order rows by",
    "roles": "Its role",
    "drop": "Its role",
    "metric": "Metric",
}


class Table:
    """The choices so far. They outlast a failed reading, so that it can be corrected."""

    def __init__(self, name: str, changed: Callable[[], None]) -> None:
        self.name, self._changed = name, changed
        self._open("")

    def _open(self, path: str) -> None:
        self.path, self.options, self.summary = path, dict[str, Any](), ""
        self._columns: list[str] = []
        self._column: str | None = None  # whose role is shown
        self._data: Any = None
        nearby = map(str, islice(Path().iterdir(), MOST_NEARBY))
        self._nearby = tuple(sorted(filter(TABLE_FILE.search, nearby)))

    def problem(self) -> Problem | None:
        """The problem as the controls have it, or None while a file or target is to be chosen."""
        self.summary = ""
        lines = self._loading()
        if not lines:
            return None
        metric = self.options.get("metric")
        measure = f", metric={metric!r}" if metric else ""
        if self.name == "People":
            lines += [f"objective = evo.NetworkObjective(data{measure})", CLASSIC]
        else:
            lines += [f"plan = evo.plan_for(data, effort={EFFORT})", "space = plan.space"]
            lines += [f"objective = evo.NetworkObjective(plan.rows, plan.folds{measure})"]
        # The recording is of People with no option but its usual target.
        as_recorded = len(self.options) == 1 and lines[0] == "data = evo.people()"
        recording = Problem.from_code(*READY_MADE[RECORDED]) if as_recorded else None
        table = PEOPLE if self.name == "People" else Path(self.path).name or self.name
        target = style.short(self.options["target"])
        title = f"Networks that predict {target} in {style.short(table, 40)}"
        problem = Problem.from_code(title, "\n".join(lines), recording)
        self._data, self.summary = problem.data, problem.data._repr_html_()
        return problem

    def _loading(self) -> list[str]:
        """The lines that make `data`. There are none until a target is chosen."""
        if self.path and not self._columns:
            self._preview()
        given = {name: repr(value) for name, value in self.options.items() if name != "metric"}
        if self.name == FILE:
            loading = call("evo.load", repr(self.path), **given)
            return [f"data = {loading}"] if "target" in given else []
        bundled = evo.TABLES[self.name]()
        self._columns = list(bundled.train)
        given["target"] = repr(self.options.setdefault("target", bundled.target))
        loading = "evo.people()" if self.name == "People" else f"evo.TABLES[{self.name!r}]()"
        if given == {"target": repr(bundled.target)}:
            return [f"data = {loading}"]
        rows = "pd.concat([data.train, data.test], ignore_index=True)"
        again = call("evo.load", rows, name=repr(self.name), **given)
        return ["import pandas as pd", f"data = {loading}", f"data = {again}"]

    def _preview(self) -> None:
        reading = {name: value for name, value in self.options.items() if name in READING}
        rows = evo.read_table(self.path, **reading)
        self._columns = list(rows)
        self.summary = rows.head(5).to_html(max_cols=30, border=0, index=False)
        if self.options.get("target") not in self._columns:
            self.options = reading

    def controls(self) -> Iterator[Control]:
        if self.name == FILE:
            yield Control("table", "File", "text", self._find, self.path, self._nearby)
        columns, offered = _by_name(self._columns), {}
        if columns:
            target = self.options.get("target")
            yield choice("table", "Target", {"(choose)": None} | columns, target, self._set_target)
            offered["task"] = _by_name(TASKS)
            offered["group"] = offered["time"] = {"nothing": False} | columns
        if self._data:
            measures = metrics.measures_for(self._data.task)
            offered["metric"] = {metrics.LABELS[name]: name for name in measures}
        if self._data and self._data.task == "binary":
            offered["positive"] = _by_name(sorted(self._data.classes, key=str))
        for name, options in offered.items():
            yield choice("reading", LABELS[name], GUESS | options, *self._option(name))
        if columns:
            column = self._column or self._columns[0]
            role = self.options.get("roles", {}).get(column)
            set_role = partial(self._set_role, column)
            yield choice("reading", "Column", columns, column, partial(setattr, self, "_column"))
            yield choice("reading", "Its role", GUESS | _by_name(ROLES), role, set_role)
        if self.path:
            yield from self._reading_controls()

    def _reading_controls(self) -> Iterator[Control]:
        for name, (label, kind) in READING.items():
            value, change = self._option(name)
            if isinstance(kind, dict):
                yield choice("reading", label, GUESS | kind, value, change)
            else:
                shown = " ".join(value) if isinstance(value, list) else value or ""
                yield Control("reading", label, "text", partial(self._type, name), shown)

    def receive(self, chunk: dict[str, Any]) -> None:
        """Keep an upload as a file, which the Python that is shown can then read as well."""
        if chunk["start"] == 0:
            folder = tempfile.mkdtemp(prefix="evo_lib-")
            atexit.register(shutil.rmtree, folder, ignore_errors=True)
            name = re.sub(r"[^\w. -]", "_", chunk["name"])[-60:].strip(". ")
            self._upload = Path(folder, name or "table")
        with self._upload.open("ab") as file:
            file.write(chunk["bytes"])
        if self._upload.stat().st_size == chunk["size"]:
            self._find(str(self._upload))

    def _find(self, typed: str) -> None:
        """JupyterLab's Copy Path starts at its root, which is this folder or one above it."""
        path = Path(typed.strip().strip("\"'")).expanduser()
        places = [path, *(folder / path for folder in Path.cwd().parents)]
        found = next(filter(Path.is_file, places), path)
        self._open(str(found) if typed.strip() else "")
        self._changed()

    def _set_target(self, target: str | None) -> None:
        for name in "task", "positive", "metric":  # they were chosen for another target
            self.options.pop(name, None)
        self.options.get("roles", {}).pop(target, None)
        self._set("target", target)

    def _set_role(self, column: str, role: str | None) -> None:
        roles = self.options.get("roles", {}) | {column: role}
        self._set("roles", {name: role for name, role in roles.items() if role} or None)

    def _type(self, name: str, text: str) -> None:
        _, parse = READING[name]
        self._set(name, parse(text) if text.strip() else None)

    def _option(self, name: str) -> tuple[Any, Callable[[Any], None]]:
        return self.options.get(name), partial(self._set, name)

    def _set(self, name: str, value: Any) -> None:
        self.options[name] = value
        if value is None:
            del self.options[name]
        if name in ("separator", "header", "skip", "sheet", "encoding"):  # the columns may change
            self._columns, self._column = [], None
        self._changed()


def in_terms_of_controls(message: object) -> str:
    """The reader's messages name arguments, but here the user has controls."""
    if isinstance(message, OptionError):
        return f"{message.problem} Set {LABELS.get(message.option)}, under Your table."
    named = {LABELS[name] for name in re.findall(r"\b(\w+)=", str(message)) if name in LABELS}
    return f"{message} Here, set {' or '.join(named)}, under Your table." if named else str(message)


def _by_name(values: Iterable[Any]) -> dict[str, Any]:
    return {str(value): value for value in values}
