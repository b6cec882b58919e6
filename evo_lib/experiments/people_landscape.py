"""The landscape of all 40,000 classic settings on the People rows, which are invented.

To remake the bundled file: python -m evo_lib.experiments.people_landscape
"""

import time
from functools import cache
from typing import Any

from evo_lib import checks, cores, files
from evo_lib.evolution.space import Params, Space
from evo_lib.experiments.classic import CLASSIC_SPACE
from evo_lib.experiments.landscape import Landscape

FILE = files.bundled("people_landscape.npz")
FRESH_ROWS, FRESH_SEED = 10_000, 2024
LABELS = {
    "cv_error": "cross-validated error",
    "classic_error": "classic error (test rows used for selection)",
    "fresh_error": "error on fresh rows",
    "cost": "CPU seconds to cross-validate",
    "weights": "number of weights",
}


def people_landscape(metric: str = "cv_error") -> Landscape:
    """Recorded results of all 40,000 classic settings on the invented People rows.

    It answers in microseconds, and knows its `optimum` and each error's `rank`. Every trial gets
    all these metrics, and `metric` chooses the one that serves as the error:

    cv_error: what `NetworkObjective(people())` gives.
    classic_error: what `ClassicObjective(people())` gives, which chooses by the test rows.
    fresh_error: the error, on 10,000 new rows, of the network trained on all 200 training rows.
    cost: the CPU seconds of the cross-validation, where it was recorded.
    weights: the size of the network.
    """
    return _bundled(checks.choice("metric", metric, LABELS))


@cache
def _bundled(metric: str) -> Landscape:
    return Landscape.load(FILE).scored_by(metric)


class PeopleMetrics:
    """The objective that the landscape records."""

    def __init__(self) -> None:
        # Imported here, because looking results up should not wait for pandas and numba.
        from evo_lib.dataset.loading import load
        from evo_lib.dataset.people import draw_people, people
        from evo_lib.training.objectives import ClassicObjective, NetworkObjective

        data = people()
        fresh = load(data.train, data.target, test=draw_people(FRESH_ROWS, FRESH_SEED))
        self.validated = NetworkObjective(data)
        self.judges = ClassicObjective(data), ClassicObjective(fresh)

    def __call__(self, params: Params) -> dict[str, Any]:
        return self.along_epochs(params, [params["epochs"]])[0]

    def along_epochs(self, params: Params, epochs: list[int]) -> list[dict[str, Any]]:
        self.validated({"epochs": 1})  # so that loading the trainer counts towards no cost
        started = time.thread_time()
        validations = cores.call_with(1, self.validated.along_epochs, params, epochs)
        seconds_per_epoch = (time.thread_time() - started) / max(epochs)
        others = [judge.along_epochs(params, epochs) for judge in self.judges]
        return [
            {
                "error": validation["error"],
                "classic_error": blend["error"],
                "fresh_error": round(1 - unseen["test_accuracy"], 10),
                "cost": float(f"{seconds_per_epoch * count:.2g}"),
                "weights": validation["weights"],
            }
            for count, validation, blend, unseen in zip(epochs, validations, *others, strict=True)
        ]


def record_people(space: Space = CLASSIC_SPACE, workers: Any = -1) -> Landscape:
    metrics = Landscape.record(space, PeopleMetrics(), workers=workers).metrics
    named = {"cv_error": metrics.pop("error"), **metrics}
    return Landscape(space, named, "cv_error", LABELS)


if __name__ == "__main__":
    record_people().save(FILE)
