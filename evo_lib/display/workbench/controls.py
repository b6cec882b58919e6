"""Controls as plain data. The browser draws them, and sends back the one that was changed."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from evo_lib.display import style

Change = Callable[[Any], object]


@dataclass(frozen=True)
class Control:
    place: str  # where in the panel it goes
    label: str
    kind: str  # a function in controls.js; without one, the browser has its own way to send it
    change: Change
    value: Any = None
    options: tuple[str, ...] = ()
    tip: str = ""
    disabled: bool = False

    @property
    def name(self) -> str:
        return f"{self.place}/{self.label}" if self.place else self.label

    def describe(self) -> dict[str, Any]:
        """All that the browser needs to draw it."""
        description = vars(self) | {"name": self.name}
        del description["change"]
        return description


def button(place: str, label: str, action: Callable[[], object], **more: Any) -> Control:
    return Control(place, label, "button", lambda _: action(), **more)


def choice(
    place: str,
    label: str,
    options: Mapping[str, Any] | Iterable[Any],
    chosen: Any,
    change: Change,
    kind: str = "choice",
    tip: str = "",
) -> Control:
    """One of several values. A dict gives each its label."""
    values = list(options.values() if isinstance(options, Mapping) else options)
    labels = tuple(style.short(option, 60) for option in options)
    position = values.index(chosen) if chosen in values else 0
    return Control(place, label, kind, lambda at: change(values[at]), position, labels, tip)


def number(
    place: str, label: str, value: float, change: Change, stops: Iterable[float] = (), tip: str = ""
) -> Control:
    """A box for a number of the same type as `value`. With `stops` it has a slider too."""

    def read(text: str) -> None:
        try:
            typed = int(text) if isinstance(value, int) else float(text.replace(",", "."))
        except ValueError:
            kind = "a whole number" if isinstance(value, int) else "a number"
            raise ValueError(f"{label} must be {kind}, not {text!r}.") from None
        change(typed)

    shown = str(value) if isinstance(value, int) else f"{value:.6g}"
    options = tuple(map(str, stops))
    return Control(place, label, "slider" if options else "text", read, shown, options, tip)
