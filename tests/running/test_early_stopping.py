import math

import numpy as np
import pytest

import evo_lib as evo
from evo_lib.running.early_stopping import Rule

EPOCHS = np.arange(1, 41)
RULE = Rule(tuple(0.2 + 0.5 / EPOCHS), 0.2 + 0.5 / 40, 40)


def first_stop(curve, rule=RULE):
    """The epoch at which the rule stops the curve, and its forecast."""
    for epoch in range(1, len(curve) + 1):
        if (forecast := rule(list(curve[:epoch]))) is not None:
            return epoch, forecast
    return None


def test_a_hopeless_trial_stops_after_the_grace_with_a_forecast_of_its_end():
    curve = 0.6 + 0.5 / EPOCHS
    assert first_stop(curve) == (6, pytest.approx(curve[-1]))


def test_a_long_curve_is_looked_at_after_each_hundredth_of_a_training():
    best = 0.2 + 0.5 / np.arange(1, 2011)
    assert first_stop(best + 0.4, Rule(tuple(best), best[-1], 2010)) == (
        315,
        pytest.approx(best[-1] + 0.4),
    )


def test_a_slow_starter_that_will_win_goes_on():
    assert first_stop(1 - 0.85 * np.log(EPOCHS) / np.log(40)) is None


def test_a_trial_goes_on_while_it_is_level_with_the_best():
    epoch, _ = first_stop(np.full(40, 0.249))
    assert RULE.best[epoch - 1] < 0.249 < RULE.best[epoch - 2]


def test_one_bad_epoch_stops_nothing():
    curve = 0.19 + 0.5 / EPOCHS
    curve[[9, 20]] = 5, math.nan
    assert first_stop(curve) is None


def test_a_diverged_trial_stops_and_fails():
    epoch, forecast = first_stop(np.full(40, math.nan))
    assert epoch == 6
    assert math.isnan(forecast)


def test_a_trial_may_outlast_a_best_trial_that_was_short():
    assert first_stop(0.1 + 2 / EPOCHS, Rule((0.5, 0.3), 0.3, 40)) is None


def learner(params):
    for epoch in EPOCHS:
        yield params["x"] + 1 / epoch


def test_there_is_no_rule_until_a_trial_has_succeeded():
    def diverging(params):
        return iter([1, *[math.nan] * 39])

    search = evo.Search({"x": range(9)}, diverging, evo.HillClimb(), stop_early=True).run(5)
    assert [len(trial.curve) for trial in search.history] == [40] * 5


def test_a_stopped_trial_ranks_below_the_best_if_results_are_on_another_scale_than_curves():
    def objective(params):
        yield from learner(params)
        return 100 + params["x"]

    search = evo.Search({"x": evo.Range(0, 1)}, objective, evo.RandomSearch(), stop_early=True)
    stopped = [trial.error for trial in search.run(30).history if trial.stopped]
    assert min(stopped) > search.best.error


def test_it_saves_epochs_and_stops_no_trial_that_would_have_been_a_record():
    search = evo.Search({"x": evo.Range(0, 1)}, learner, evo.RandomSearch(), stop_early=True).run(
        60
    )
    assert sum(len(trial.curve) for trial in search.history) < 0.5 * 60 * 40
    assert search.best.params["x"] == min(trial.params["x"] for trial in search.history)
