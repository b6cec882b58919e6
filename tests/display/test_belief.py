import math

import pytest
from matplotlib.figure import Figure

import evo_lib as evo

SPACE = evo.Space({"x": evo.Range(0, 10), "$y$": evo.When(range(4), kind="a"), "kind": ["a", "b"]})


def draw(search, *generation):
    ax = evo.plots.belief(search, *generation, ax=Figure().subplots())
    ax.figure.draw_without_rendering()
    return ax


def lines(ax, label):
    return [line for line in ax.lines if line.get_label() == label]


def test_it_marks_the_trial_that_comes_next_and_expects_the_true_minimum():
    search = evo.Search({"x": evo.Range(0, 10)}, lambda params: abs(params["x"] - 3)).run(14)
    ax = draw(search, 7)
    left, right = ax.get_xticks()[[0, -1]]
    [marker], [expected] = lines(ax, "next trial"), lines(ax, "expected")
    places = marker.get_xdata()[0], expected.get_xdata()[expected.get_ydata().argmin()]
    marked, lowest = (10 * (place - left) / (right - left) for place in places)
    assert marked == pytest.approx(search.brood(8)[0].params["x"])
    assert lowest == pytest.approx(3, abs=0.3)


def test_it_shows_scores_and_leaves_out_absent_genes():
    score = evo.maximize(lambda params: 50 - params["x"] - 20 * (params["kind"] == "a"))
    search = evo.Search(SPACE, score).run(9)
    for generation in range(4):
        names = [name.get_text() for name in draw(search, generation).get_xticklabels(minor=True)]
        assert [name.replace("\\", "") for name in names] == [
            *search.brood(generation + 1)[0].params
        ]
    lowest_tick = draw(search).get_yticklabels()[0].get_text()
    assert float(lowest_tick) == pytest.approx(search.best.score, abs=0.1)


@pytest.mark.parametrize("budget", [2, 25])
def test_it_draws_any_search_and_changes_none(kind, budget):
    def objective(params):
        return math.nan if params["x"] > 5 else 0

    search = evo.Search(SPACE, objective, kind()).run(budget)
    assert bool(lines(draw(search), "expected")) == (budget == 25)
    assert search.run(30).history == evo.Search(SPACE, objective, kind()).run(30).history
