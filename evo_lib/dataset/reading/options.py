"""The reader's guesses, each of which the user can make instead."""

import re
from dataclasses import dataclass
from typing import Any

from evo_lib import checks


class OptionError(ValueError):
    """A `problem` with a table that the keyword `option` can mend."""

    def __init__(self, problem: str, option: str, advice: str) -> None:
        super().__init__(problem, option, advice)
        self.problem, self.option, self.advice = problem, option, advice

    def __str__(self) -> str:
        return f"{self.problem} {self.advice}"


def listed(name: str, value: Any) -> tuple[Any, ...]:
    """One name or number, or several, as a tuple."""
    values = tuple(value) if hasattr(value, "__iter__") and not isinstance(value, str) else (value,)
    if not all(isinstance(item, str | float) or hasattr(item, "__index__") for item in values):
        raise TypeError(checks.refusal(name, "a text, a number or a list of them", value))
    return values


@dataclass(frozen=True)
class Options:
    """`read_table` says what each means. None leaves the choice to the reader."""

    separator: str | None = None
    header: bool | None = None
    skip: int = 0
    sheet: str | int | None = None
    encoding: str | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    missing: Any = None
    text: Any = ()
    match_case: bool = False

    def __post_init__(self) -> None:
        checks.whole("skip", self.skip, 0, 10**9)
        checks.flag("match_case", self.match_case)
        checks.instance("header", self.header, bool | None, "True or False")
        checks.instance("dayfirst", self.dayfirst, bool | None, "True or False")
        checks.choice("decimal", self.decimal, (".", ",", None))
        checks.instance("sheet", self.sheet, str | int | None, "a sheet's name or position")
        object.__setattr__(self, "text", listed("text", self.text))
        if self.missing is not None:
            object.__setattr__(self, "missing", tuple(map(str, listed("missing", self.missing))))
        checks.instance("separator", self.separator, str | None, "one character")
        if self.separator is not None and not re.fullmatch(r'  |[^"\r\n\0]', self.separator):
            allowed = "one character, such as ';', '\\t' or ' ' for any run of spaces"
            raise ValueError(checks.refusal("separator", allowed, self.separator))
        try:
            "a".encode("utf-8" if self.encoding is None else self.encoding)
        except (LookupError, TypeError, ValueError):
            allowed = "the name of a text encoding, such as 'utf-8' or 'cp1251'"
            raise ValueError(checks.refusal("encoding", allowed, self.encoding)) from None
