"""A second look at the finalists, because under noise the lowest error is partly luck."""

import math
from concurrent.futures import Executor
from typing import TYPE_CHECKING

from evo_lib import checks
from evo_lib.progress import progress_bar
from evo_lib.running.workers import Evaluation, Workers

if TYPE_CHECKING:
    import pandas as pd

    from evo_lib.running.search import Search


def retest(
    self: "Search",
    finalists: int = 5,
    repeats: int = 5,
    *,
    workers: int | Executor = 1,
    progress: bool = True,
) -> "pd.DataFrame":
    """Evaluate the best trials of a noisy objective again, and return them by their mean error.

    The errors that made them finalists are left out of the means. `best` is then the finalist
    with the lowest mean, until a later trial beats the history's record. The history is unchanged.
    `repeats` is a total for each finalist, so calling again evaluates nothing twice.
    """
    import pandas as pd

    checks.whole("finalists", finalists, 1)
    checks.whole("repeats", repeats, 1, 100_000)
    if self.lowest_error == math.inf:
        raise ValueError(f"There are no finalists to retest. {self.status}")
    chosen = self.finalists(finalists)
    owed = [
        (trial, repeat)
        for repeat in range(repeats)
        for trial in chosen
        if repeat not in self.retests.get(trial.number, {})
    ]
    with (
        self._writing(),
        Workers(Evaluation(self.objective), workers) as pool,
        progress_bar(len(owed), "retest", progress) as report,
    ):
        results = pool.map(owed, lambda job: job[0].params)
        for done, ((trial, repeat), (metrics, _)) in enumerate(results, 1):
            error = math.inf if math.isnan(metrics["error"]) else metrics["error"]
            with self._writing():
                if self._journal:
                    self._journal.add_retest(trial.number, repeat, error)
                self.retests.setdefault(trial.number, {})[repeat] = error
            report(done)
    rows = []
    for trial in chosen:
        errors = pd.Series(self.retests[trial.number], dtype=float)
        spread = errors.sem() if errors.max() < math.inf else math.nan
        rows.append((trial.number, trial.params, trial.error, errors.mean(), spread, len(errors)))
    columns = ["number", "params", "first_error", "mean_error", "standard_error", "repeats"]
    return pd.DataFrame(rows, columns=columns).sort_values(
        ["mean_error", "number"], ignore_index=True
    )
