"""What the networks of a population have learnt, as maps over two columns."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgba_array
from matplotlib.patches import Patch

from evo_lib import checks
from evo_lib.dataset.table import Dataset
from evo_lib.display import legends, style
from evo_lib.display.record import after, last_finished, result_of, trials_of
from evo_lib.evolution.space import Params
from evo_lib.evolution.trial import Trial
from evo_lib.network import Settings
from evo_lib.running.history import History
from evo_lib.running.search import Search
from evo_lib.training.model import Model, load_model
from evo_lib.training.objectives import ClassicObjective, NetworkObjective

TRAINERS = NetworkObjective, ClassicObjective
SIDE = 48  # pixels of a map
MOST_ROWS, MOST_MEMBERS = 300, 60
MOST_CLASSES = 10  # in the key
MOST_LEVELS = 12  # a column of numbers with more values is a quantity
STEP_ACROSS, STEP_DOWN = 1.1, 1.3  # from one map to the next, in sides of a map
OPACITY = 0.55  # where a model is sure of the class
CLASS_COLOURS = to_rgba_array([*style.PALETTE, *colormaps["tab20b"](range(0, 20, 4))])


class Plane:
    """A grid over two columns of a table. The other columns keep a typical value."""

    def __init__(self, data: Dataset, x: str | None = None, y: str | None = None) -> None:
        self.data = data
        rows = data.train.sample(min(len(data.train), MOST_ROWS), random_state=0)
        spare = [name for name in _most_telling(data, rows) if name not in (x, y)]
        spare += data.features * 2  # a table may have only one column
        self.x = checks.choice("x", x or spare.pop(0), data.features)
        self.y = checks.choice("y", y or spare.pop(0), data.features)
        across, self.lefts = _axis(rows[self.x])
        up, self.heights = _axis(rows[self.y])
        typical = {name: _typical(rows[name]) for name in data.features}
        varied = {self.y: np.repeat(up[::-1], SIDE), self.x: np.tile(across, SIDE)}
        self._grid = pd.DataFrame(typical | varied)
        self._encoded: list[tuple[Any, np.ndarray]] = []
        self._targets = rows[data.target]
        if data.classes:
            self.colours = class_colours(pd.Index(data.classes).get_indexer(self._targets))
        else:
            self.colours = self._value_colours(self._targets.to_numpy(float))

    @property
    def caption(self) -> str:
        rest = "; other columns are typical" if len(self.data.features) > 2 else ""
        return f"{style.short(self.x)} across, {style.short(self.y)} up{rest}"

    @property
    def key(self) -> list[tuple[str, str]]:
        """What each colour stands for."""
        if not self.data.classes:
            return [("low", style.FIRST_COLOUR), ("high", style.LAST_COLOUR)]
        named = zip(self.data.classes[:MOST_CLASSES], CLASS_COLOURS, strict=False)
        return [(style.short(name), to_hex(colour)) for name, colour in named]

    def picture(self, model: Model | None) -> np.ndarray:
        """The model's answers as RGBA pixels. Where it is unsure of the class, they fade."""
        if model is None:
            return np.zeros((SIDE, SIDE, 4))
        answers = sum(one.predict(self._inputs(one.encoder)) for one in model.networks)
        answers = np.nan_to_num(answers) / len(model.networks)
        if self.data.classes:
            pixels, chance = class_colours(answers.argmax(1)), 1 / answers.shape[1]
            pixels[:, 3] = OPACITY * (answers.max(1) - chance).clip(0) / (1 - chance)
        else:
            pixels = self._value_colours(answers)
        return pixels.reshape(SIDE, SIDE, 4)

    def _inputs(self, encoder: Any) -> np.ndarray:
        """Encoding takes longer than predicting, and all networks of a fold share theirs."""
        for known, inputs in self._encoded:
            if known is encoder or known == encoder:
                return inputs
        self._encoded.append((encoder, encoder.inputs(self._grid)))
        return self._encoded[-1][1]

    def _value_colours(self, values: np.ndarray) -> np.ndarray:
        return style.GENE_COLOURS(np.interp(values, self._targets.quantile([0.05, 0.95]), [0, 1]))


def class_colours(classes: np.ndarray) -> np.ndarray:
    return CLASS_COLOURS[classes % len(CLASS_COLOURS)]


def model_behind(objective: Any, trial: Trial) -> Model | None:
    """The networks that gave the trial its error. None if it has none, or they are gone."""
    if trial.failed or trial.stopped:
        return None
    if trial.folder is None:
        return Model.average(objective.fold_models(trial.params).models)
    kept = trial.folder / "model.npz"  # under population-based training
    return load_model(kept) if kept.exists() else None


def shape_of(params: Params) -> str:
    """Hidden layers times units."""
    settings = Settings.from_params(params)
    return f"{settings.depth}×{settings.width}"


