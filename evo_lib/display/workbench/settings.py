"""The controls for the strategy and the space, and the Python that says what they hold."""

import ast
import dataclasses
import inspect
import keyword
import sys
from contextlib import suppress
from html import escape
from typing import Any

import ipywidgets as widgets

import evo_lib
from evo_lib.display import style
from evo_lib.display.workbench.runner import Action, Runner, close_all, show
from evo_lib.evolution.space import Space
from evo_lib.strategies import genetic as strategies

EVOLVING = ["SteadyState", "Generational", "Regularized", "HillClimb", "Guided", "NSGA2"]
STRATEGIES = [*EVOLVING, "RandomSearch"]
MOST_GENES = 100


def slider(description: str, tooltip: str, kind: Any = widgets.IntSlider, **options: Any) -> Any:
    return kind(description=description, tooltip=tooltip, continuous_update=False, **options)


def name_of(value: Any, otherwise: str) -> str:
    """The notebook's variable that holds the value."""
    variables = list(vars(sys.modules["__main__"]).items())
    return next((name for name, held in variables if held is value and name[0] != "_"), otherwise)


def literal(value: Any, otherwise: str) -> str:
    """The value written out, if that is short and Python can read it back."""
    with suppress(ValueError, SyntaxError):
        if len(text := repr(value)) < 300 and ast.literal_eval(text) == value:
            return text
    return otherwise


class Settings(widgets.VBox):
    """The strategy and its operators. It also owns the four sliders, which are shown elsewhere."""

    def __init__(self, runner: Runner, changed: Action, own: Any, starts: dict[str, int]) -> None:
        self._own = own
        self.kind = widgets.Dropdown(
            description="Strategy", options=["Your strategy"] * (own is not None) + STRATEGIES
        )
        self.fields = {
            "population_size": slider("Population size", "How many trials may breed"),
            "mutation_rate": slider(
                "Mutation rate",
                "Each gene's chance to mutate",
                widgets.FloatSlider,
                max=1,
                step=0.01,
            ),
            **{name: widgets.Dropdown(description=name.title()) for name in strategies.NAMED},
            "survival": widgets.Dropdown(description="Survival"),
            "elites": slider("Elites", "How many of the best survive unchanged"),
        }
        self.generations = slider("Generations", "How long the search breeds", min=1, max=200)
        self.seed = slider("Seed", "The same seed gives the same search", max=99)
        population, mutation, *operators = self.fields.values()
        self.sliders = [population, mutation, self.generations, self.seed]
        self._about = widgets.HTML()
        super().__init__([row(self.kind, *operators), self._about])
        self._adopt()
        for name, value in starts.items():
            control = getattr(self, name)
            control.max = max(control.max, value)
            control.value = value
        runner.watch([self.kind], self._adopt, changed)
        runner.watch([*self.sliders, *operators], changed)

    def _adopt(self) -> None:
        """Set the controls to the chosen strategy's own values."""
        chosen = self.kind.value
        self._base = base = getattr(evo_lib, chosen)() if chosen in STRATEGIES else self._own
        self._about.value = escape((inspect.getdoc(base) or "").partition("\n")[0])
        population = self.fields["population_size"]
        population.min = min(2, base.population_size)
        population.max = self.fields["elites"].max = max(50, base.population_size)
        for name, control in self.fields.items():
            value = getattr(base, name, None)
            if isinstance(control, widgets.Dropdown):
                listed = strategies.NAMED.get(name, ["comma", "plus"])
                offered = dict.fromkeys([*listed, *filter(None, [value])])
                control.options = [(style.short(one).replace("_", " "), one) for one in offered]
            if value is not None and (name != "mutation_rate" or not callable(value)):
                control.value = value
        self._unmoved: float | None = None
        self.generations.value = 50 if base.brood_size == 1 else 10

    def strategy(self, space: Space) -> Any:
        """The strategy as the controls have it. Those that do not apply to it are hidden."""
        base, fields = self._base, self.fields
        apply = fields.keys() & {field.name for field in dataclasses.fields(base)}
        if type(base) is strategies.HillClimb:
            apply &= {"mutation", "mutation_rate"}
        if fields["survival"].value == "plus":
            apply.discard("elites")
        if callable(getattr(base, "mutation_rate", None)):
            apply.discard("mutation_rate")
        fields["elites"].max = fields["population_size"].value - 1
        for name, control in fields.items():
            show(control, name in apply)
        values = {name: fields[name].value for name in apply}
        rate = fields["mutation_rate"]
        if getattr(base, "mutation_rate", 0) is None and self._unmoved in (None, rate.value):
            # Until the slider is moved, it shows the rate that the strategy takes by itself.
            rate.value = self._unmoved = round(1 / len(space.names), 2)
            values.pop("mutation_rate")
        return dataclasses.replace(base, **values)

    def words(self) -> dict[str, str]:
        """A phrase for each setting that applies, to tell one curve from another."""
        shown = [one for one in (*self.fields.values(), self.seed) if one.layout.display is None]
        words = {one.description: style.short(one.value) for one in shown}
        return {"": self.kind.value} | {key: f"{key.lower()} {text}" for key, text in words.items()}

    def code(self, strategy: strategies.Strategy) -> str:
        base = self._base
        arguments = [
            f"{name}={name_of(value, style.short(value)) if callable(value) else repr(value)}"
            for name in self.fields
            if (value := getattr(strategy, name, None)) != getattr(base, name, None)
            or (name in ("population_size", "mutation_rate") and isinstance(value, int | float))
        ]
        if base is self._own:
            listed = ", ".join([name_of(base, f"evo.{base!r}"), *arguments])
            return f"from dataclasses import replace\nstrategy = replace({listed})"
        return f"strategy = evo.{type(base).__name__}({', '.join(arguments)})"


