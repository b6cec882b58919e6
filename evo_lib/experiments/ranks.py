"""Strategies ranked over several problems, whose errors cannot be averaged."""

import itertools
from collections.abc import Mapping

import numpy as np
import pandas as pd

from evo_lib import checks
from evo_lib.experiments.results import Comparison
from evo_lib.rounding import settled


def mean_ranks(results: Mapping[str, Comparison]) -> pd.DataFrame:
    """Each strategy's rank in each problem's comparison, and its mean over the problems.

    A rank is the place that a run can expect among one run of each strategy, and 1 is the best.
    """
    names = strategies_of(results)
    ranks = {
        problem: expected_ranks([result.final_errors[name] for name in names])
        for problem, result in results.items()
    }
    table = pd.DataFrame(ranks, pd.Index(names, name="strategy"))
    table.insert(0, "mean_rank", table.mean(axis=1))
    return table.sort_values("mean_rank", kind="stable").reset_index()


def strategies_of(results: Mapping[str, Comparison]) -> list[str]:
    checks.instance("results", results, Mapping, "a dict from problems to their comparisons")
    checks.whole("the number of problems", len(results), 1)
    names: list[str] = []
    for problem, result in results.items():
        checks.instance(f"results[{problem!r}]", result, Comparison, "what evo.compare returns")
        names = names or list(result.runs)
        if set(result.runs) != set(names):
            subject = f"The strategies of {problem!r}"
            raise ValueError(checks.refusal(subject, str(names), list(result.runs)))
    return names


def expected_ranks(errors: list[np.ndarray]) -> np.ndarray:
    """From each strategy's errors, a row for each run: 1 plus its chance to lose to each other."""
    from scipy.stats import rankdata

    ranks = np.ones((len(errors), *errors[0].shape[1:]))
    for first, second in itertools.combinations(range(len(errors)), 2):
        count = len(errors[first])
        places = rankdata(settled(np.concatenate([errors[first], errors[second]])), axis=0)
        chance_to_lose = (places[:count].mean(axis=0) - (count + 1) / 2) / len(errors[second])
        ranks[first] += chance_to_lose
        ranks[second] += 1 - chance_to_lose
    return ranks
