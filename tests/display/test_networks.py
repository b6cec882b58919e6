"""The gallery shows what the networks that were scored really answer."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image

import evo_lib as evo
from evo_lib.display.plots.networks import SIDE, Plane, class_colours, model_behind


@pytest.fixture(scope="module")
def search():
    problem = evo.Playground("moons")
    return evo.Search(problem.space, problem, evo.Generational(6)).run(generations=3)


def new_axes():
    return Figure().add_subplot()


def test_the_pixel_under_a_row_has_the_class_that_the_model_gives_it():
    problem = evo.Playground("spirals")
    params = {"depth": 3, "activation": "tanh", "learning_rate": 0.02, "batch_size": 64}
    (model,) = problem.fold_models(params).models
    plane, rows = Plane(problem.data), problem.data.train.sample(300, random_state=0)
    down, across = (1 - plane.heights) * SIDE, plane.lefts * SIDE
    under = plane.picture(model)[down.astype(int), across.astype(int), :3]
    predicted = class_colours(model.predict_proba(rows).to_numpy().argmax(1))[:, :3]
    assert (under == predicted).all(1).mean() > 0.95
    assert (under == plane.colours[:, :3]).all(1).mean() > 0.9


def test_each_member_is_drawn_with_its_error_and_shape(search):
    ax = evo.plots.networks(search, 1, ax=new_axes())
    members, texts = search.populations[1], [text.get_text() for text in ax.texts]
    assert [float(text) for text in texts[::2]] == pytest.approx([t.error for t in members], 0.01)
    assert texts[1::2] == [f"{t.params['depth']}×{t.params['width']}" for t in members]
    last = Plane(search.objective.data).picture(model_behind(search.objective, members[-1]))
    np.testing.assert_allclose(ax.images[-1].get_array(), last, atol=1e-6)


@pytest.mark.parametrize("target", ["number", "kind"])
@pytest.mark.parametrize("x", ["day", "kind", "blanks", "few", "flag", None])
def test_any_two_columns_of_a_table(x, target):
    rng, rows = np.random.default_rng(0), np.arange(80)
    table = pd.DataFrame(
        {
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, 80), "D"),
            "kind": rng.choice(["$a", "<b>", "c"], 80),
            "blanks": np.where(rows % 7, rng.normal(size=80), np.nan),
            "few": np.where(rows % 9, rows % 4, np.nan),
            "flag": rng.random(80) < 0.5,
            "number": rng.normal(size=80),
        }
    )
    data = evo.load(table, target)
    plane = Plane(data, None if x == target else x)
    picture = plane.picture(evo.NetworkObjective(data, folds=1).fit({"epochs": 2}))
    assert plane.x != plane.y and np.isfinite(plane.lefts).mean() > 0.8
    assert np.isfinite(picture).all() and np.ptp(picture, axis=1).max() > 0


def test_earlier_rounds_of_population_based_training_are_trained_again(search):
    def trained(rounds):
        again = evo.Search(search.space, search.objective, evo.PopulationBased(3))
        return again.run(generations=rounds)

    early, late = (evo.plots.networks(trained(n), 1, ax=new_axes()).images for n in (1, 4))
    for one, other in zip(early, late, strict=True):
        assert one.get_array().any() and (one.get_array() == other.get_array()).all()


def test_an_animation_has_a_frame_for_each_generation(search, tmp_path):
    path = evo.animate(search, seconds=2).save(tmp_path / "search.gif")
    with Image.open(path) as film:
        assert film.n_frames == 4 and film.info["duration"] == 500


@pytest.mark.parametrize("genes", [2, 8])
def test_other_objectives_are_animated_too(genes):
    toy = evo.toys.OneMax(genes)
    search = evo.Search(toy.space, toy, evo.SteadyState(2)).run(generations=2)
    assert evo.animate(search, frames=2).gif.startswith(b"GIF")


def test_bad_arguments_are_named(search, tmp_path):
    toy = evo.Search({"x": [1, 2]}, len).run(2)
    for name, call in {
        "NetworkObjective": lambda: evo.plots.networks(toy),
        "generation must": lambda: evo.plots.networks(search, 9),
        "x must": lambda: evo.plots.networks(search, x="z"),
        "frames must": lambda: evo.animate(search, frames=0),
        "nothing to animate": lambda: evo.animate(evo.Search({"x": [1]}, len)),
        ".gif": lambda: evo.animate(toy, frames=2).save(tmp_path / "a.mp4"),
    }.items():
        with pytest.raises((TypeError, ValueError), match=name):
            call()