class Narrowing(widgets.VBox):
    """A range for each ordered gene, and a list to pick from for each of the others."""

    children: Any

    def __init__(self, runner: Runner, changed: Action) -> None:
        super().__init__()
        self._runner, self._changed = runner, changed
        self._genes: dict[str, tuple[Any, widgets.HTML]] = {}

    def offer(self, space: Space) -> None:
        self._space, self._genes, old = space, {}, self.children
        for name, size, ordered in zip(space.names, space.sizes, space.ordered, strict=True):
            if size == 1 or len(self._genes) == MOST_GENES:
                continue
            if ordered:
                look = {"max": size - 1, "value": (0, size - 1), "readout": False}
                control = slider("", name, widgets.IntRangeSlider, **look)
            else:
                options = [(style.short(value), at) for at, value in enumerate(space.genes[name])]
                control = widgets.SelectMultiple(options=options, value=list(range(size)), rows=2)
            self._genes[name] = control, widgets.HTML()
        self._runner.watch([control for control, _ in self._genes.values()], self._changed)
        genes = [widgets.VBox(pair[::-1]).add_class("evo-gene") for pair in self._genes.values()]
        self.children = [row(*genes)]
        for box in old:
            close_all(box)

    def narrowed(self) -> tuple[Space, list[str]]:
        """The space as the controls have it, and the lines of Python that make it."""
        kept, sources = {}, []
        self.words: dict[str, str] = {}
        for name, (control, label) in self._genes.items():
            values, picked = self._space.genes[name], control.value
            if isinstance(control, widgets.IntRangeSlider):
                words = " to ".join(style.short(values[at]) for at in picked)
                picked = range(picked[0], picked[1] + 1)
            else:
                picked = sorted(picked) or range(len(values))
                words = style.short(", ".join(style.short(values[at]) for at in picked), 40)
            label.value = f"<b>{escape(style.short(name))}</b>: {escape(words)}"
            if len(picked) < len(values):
                self.words[f"gene {name}"] = f"{style.short(name)} {words}"
                kept[name] = [values[at] for at in picked]
                source = literal(kept[name], f"[space[{name!r}][at] for at in {picked}]")
                argument = f"{name}={source}" if _is_name(name) else f"**{{{name!r}: {source}}}"
                sources.append(f"space = space.narrow({argument})")
        return Space(self._space.genes | kept) if kept else self._space, sources


def _is_name(text: str) -> bool:
    return text.isascii() and text.isidentifier() and not keyword.iskeyword(text)


def row(*children: widgets.Widget) -> Any:
    """Controls side by side, on as many lines as they need."""
    return widgets.Box(children).add_class("evo-row")
