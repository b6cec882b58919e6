"""Is it still the same objective? Results of other code or data must never be mixed in.

An objective with a `fingerprint` answers for itself. For any other, we evaluate one recorded trial
again, which sees a change in anything that the trial uses: data, files, variables and functions.
For edits that affect only other settings, we compare hashes of its code and that of its helpers.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from evo_lib.evolution.trial import Trial
from evo_lib.rounding import SINGLE_PRECISION
from evo_lib.running.digests import PYTHON, digest, helpers, own_code
from evo_lib.running.evaluation import Evaluation
from evo_lib.running.objective import Objective, Traits, fingerprint_of

HELPER = "the code of its helper"
ANYWAY = "If you know that the objective is the same, pass check_objective=False."


def identify(objective: Objective | None) -> dict[str, str]:
    """Short texts that change when the objective's fingerprint does, or else its code."""
    if objective is None:
        return {}
    fingerprint = fingerprint_of(objective)
    if isinstance(fingerprint, Mapping):
        return {f"objective: {name}": digest(part) for name, part in fingerprint.items()}
    if fingerprint is not None:
        return {"objective": digest(fingerprint)}
    identity = identify_code("objective", objective)
    for name, code in helpers(objective).items():
        identity[f"{HELPER} {name} ({PYTHON})"] = digest(code)
    return identity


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
    # Of an edit to a helper, the trial's two errors tell the user more than two hashes would.
    changed = differences(identity, {name: present[name] for name in present if HELPER not in name})
    vouched_for = fingerprint_of(objective) is not None and present.keys() == identity.keys()
    if not changed and not vouched_for and (trial := _most_telling(trials)):
        evaluation = evaluation or Evaluation(objective)
        traits, again = Traits.of(objective), _evaluate_again(evaluation, trial)
        if not _alike(trial.error, again):
            changed = (
                f"for {trial.params} the {traits.result} was {traits.shown(trial.error):.8g} and "
                f"is now {traits.shown(again):.8g}"
            )
            if not _alike(again, once_more := _evaluate_again(evaluation, trial)):
                raise ValueError(
                    f"{source} cannot be checked, because the objective is too noisy to tell "
                    f"whether it has changed: {changed}, and then {traits.shown(once_more):.8g}. "
                    f"Seed your training. {ANYWAY}"
                )
    if changed := changed or differences(identity, present):
        ways_on = way_on if vouched_for else f"{way_on} {ANYWAY}"
        raise ValueError(f"{source} holds the results of another objective: {changed}. {ways_on}")


def _most_telling(trials: Sequence[Trial]) -> Trial | None:
    """The best trial that can be run again. An error of 0 says little: it survives any scaling."""
    usable = [trial for trial in trials if not (trial.failed or trial.stopped)]
    return min(usable, key=lambda trial: (trial.error == 0, trial.error), default=None)


def _evaluate_again(evaluation: Evaluation, trial: Trial) -> float:
    """The whole trial runs: the start of a learning curve would not show that it got longer."""
    try:
        return evaluation.again(trial, trial.seed)
    except Exception as error:
        error.add_note(f"That was a recorded trial, run again to check the objective. {ANYWAY}")
        raise


def _alike(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=SINGLE_PRECISION)
