"""The landscape of all 40,000 classic settings on the People rows, which are invented.

To remake the bundled file: python -m benchmarks.people_landscape
"""

from functools import cache

from evo_lib import checks, files
from evo_lib.experiments.landscape import Landscape

FILE = files.bundled("people_landscape.npz")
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
