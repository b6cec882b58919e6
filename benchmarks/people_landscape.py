"""Record the bundled People landscape again, after a change to the trainer or the People rows.

python -m benchmarks.people_landscape
"""

import time

import evo_lib as evo
from evo_lib import cores
from evo_lib.dataset.people import draw_people
from evo_lib.experiments.people_landscape import FILE, LABELS

FRESH_ROWS, FRESH_SEED = 10_000, 2024


class PeopleMetrics:
    """The objective that the landscape records."""

    def __init__(self):
        data = evo.people()
        fresh = evo.load(data.train, data.target, test=draw_people(FRESH_ROWS, FRESH_SEED))
        self.validated = evo.NetworkObjective(data)
        self.judges = evo.ClassicObjective(data), evo.ClassicObjective(fresh)

    def __call__(self, params):
        return self.along_epochs(params, [params["epochs"]])[0]

    def along_epochs(self, params, epochs):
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


def record_people(space=evo.CLASSIC_SPACE, workers=-1):
    metrics = evo.Landscape.record(space, PeopleMetrics(), workers=workers).metrics
    named = {"cv_error": metrics.pop("error"), **metrics}
    return evo.Landscape(space, named, "cv_error", LABELS)


if __name__ == "__main__":
    record_people().save(FILE)
