"""A second look at the finalists, because under noise the lowest error is partly luck."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from evo_lib.evolution.trial import Trial
from evo_lib.running.broods import seed_from
from evo_lib.running.evaluation import Evaluation
from evo_lib.running.history import History
from evo_lib.running.objective import Objective, Traits

if TYPE_CHECKING:
    import pandas as pd


class Retest:
    """Evaluates a trial again with other luck: another `trial.seed`, or `objective.reseeded`."""

    def __init__(self, objective: Objective) -> None:
        self.objective, traits = objective, Traits.of(objective)
        self.reseeded, self.releases_gil = traits.reseeded, traits.releases_gil

    def __call__(self, job: tuple[Trial, int]) -> float:
        trial, repeat = job
        objective = self.reseeded(repeat + 1) if self.reseeded else self.objective
        return Evaluation(objective).again(trial, seed_from(trial.seed, repeat))


def table(search: History, finalists: Sequence[Trial]) -> "pd.DataFrame":
    """The finalists, best mean first."""
    import pandas as pd

    shown, result = search.traits.shown, search.traits.result
    retests = {one.number: pd.Series(search.retests[one.number], dtype=float) for one in finalists}
    rows = []
    for trial in sorted(finalists, key=lambda trial: (retests[trial.number].mean(), trial.number)):
        errors = retests[trial.number]
        rows.append(
            {
                "number": trial.number,
                "params": trial.params,
                f"first_{result}": shown(trial.error),
                f"mean_{result}": shown(errors.mean()),
                "standard_error": errors.sem() if errors.max() < math.inf else math.nan,
                "repeats": len(errors),
            }
        )
    return pd.DataFrame(rows)
