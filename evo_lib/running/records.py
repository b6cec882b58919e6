"""What the lines of a journal hold: a search's record as JSON, and back. See docs/formats.md."""

import ast
import inspect
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from evo_lib import checks
from evo_lib.evolution.space import Space
from evo_lib.evolution.strategy import Strategy
from evo_lib.evolution.trial import Trial
from evo_lib.genes.choices import Choices
from evo_lib.running import rules
from evo_lib.running.digests import digest
from evo_lib.running.history import History
from evo_lib.running.sameness import identify_code

VERSION = 2
Record = dict[str, Any]
ANCESTRY = "number", "genome", "parents", "crossed", "donors", "note", "refused"
ALWAYS = *ANCESTRY, "generation", "origin", "metrics", "seed", "seconds", "started", "ended"
IF_ANY = "curve", "stopped", "message"


@dataclass(frozen=True)
class Recorded(Strategy):
    """Stands in for the strategy of a journal that is opened without its code."""

    name: str = ""
    goals: Sequence[str] | None = None
    repeats: str = "refuse"
    continues: bool = False


def header(search: History, options: dict[str, Any]) -> Record:
    """The first line. A search that goes on from the journal must have the same "settings"."""
    strategy = search.strategy
    settings = {"seed": str(search.seed), "strategy": type(strategy).__name__}
    settings |= identify_code("the strategy", type(strategy))
    for name, value in (vars(strategy) | options).items():
        settings[name] = digest([] if value is None else value)
        if callable(value):
            settings |= identify_code(name, value)
            settings[f"the numbers in {name}"] = digest(_numbers_in(value))
    settings |= identify_code("the constraints", *search.space.constraints)
    for name in search.space:
        gene = search.space[name]
        if isinstance(gene, Choices) and any(map(callable, gene)):  # their text shows no code
            settings |= identify_code(f"gene {name!r}", *filter(callable, gene))
    return {
        "format": "evo_lib journal",
        "version": VERSION,
        "space": search.space.describe(),
        "seed": search.seed,
        "population_size": int(strategy.population_size),
        "children": int(strategy.brood_size),
        "lag": int(strategy.lag),
        "repeats": strategy.repeats,
        "continues": strategy.continues,
        "goals": getattr(strategy, "goals", None),
        "label": search.traits.label,
        "maximized": search.traits.maximized,
        "settings": settings,
        "objective": search.identity,
    }


def _numbers_in(function: Any) -> list[Any]:
    """The numbers that a function such as `decay(0.5, 0.1, 3)` was made with."""
    if not inspect.isfunction(function):
        return []
    held = [*inspect.getclosurevars(function).nonlocals.values(), *(function.__defaults__ or ())]
    return [value for value in held if type(value) in (int, float)]


def conditions(header: Record) -> dict[str, str]:
    """All in a header that decides which trials are bred, as short texts."""
    genes = {f"gene {name!r}": digest(gene) for name, gene in header["space"].items()}
    genes["the list of genes"] = str(list(header["space"]))
    return {"maximize": str(header["maximized"]), **genes, **header["settings"]}


def upgraded(header: Record) -> Record:
    """A header of any format, as one of the present format."""
    if header["version"] == 1:
        # Of its settings, only those that it wrote out can be compared: its hashes were others.
        settings = {name: text for name, text in header["settings"].items() if _is_literal(text)}
        settings["strategy"] = header["settings"]["strategy"]
        added = {"lag": 0, "repeats": "refuse", "continues": False, "maximized": False}
        return header | added | {"settings": settings}
    return header


def _is_literal(text: str) -> bool:
    try:
        ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return False
    return True


def begin(header: Record) -> History:
    """The record of a search that has no trial yet."""
    shared = {name: header[name] for name in ("children", "lag", "goals", "repeats", "continues")}
    strategy = Recorded(header["population_size"], header["settings"]["strategy"], **shared)
    objective = SimpleNamespace(label=header["label"], maximized=header["maximized"])
    return History(Space.from_description(header["space"]), strategy, header["seed"], objective)


def of_trial(trial: Trial, beside: Path) -> Record:
    record = {name: getattr(trial, name) for name in ALWAYS}
    record |= {name: value for name in IF_ANY if (value := getattr(trial, name))}
    if trial.folder:  # relative, so that a journal can be moved together with its folders
        record["folder"] = Path(os.path.relpath(trial.folder, beside)).as_posix()
    return record


def of_generation(
    generation: int, trials: int, survivors: list[Trial], kept: list[Trial]
) -> Record:
    record = {"generation": generation, "trials": trials, "survivors": list(map(_named, survivors))}
    if kept:
        record["repeats"] = [_ancestry(repeat) for repeat in kept]
    return record


def _named(member: Trial) -> int | Record:
    """A trial goes by its number. A repeat shares that with another trial, so it is written out."""
    if member.origin == "repeat":
        return {"generation": member.generation, **_ancestry(member)}
    return member.number


def _ancestry(trial: Trial) -> Record:
    return {name: value for name in ANCESTRY if (value := getattr(trial, name)) not in ((), "")}


def apply(record: Record, history: History, beside: Path) -> None:
    """Add one line to the history. An interrupt can leave a line twice, which does no harm."""
    if "retest" in record:
        number = history.trial(record["retest"]).number
        history.retests.setdefault(number, {})[record["repeat"]] = float(record["error"])
        return
    generation = checks.whole("generation", record["generation"])
    if generation > history.generation + history.strategy.lag:
        raise ValueError("a line above it is missing")
    if "survivors" not in record:
        history.keep(_finished_trial(record, history, beside))
    elif generation >= history.generation:
        last = record["trials"] - 1
        has_no_gap = last < len(history.history) and history.history[last].number == last
        if generation > history.generation or not has_no_gap:
            raise ValueError("a line above it is missing")
        if "repeats" in record:
            kept = [{"generation": generation, **repeat} for repeat in record["repeats"]]
            history.repeats[generation] = [_member(repeat, history) for repeat in kept]
        history.populations.append([_member(member, history) for member in record["survivors"]])


def _member(member: int | Record, history: History) -> Trial:
    if isinstance(member, int):
        return history.trial(member)
    repeat = _trial({**member, "origin": "repeat"}, history.space)
    repeat.take_result(history.trial(repeat.number))
    return repeat


def _finished_trial(record: Record, history: History, beside: Path) -> Trial:
    trial = _trial(record, history.space)
    trial.finish(trial.metrics)
    if trial.folder:
        trial.folder = Path(os.path.normpath(beside / trial.folder))
    if "ended" not in record:  # format 1 has no clock, so its trials count as run one by one
        trial.started = history.elapsed
        trial.ended = trial.started + trial.seconds
    return trial


def _trial(record: Record, space: Space) -> Trial:
    trial = Trial(params={}, **record)
    trial.genome = rules.genome("The trial", trial.genome, space)
    trial.params = space.decode(trial.genome)
    trial.parents, trial.crossed = tuple(trial.parents), tuple(trial.crossed)
    trial.donors, trial.refused = tuple(trial.donors), tuple(map(tuple, trial.refused))
    trial.curve = tuple(math.nan if math.isnan(error) else error for error in trial.curve)
    return trial
