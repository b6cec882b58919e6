"""The problems that the workbench offers."""

from dataclasses import dataclass
from typing import Any

import evo_lib as evo
from evo_lib.display.plots.networks import TRAINERS
from evo_lib.display.workbench.source import source
from evo_lib.evolution.space import Space, as_space
from evo_lib.running.objective import Traits

PEOPLE = "the invented People rows"
CLASSIC, OWN_SPACE = "space = evo.CLASSIC_SPACE", "space = objective.space"
SHAPES = "Spirals", "Moons", "Circles", "Checkerboard"
TOYS = "OneMax", "LeadingOnes", "Trap", "Rastrigin"
RECORDED = "People, recorded"

# A title for each, and the lines that make it. Tables are in table.py.
READY_MADE = {
    **{
        name: (
            f"Networks that predict the colour in the {name.lower()}",
            f"objective = evo.Playground({name.lower()!r})\n{OWN_SPACE}",
        )
        for name in SHAPES
    },
    RECORDED: (
        f"Recorded networks on {PEOPLE}",
        f"objective = evo.people_landscape()\n{OWN_SPACE}",
    ),
    "People, classic error": (
        f"Networks that predict sex in {PEOPLE}",
        f"objective = evo.ClassicObjective(evo.people())\n{CLASSIC}",
    ),
    **{
        name: (f"The toy problem {name}", f"objective = evo.toys.{name}()\n{OWN_SPACE}")
        for name in TOYS
    },
}


@dataclass(frozen=True, eq=False)
class Problem:
    """A space and an objective, and the Python that makes them."""

    title: str
    space: Space
    objective: Any
    code: str
    recording: "Problem | None" = None  # has the same results, and gives them at once

    @classmethod
    def from_code(cls, title: str, code: str, recording: "Problem | None" = None) -> "Problem":
        """Run the lines that the Python fold shows, so that the two cannot differ."""
        made: dict[str, Any] = {"evo": evo}
        exec(code, made)
        return cls(title, made["space"], made["objective"], code, recording)

    @classmethod
    def given(cls, space: Any, objective: Any) -> "Problem":
        text = source(space)
        if space is None:
            space, text = Traits.of(objective).space, "objective.space"
        if space is None and isinstance(objective, TRAINERS):
            space, text = evo.CLASSIC_SPACE, "evo.CLASSIC_SPACE"
        if not isinstance(space, Space):
            space, text = as_space(space), f"evo.Space({text})"
        code = f"objective = {source(objective)}\nspace = {text}"
        return cls("Your objective", space, objective, code)

    @property
    def data(self) -> Any:
        """The table, if the objective trains networks on one."""
        return self.objective.data if isinstance(self.objective, TRAINERS) else None
