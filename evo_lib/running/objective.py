"""The objective's protocol. This file is the one place that asks an objective what it can do.

An objective is a function `objective(params)`. It returns an error, or a dict of metrics that holds
"error". It may instead yield one such result after each epoch, and then the last one counts, unless
it returns one too. If it has a second argument that is named `trial` and has no default, it gets an
`evaluation.Context`.

Everything else is optional: the attributes that are listed in `Traits`, and `fingerprint`, any
value that changes whenever the results would. See `sameness.py` for what that is used for.
"""

import inspect
from collections.abc import Callable, Generator, Iterator, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from evo_lib import checks
from evo_lib.evolution.space import Space

Objective = Callable[..., Any]
Method = Callable[..., Any] | None


@dataclass(frozen=True)
class Traits:
    """What an objective says about itself, through attributes with these names."""

    label: str = "error"  # what the result measures, for the axis of a plot
    maximized: bool = False  # the error is minus a score
    recorded: bool = False  # results are looked up, and not computed
    releases_gil: bool = False  # threads can run it side by side
    space: Space | Mapping[str, Any] | None = None  # the settings that it is made for
    optimum: float | None = None  # the lowest error in that space
    along_epochs: Method = None  # (params, epochs) -> a result for each number of epochs
    reseeded: Method = None  # (repeat) -> an objective that has other luck, for `retest`
    by_epoch: Method = None  # (params) -> yields a learning curve that ends in the result
    go_on: Method = None  # (params, trial) -> the result of training on from the parent's folder
    takes_trial: bool = False  # this one is read from its signature

    @classmethod
    def of(cls, objective: Any) -> "Traits":
        """An attribute of another type means something else to its owner, and is passed over."""
        found = {}
        for name, kind in ATTRIBUTES.items():
            value = getattr(objective, name, None)
            if isinstance(value, kind) and not _would_skip_the_call(objective, name):
                found[name] = value
        return cls(**found, takes_trial=_takes_trial(objective))

    @property
    def result(self) -> str:
        """The word for what is shown."""
        return "score" if self.maximized else "error"

    def shown(self, error: Any) -> Any:
        """An error, or an array of them, as people want to see it. It converts a score back too."""
        return 0 - error if self.maximized else error  # plain minus would make 0.0 into -0.0


ATTRIBUTES: dict[str, Any] = {
    "label": str,
    "maximized": bool,
    "recorded": bool,
    "releases_gil": bool,
    "space": Space | Mapping,
    "optimum": Real,
    **dict.fromkeys(["along_epochs", "reseeded", "by_epoch", "go_on"], Callable),
}


def fingerprint_of(objective: Any) -> Any:
    """Not among the traits, because it must be read again after the data were edited."""
    return None if isinstance(objective, type) else getattr(objective, "fingerprint", None)


def _would_skip_the_call(objective: Any, name: str) -> bool:
    """Whether a method that stands in for a call is inherited from above a newer `__call__`."""
    if name not in ("along_epochs", "by_epoch", "go_on") or not hasattr(type(objective), name):
        return False
    classes = (vars(kind) for kind in type(objective).__mro__)
    return name not in next(own for own in classes if name in own or "__call__" in own)


def _takes_trial(objective: Any) -> bool:
    try:
        arguments = list(inspect.signature(objective).parameters.values())
    except (TypeError, ValueError):  # no objective, or one that is written in C
        return False
    return any(one.name == "trial" and one.default is one.empty for one in arguments[1:])


class Maximized:
    maximized = True

    def __init__(self, objective: Objective) -> None:
        self.__wrapped__ = objective  # `inspect` looks through it, for the signature and the code
        inner = Traits.of(objective)
        self.label = "score" if inner.label == "error" else inner.label
        self.releases_gil, self.space = inner.releases_gil, inner.space
        self.optimum = None if inner.optimum is None else -inner.optimum

    @property
    def fingerprint(self) -> Any:
        return fingerprint_of(self.__wrapped__)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        result = self.__wrapped__(*arguments, **named)
        return _with_errors(result) if isinstance(result, Iterator) else with_error(result)

    def __repr__(self) -> str:
        return f"maximize({self.__wrapped__!r})"


def maximize(objective: Objective) -> Maximized:
    """Search for the highest result, such as an accuracy: `Search(space, maximize(accuracy))`.

    The objective returns or yields a score, or a dict of metrics that holds "score". Plots, tables
    and `target=` then use the score. A trial has it as `score`, and minus the score as `error`.
    """
    checks.instance("objective", objective, Callable, "a function of params")
    return Maximized(objective)


def _with_errors(steps: Iterator[Any]) -> Generator[Any, None, Any]:
    try:
        while True:
            yield with_error(next(steps))
    except StopIteration as end:
        return None if end.value is None else with_error(end.value)


def with_error(result: Any) -> dict[str, Any]:
    """A score, or metrics that hold one, with the error that a search minimises."""
    metrics = dict(result) if isinstance(result, Mapping) else {"score": result}
    try:
        return {**metrics, "error": -metrics["score"]}
    except (KeyError, TypeError):
        allowed = 'a number, or a dict with a number under "score"'
        raise TypeError(checks.refusal("A maximized objective's result", allowed, result)) from None
