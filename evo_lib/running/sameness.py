"""Is it still the same objective? Results of other code or data must never be mixed in.

An objective with a `fingerprint` answers for itself. For any other, we compare a hash of its own
code, and evaluate one recorded trial again. That sees a change in anything that the trial uses:
data, files, variables and other functions.
"""

import math
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from evo_lib.evolution.trial import Trial
from evo_lib.rounding import SINGLE_PRECISION
from evo_lib.running.digests import PYTHON, digest, own_code
from evo_lib.running.evaluation import Context, Evaluation, Job
from evo_lib.running.objective import Objective, fingerprint_of

ANYWAY = "If you know that the objective is the same, pass check_objective=False."


def identify(objective: Objective | None) -> dict[str, str]:
    """Short texts that change when the objective's fingerprint does, or else its own code."""
    if objective is None:
        return {}
    fingerprint = fingerprint_of(objective)
    if isinstance(fingerprint, Mapping):
        return {f"objective: {name}": digest(part) for name, part in fingerprint.items()}
    if fingerprint is not None:
        return {"objective": digest(fingerprint)}
    return identify_code("objective", objective)


def identify_code(name: str, *functions: Any) -> dict[str, str]:
    """Each version of Python has its own bytecode, so its hash gets its own key."""
    return {f"the code of {name} ({PYTHON})": digest([own_code(one) for one in functions])}


def differences(was: Mapping[str, Any], now: Mapping[str, Any]) -> str:
    """In words, the first few things that both identities name and that differ."""
    names = [name for name in was if name in now and was[name] != now[name]]
    return "; ".join(f"{name} was {was[name]} and is now {now[name]}" for name in names[:4])


def refuse_other(
    objective: Objective | None,
    identity: Mapping[str, str],
    trials: Sequence[Trial],
    source: str = "The record",
    way_on: str = "",
    evaluation: Evaluation | None = None,
) -> None:
    """Raise ValueError unless `objective` is the one that had that identity and gave the trials.

    `source` names the record in the message, and `way_on` says what the user can do.
    """
    if objective is None:
        return
    present = identify(objective)
    changed = differences(identity, present)
    vouched_for = fingerprint_of(objective) is not None and present.keys() == identity.keys()
    if not changed and not vouched_for and (trial := _most_telling(trials)):
        evaluation = evaluation or Evaluation(objective)
        recorded, again = trial.error, _evaluate_again(evaluation, trial)
        if not _alike(recorded, again):
            once_more = _evaluate_again(evaluation, trial)
            if not _alike(again, once_more):
                raise ValueError(
                    f"{source} cannot be checked, because the objective is too noisy to tell "
                    f"whether it has changed. For {trial.params} the error was {recorded:.8g}, and "
                    f"is now {again:.8g} and then {once_more:.8g}. Seed your training. {ANYWAY}"
                )
            changed = f"for {trial.params} the error was {recorded:.8g} and is now {again:.8g}"
    if changed:
        raise ValueError(
            f"{source} holds the results of another objective: {changed}. {way_on} {ANYWAY}"
        )


def _most_telling(trials: Sequence[Trial]) -> Trial | None:
    """The best trial that can be run again. An error of 0 says little: it survives any scaling."""
    usable = [trial for trial in trials if not (trial.failed or trial.stopped)]
    return min(usable, key=lambda trial: (trial.error == 0, trial.error), default=None)


def _evaluate_again(evaluation: Evaluation, trial: Trial) -> float:
    """The whole trial runs: the start of a learning curve would not show that it got longer."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        context = Context(trial.number, trial.generation, trial.seed, Path(folder))
        try:
            return float(evaluation(Job(trial.params, context)).metrics["error"])
        except Exception as error:
            error.add_note(f"That was a recorded trial, run again to check the objective. {ANYWAY}")
            raise


def _alike(one: float, other: float) -> bool:
    both_failed = math.isnan(one) and math.isnan(other)
    return both_failed or math.isclose(one, other, rel_tol=SINGLE_PRECISION)
