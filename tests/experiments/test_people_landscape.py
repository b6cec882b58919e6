"""If the comparisons with live training fail, the trainer or the People rows have changed.

Remake the file: python -m benchmarks.people_landscape
"""

import numpy as np
import pytest

import evo_lib as evo
from benchmarks.people_landscape import FRESH_ROWS, FRESH_SEED, record_people
from evo_lib.dataset.people import NOISE, draw_people
from evo_lib.experiments.people_landscape import FILE

ERRORS = ["cv_error", "classic_error", "fresh_error"]


def sample(space, count):
    rng = np.random.default_rng(0)
    return [space.decode(space.sample(rng)) for _ in range(count)]


@pytest.fixture(scope="module")
def live():
    """The errors through the public objectives, with none of the recording's shortcuts."""
    data, fresh = evo.people(), draw_people(FRESH_ROWS, FRESH_SEED)
    validated, classic = evo.NetworkObjective(data), evo.ClassicObjective(data)

    def errors(params):
        wrong = validated.fit(params).predict(fresh) != fresh[data.target]
        return [validated(params)["error"], classic(params)["error"], np.mean(wrong)]

    return lambda settings: np.array([errors(params) for params in settings])


def recorded(settings, landscape):
    return np.array([[landscape(params)[name] for name in ERRORS] for params in settings])


def test_it_is_small_complete_and_labelled():
    landscape = evo.people_landscape()
    assert FILE.stat().st_size < 1_000_000
    assert landscape.space == evo.CLASSIC_SPACE
    assert landscape.label == "recorded cross-validated error"
    assert "used for selection" in evo.people_landscape("classic_error").label
    assert evo.people_landscape("fresh_error").optimum >= NOISE - 0.005
    frame = landscape.to_frame()
    width = frame.index.get_level_values("width")
    assert (frame.weights == (8 + 1) * width + (width + 1) * width + width + 1).all()
    assert frame.cost.groupby("epochs").mean().is_monotonic_increasing
    with pytest.raises(ValueError, match="Did you mean 'fresh_error'"):
        evo.people_landscape("fresh_eror")


def test_recording_gives_exactly_what_live_training_gives(live):
    space = evo.CLASSIC_SPACE.narrow(
        width=[6], activation=["relu"], batch_size=[20], learning_rate=[0.12], epochs=[50, 200]
    )
    settings = [space.decode(genome) for genome in space.genomes()]
    landscape = record_people(space, workers=1)
    np.testing.assert_allclose(recorded(settings, landscape), live(settings), atol=1e-9)


def test_gentle_settings_match_live_training_closely(live):
    gentle = {"learning_rate": [0.001, 0.005], "epochs": [50, 100], "batch_size": [10, 16, 20]}
    settings = sample(evo.CLASSIC_SPACE.narrow(**gentle), 24)
    gaps = abs(recorded(settings, evo.people_landscape()) - live(settings))
    assert (gaps.mean(0) < 0.001).all()
    assert gaps.max() < 0.02  # another processor's rounding may tip a row or two


def test_all_settings_match_live_training_in_distribution(live):
    """At high rates rounding grows into other networks, but into neither better nor worse ones."""
    settings = sample(evo.CLASSIC_SPACE, 40)
    then, now = recorded(settings, evo.people_landscape()), live(settings)
    assert (abs(then.mean(0) - now.mean(0)) < 0.02).all()
    assert (np.median(abs(then - now), axis=0) < 0.02).all()
