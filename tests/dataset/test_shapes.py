import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

import evo_lib as evo

NAMES = ["spirals", "moons", "circles", "checkerboard"]


@pytest.mark.parametrize("name", NAMES)
def test_a_shape_can_be_learnt_but_not_by_a_straight_line(name):
    data = getattr(evo, name)()
    assert data.features == ["x", "y"]
    assert data.classes == ("blue", "orange")
    assert not data.notes

    def accuracy(model):
        model.fit(data.train[data.features], data.train["colour"])
        return model.score(data.test[data.features], data.test["colour"])

    assert accuracy(KNeighborsClassifier(3)) > 0.9 > accuracy(LogisticRegression())


def test_the_arguments_change_the_points_and_bad_ones_are_named():
    assert evo.moons().train.equals(evo.moons().train)
    assert len(evo.moons(rows=50).train) == 40
    drawn = [evo.moons(), evo.moons(seed=1), evo.moons(noise=0)]
    assert len({data.fingerprint for data in drawn}) == 3
    for name in ("rows", "noise", "seed"):
        with pytest.raises(ValueError, match=f"{name} must be"):
            evo.Playground("moons", **{name: -1})
    with pytest.raises(ValueError, match="Did you mean 'spirals'"):
        evo.Playground("spiral")


@pytest.mark.parametrize("name", NAMES)
def test_good_settings_are_rare_and_evolution_finds_them(name):
    problem = evo.Playground(name)

    def errors(strategy, seed):
        search = evo.Search(problem.space, problem, strategy, seed).run(100, progress=False)
        return np.array([trial.error for trial in search.history])

    best = min(errors(evo.Generational(), seed).min() for seed in range(3))
    assert best < 0.1
    assert np.mean(errors(evo.RandomSearch(), 0) < best + 0.03) < 0.1