def networks(
    search: History,
    generation: int = -1,
    x: str | None = None,
    y: str | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Each member's answers over columns `x` and `y`, best first. New members have a green frame.

    The members are trained again, which gives the very networks that were scored. By default `x`
    and `y` are the two columns that say most about the target.
    """
    return gallery_of(search, x, y)(after(search, generation), ax)


def gallery_of(search: History, x: str | None, y: str | None) -> Callable[..., Axes]:
    """A function that draws the search as it was at some time. It trains each member only once."""
    trials_of(search)
    allowed = "a NetworkObjective (after Search.open, set search.objective to it)"
    checks.instance("The search's objective", search.objective, TRAINERS, allowed)
    plane = Plane(search.objective.data, x, y)
    replay = Search(search.space, search.objective, search.strategy, search.seed)

    @cache
    def picture(number: int) -> np.ndarray:
        trial = search.trial(number)
        if trial.folder and not trial.folder.exists():  # removed by population-based training
            again = replay.run(generations=trial.generation, progress=False).trial(number)
            trial = again if again.error == trial.error else trial
        return plane.picture(model_behind(search.objective, trial))

    def draw(then: History, ax: Axes | None) -> Axes:
        generation, members = last_finished(then), then.population[:MOST_MEMBERS]
        ax = style.axes(
            ax, f"generation {generation:,}: {plane.caption}; {search.traits.label} in bold"
        )
        if not members:
            return style.notice(ax, "No trial has been run.")
        width, height = style.size(ax)
        rows = max(1, round(math.sqrt(len(members) * height / width)))
        columns = math.ceil(len(members) / rows)
        for place, member in enumerate(members):
            left, top = STEP_ACROSS * (place % columns), -STEP_DOWN * (place // columns)
            ax.imshow(picture(member.number), extent=(left, left + 1, top - 1, top), aspect="equal")
            is_new = generation > 0 and member.generation == generation
            _dots_and_frame(ax, plane, left, top, is_new)
            words: style.Look = {"size": style.SMALL - 1, "color": style.ink(ax), "va": "bottom"}
            ax.text(left, top + 0.02, result_of(search, member), weight="bold", **words)
            ax.text(left + 1, top + 0.02, shape_of(member.params), ha="right", **words)
        ax.set(xlim=(-0.03, STEP_ACROSS * columns), ylim=(top - 1.03, 0.25), xticks=[], yticks=[])
        ax.spines[:].set_visible(False)
        key = [Patch(color=colour, label=style.plain(name)) for name, colour in plane.key]
        key.append(Patch(color=style.GREEN, fill=False, label="new member"))
        legends.place(ax, key, len(key), loc="lower left", bbox_to_anchor=(0, 1), handlelength=1)
        return ax

    return draw


def _dots_and_frame(ax: Axes, plane: Plane, left: float, top: float, is_new: bool) -> None:
    dots: style.Look = {"s": 4, "edgecolors": "white", "linewidths": 0.25}
    ax.scatter(left + plane.lefts, top - 1 + plane.heights, c=plane.colours, **dots)
    edge: style.Look = {"color": style.GREEN, "lw": 1.4} if is_new else {"color": "0.7", "lw": 0.5}
    ax.plot(left + np.array([0, 1, 1, 0, 0]), top - np.array([0, 0, 1, 1, 0]), **edge)


def _is_quantity(column: pd.Series) -> bool:
    return column.dtype.kind in "iufM" and column.nunique() > MOST_LEVELS


def _typical(column: pd.Series) -> Any:
    return column.median() if _is_quantity(column) else next(iter(column.mode()), None)


def _axis(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """The grid's values along a column, and each row's place from 0 to 1, or NaN if outside."""
    shares = (np.arange(SIDE) + 0.5) / SIDE
    if _is_quantity(column):
        low, high = column.quantile([0.01, 0.99])
        low, span = low - 0.08 * (high - low), 1.16 * (high - low)  # a margin on each side
        places = ((column - low) / span).to_numpy(float)
        return np.array([low + share * span for share in shares]), _inside(places)
    levels = column.value_counts(dropna=False).head(MOST_LEVELS).sort_index().index
    jitter = np.random.default_rng(len(str(column.name))).uniform(0.15, 0.85, len(column))
    places = (levels.get_indexer(column) + jitter) / len(levels)
    return levels.to_numpy()[(shares * len(levels)).astype(int)], _inside(places)


def _inside(places: np.ndarray) -> np.ndarray:
    return np.where((places > 0) & (places < 1), places, np.nan)


def _most_telling(data: Dataset, rows: pd.DataFrame) -> list[str]:
    """The two columns that differ most between classes, or between the target's quarters."""
    target = rows[data.target]
    groups = target if data.classes else target.rank(pct=True) // 0.251  # rank 1 is in the fourth
    numbers = [name for name in data.features if data.roles[name] == "number"]
    ranks = rows[numbers].rank(pct=True)
    spreads = ranks.groupby(groups.to_numpy()).transform("mean").std()
    telling = set(spreads.nlargest(2).index)
    return sorted(data.features, key=lambda name: name not in telling)
