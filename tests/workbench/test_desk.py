"""Controls, views and the Python that is shown, without a browser."""

import itertools
import json
import math
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from PIL import Image
from scipy import stats

import evo_lib as evo
from evo_lib.display.workbench import contest, stage
from evo_lib.display.workbench.desk import PROBLEMS, STRATEGIES
from evo_lib.text import format_number
from tests.workbench.conftest import SPACE, Gate, bowl

HOSTILE = ["<script>alert(1)</script>", "$x^$", "=1+1"]
HTML_PARTS = "status", "error", "card", "page", "verdict", "python", "saved", "reading"
WIDE = evo.Space(
    rate=evo.Range(1e-4, 1, log=True),
    width=evo.Range(1, 500, whole=True),
    noise=stats.uniform(0, 1),
    optimizer=["sgd", "adam"],
    momentum=evo.When(evo.Range(0, 0.99), optimizer="sgd"),
).where(lambda params: params["width"] % 2 == 0)


def test_the_default_is_the_classic_search_with_honest_scores(start):
    user = start("People", generations=3)
    search, data = user.settle(), evo.people()
    objective = evo.NetworkObjective(data)
    expected = evo.Search(evo.CLASSIC_SPACE, objective, evo.SteadyState(), 1).run(13)
    assert search.history == expected.history
    winners = evo.Model.average(objective.fold_models(expected.best.params).models)
    accuracy = winners.scores(data.test).loc["accuracy"]
    chose, tested = user.sees("card").split("On 40 unseen test rows")
    assert f"<big>{format_number(expected.best.error)}</big>" in chose
    assert f"{format_number(accuracy.score)}</b><td>{format_number(accuracy.low)} to" in tested
    assert "invented" in user.sees("status")
    user.set("Problem", "People, classic error")
    assert "test rows used for selection</h4>" in user.sees("card")


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_every_strategy_works_at_the_ends_of_its_sliders_and_in_its_own_plot(start, strategy):
    user = start("Moons", generations=1)
    assert user.do("Strategy", strategy)
    user.set("Generations", 2)
    user.set("View", "Plots")
    user.set("View", "Population")
    assert len(user.part("gallery")["members"]) == user.wait().strategy.population_size
    assert user.reproduces()
    for label, value in itertools.product(
        user.labels & {"Mutation rate", "Population size"}, [0, -1]
    ):
        typed = user[label].options[value]
        if user.do(label, typed):
            assert getattr(user.settle().strategy, label.lower().replace(" ", "_")) == float(typed)
        else:
            assert "population_size must be" in user.sees("error")


def test_a_strategy_that_does_not_suit_the_problem_is_refused_and_another_goes_on(start):
    user = start("Moons", strategy=evo.PopulationBased(2), generations=1)
    assert not user.do("Problem", "OneMax") and "PopulationBased needs" in user.sees("error")
    assert len(user.set("Strategy", "SteadyState").history) == 60
    assert not user.do("Strategy", "PopulationBased")
    assert user["Strategy"].options[user["Strategy"].value] == "SteadyState"


def test_only_controls_that_apply_are_shown(start):
    user = start()
    ours = {"Population size", "Mutation rate", "Selection", "Crossover", "Mutation", "Repeats"}
    user.set("Strategy", "Generational")
    assert user.labels >= ours | {"Survival", "Elites"}
    user.set("Survival", "plus")
    assert "Elites" not in user.labels
    assert user.set("Strategy", "HillClimb").strategy == evo.HillClimb()
    assert user.labels & ours == {"Mutation rate", "Mutation", "Repeats"}
    user.set("Strategy", "RandomSearch")
    assert user.labels & ours == {"Population size"}


@pytest.mark.parametrize(("typed", "used"), [("0,3", 0.3), ("0.004", 0.004), (" 1 ", 1)])
def test_the_rate_that_is_shown_is_used(start, typed, used):
    user = start(generations=1)
    assert user.set("Mutation rate", typed).strategy.mutation_rate == used
    assert float(user["Mutation rate"].value) == used


@pytest.mark.parametrize(
    ("label", "typed"),
    [("Mutation rate", "much"), ("Mutation rate", "2"), ("Seed", "-1"), ("Generations", "1e9")],
)
def test_a_bad_number_is_refused_and_the_search_is_kept(start, label, typed):
    user = start(generations=1)
    search, before = user.settle(), user[label].value
    assert not user.do(label, typed)
    assert label.split()[0].lower() in user.sees("error").lower()
    assert user.wait() is search and user[label].value == before


def test_the_status_tells_what_children_really_got(start):
    user = start("OneMax", strategy=evo.Generational(mutation_rate=0), generations=200)
    user.settle()
    status = user.sees("status")
    assert "converged" in status and "changed 0% of" in status and "Repeats kept" in status
    user.do("Generations", 30)
    search = user.set("Repeats", "refuse")
    fill_ins = sum(trial.origin == "fill-in" for trial in search.history)
    assert f"Random fill-ins: {fill_ins}." in user.sees("status")


def test_all_views_follow_the_scrubber(start):
    user = start(strategy=evo.Generational(8), generations=6)
    search = user.settle()
    user.set("Generation", 2)
    gallery = user.part("gallery")
    assert [one["number"] for one in gallery["members"]] == [
        t.number for t in search.populations[2]
    ]
    assert len(gallery["leavers"]) == 8 and user.part("overview")["cursor"] == 2
    for shown, member in zip(gallery["members"], search.populations[2], strict=True):
        assert shown["parents"] == (list(member.parents) if member.generation == 2 else [])
    user.set("View", "Microscope")
    assert "Generation 2." in user.sees("page")
    user.set("View", "Plots")
    assert "(search.until(2)" in user.desk.code()
    user.set("Seed", 2)
    assert user["Generation"].value == [6, 6]


def test_a_chosen_member_shows_its_training_and_validation_curves(start):
    user = start("Moons", generations=2)
    member = user.settle().population[3]
    user.set("member", member.number)
    training, validation = user.part("learning")["series"]
    assert (training["label"], validation["label"]) == ("training", "validation")
    assert validation["points"][-1] == [member.params["epochs"], member.error]
    assert f"Chosen: trial {member.number}" in user.sees("card")
    user.set("member", member.number)
    assert "Winner" in user.sees("card")


def test_the_gallery_trains_nothing_again_and_turns_to_other_columns(start, monkeypatch):
    user = start("People", generations=1)
    user.settle()
    before = user.part("gallery")
    monkeypatch.setattr(evo.NetworkObjective, "fold_models", None)
    user.set("Up", user["Up"].options[1])
    assert user.part("gallery")["pictures"] != before["pictures"]
    assert f"{user['Up'].options[1]} up" in user.part("gallery")["caption"]


def test_many_seeds_equal_compare_and_a_cell_moves_the_sliders(start, monkeypatch, tmp_path):
    monkeypatch.setattr(contest, "MAP_SEEDS", 3)
    user = start("People", generations=1)
    user.do("View", "Many seeds")
    user.do("Seeds", "10")
    user.set("Trials", "30")
    expected = user.run_shown_python()["result"]
    assert user.sees("verdict") == expected.verdict
    median = user.part("chart")["series"][-1]
    assert median["points"][-1][1] == np.median(expected.finals["SteadyState"])
    cell, recorded = user.part("map")["cells"][2], evo.people_landscape()
    strategy = evo.SteadyState(cell["size"], cell["rate"])
    alone = evo.compare(recorded.space, recorded, [strategy], 3, 30, progress=False)
    assert cell["error"] == format_number(np.median(alone.finals["SteadyState"]))
    user.desk.views.contest.draw(figure := Figure())
    drawn = [text.get_text() for text in figure.axes[1].texts]
    assert drawn == [cell["error"] for cell in user.part("map")["cells"]]
    user.set("File name", tmp_path / "seeds")
    user.set("Save figure")
    assert (tmp_path / "seeds.png").exists()
    assert user.set("cell", [cell["size"], cell["rate"]]).strategy == strategy
    assert user.part("map")["at"] == [2, 0]


@pytest.mark.parametrize(
    ("space", "objective", "said"),
    [
        (SPACE, lambda params: math.nan, "Failed trials"),
        ({"x": [1]}, lambda params: 1, "used up"),
        (dict.fromkeys(HOSTILE, HOSTILE), lambda params: len(params["$x^$"]), "Finished"),
        (WIDE, evo.maximize(lambda params: params["rate"] + params.get("momentum", 0)), "Finished"),
    ],
)
def test_every_view_copes_with_an_odd_search(start, space, objective, said, monkeypatch):
    monkeypatch.setattr(contest, "MAP_SEEDS", 1)
    user = start(objective, space, generations=3)
    user.desk.views.seeds, user.desk.views.budget = 2, 12
    user.settle()
    assert said in user.sees("status")
    for view in user["View"].options:
        user.set("View", view)
        json.dumps(user.desk.frame(), allow_nan=False)
        assert "<script>" not in "".join(map(user.part, HTML_PARTS))


def test_a_maximized_objective_shows_its_score(start):
    user = start(evo.maximize(lambda params: params["x"] + 0.5), generations=5)
    best = user.settle().best
    assert f"<big>{format_number(best.score)}</big>" in user.sees("card")
    assert user.part("gallery")["members"][0]["error"] == format_number(best.score)
    assert user.part("overview")["series"][-1]["points"][-1][1] == best.score


def test_an_objective_that_yields_and_takes_a_trial(start):
    def objective(params, trial):
        yield 9
        yield params["x"] + trial.seed % 2

    user = start(objective, generations=2)
    best = user.settle().best
    user.set("member", best.number)
    assert user.part("learning")["series"][0]["points"] == [[1, 9], [2, best.error]]
    assert user.reproduces()


def test_a_stopped_trial_shows_neither_its_forecast_nor_a_network(start):
    user = start("Moons", generations=1)
    search = user.settle()
    last = search.population[-1]
    last.stopped, last.error = True, 0.987
    user.set("member", last.number)
    assert user.part("gallery")["members"][-1]["error"] == "stopped"
    ax = evo.plots.networks(search, ax=Figure().add_subplot())
    assert ax.texts[-2].get_text() == "stopped" and not ax.images[-1].get_array().any()
    for view in "Population", "Curve":
        user.set("View", view)
        assert "0.987" not in json.dumps(
            [user.part(name) for name in ("card", "overview", "chart")]
        )


def test_an_error_in_the_objective_shows_with_its_params(start):
    def objective(params):
        raise RuntimeError(HOSTILE[0])

    user = start(objective)
    user.wait()
    words = user.part("error").partition("<details>")[0]
    assert "RuntimeError: &lt;script&gt;" in words and "&#x27;kind&#x27;" in words
    assert "catch=" not in words


@pytest.mark.parametrize("problem", [name for name in PROBLEMS if name != "Your file"])
def test_the_shown_python_reproduces_each_problem_from_public_names(start, problem):
    user = start(problem, strategy=evo.SteadyState(2), generations=1)
    user.do("View", "Microscope")
    user.settle()
    assert user.reproduces() and "from evo_lib" not in user.desk.code()


def test_a_search_stopped_within_a_generation_is_reproduced(start):
    user = start(gate := Gate(4))
    assert gate.reached.wait(60)
    assert len(user.set("Stop").history) == 3
    assert user.reproduces()


def test_the_shown_python_reproduces_operators_and_a_narrowed_space(start):
    space = evo.Space({"x": range(100), "y": range(10), "class": HOSTILE, "$'": [(1, 2), (3, 4)]})
    user = start(bowl, space, evo.Generational(), generations=2)
    for label, value in {"Selection": "roulette", "Elites": 3, "x to": 50, "$'": "(1, 2)"}.items():
        user.do(label, value)
    search = user.set("class", "$x^$")
    assert search.space == space.narrow(x=range(51), **{"class": HOSTILE[::2], "$'": [(3, 4)]})
    assert search.strategy == evo.Generational(selection="roulette", elites=3)
    assert user.reproduces()


def test_ranges_are_narrowed_and_constraints_kept(start):
    user = start(lambda params: params["rate"], WIDE, generations=5)
    user.do("rate from", "0,01")
    search = user.set("width to", 9)
    assert all(
        t.params["rate"] >= 0.01 and t.params["width"] in (2, 4, 6, 8) for t in search.history
    )
    assert not user.do("width to", 900) and "inside Range(1, 500" in user.sees("error")
    assert user.reproduces()


class Stubborn(evo.Strategy):
    def __init__(self, rate=0.1, **others):
        super().__init__(**others)
        self.rate = rate

    def breed(self, search, rng):
        while True:
            yield evo.operators.redraw(search.population[0].genome, search.space, self.rate, rng)


@dataclass(frozen=True)
class Copycat(evo.Strategy):
    rate: float = 0.5
    breed = Stubborn.breed


def test_a_strategy_with_its_own_init_runs_as_it_is(start):
    own = Stubborn(0.9)
    user = start(strategy=own, generations=5)
    assert user.settle().strategy is own and user.set("Seed", 3).strategy is own
    assert "Population size" not in user.labels
    assert user.reproduces()


@pytest.mark.parametrize(
    "own",
    [
        Copycat(80),
        evo.SteadyState(crossover=lambda one, other, rng: other, mutation_rate=lambda _: 0.3),
        evo.Generational(mutation_rate=evo.operators.decay(0.5, 0.1, 5)),
    ],
)
def test_a_strategy_without_a_name_gets_sliders_and_python_that_runs(start, own):
    user = start(strategy=own, generations=4)
    assert user.settle().strategy is own and "Mutation rate" not in user.labels
    assert user.set("Population size", 5).strategy.population_size == 5
    assert user.reproduces() and " at 0x" not in user.desk.code()


def test_the_shown_python_uses_the_notebooks_names(start, monkeypatch):
    for name, value in {"grid": SPACE, "my_error": bowl, "Copycat": Copycat}.items():
        monkeypatch.setattr(sys.modules["__main__"], name, value, raising=False)
    user = start(bowl, SPACE, Copycat(), generations=1)
    user.set("Rate", 0.25)
    lines = user.desk.code().splitlines()
    assert {"objective = my_error", "space = grid"} < set(lines)
    assert "strategy = Copycat(population_size=10, rate=0.25)" in lines


def test_a_space_that_was_given_inline_is_written_out(start):
    genes = {"a": [1, 2], "b": evo.When(evo.Range(1, 9, log=True), a=2)}
    user = start(evo.maximize(len), evo.Space(genes), generations=1)
    user.settle()
    assert "evo.maximize(" in user.desk.code()
    assert "space = evo.Space({'a': [1, 2], 'b': evo.When(evo.Range(" in user.desk.code()
    assert user.reproduces()


def test_an_objective_may_bring_its_space_as_a_dict(start):
    def objective(params):
        return params["x"]

    objective.space = {"x": range(30), "y": ["a", "b"]}
    user = start(objective, None, generations=1)
    assert user.set("x to", 20).space == evo.Space(x=range(21), y=["a", "b"])
    assert user.reproduces()


def test_many_seeds_leave_no_folders(start):
    folders = []

    def objective(params, trial):
        folders.append(trial.folder)
        return params["x"]

    user = start(objective, strategy=evo.PopulationBased(3), generations=1)
    user.desk.views.seeds, user.desk.views.budget = 2, 6
    search = user.set("View", "Many seeds")
    assert len({folder.parent for folder in folders}) > 4
    assert {folder.parent for folder in folders if folder.exists()} == {search.best.folder.parent}


def test_two_goals_then_another_problem_leaves_python_that_runs(start):
    user = start(strategy=evo.NSGA2(6), generations=2)
    user.settle()
    user.do("View", "Plots")
    user.set("Plot", "Two goals")
    assert "pareto" in user.desk.code()
    user.set("Problem", "OneMax")
    assert user.reproduces()


def test_a_saved_figure_names_every_curve(start, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    user = start(generations=5)
    user.set("View", "Curve")
    for seed in range(2, 16):
        user.set("Seed", seed)
    ax = pyplot.subplots(layout="constrained")[1]
    stage.draw(user.desk.views, user.wait(), ax)
    names = [text.get_text() for text in ax.figure.legends[0].get_texts()]
    pyplot.close("all")
    assert names == [f"seed {seed}" for seed in range(3, 15)] and "seed 15" in ax.get_title()
    user.set("Save figure")
    with Image.open("search.png") as figure:
        assert figure.size == (1600, 1100)
    user.set("Clear earlier curves")
    assert "seed" not in json.dumps(user.part("chart"))


def test_nothing_is_saved_before_there_is_something_to_show(start, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    user = start(gate := Gate(1))
    assert gate.reached.wait(60) and user.part("stale")
    for label in "Save figure", "Save history":
        user.do(label)
        assert "Not saved" in user.sees("saved")
    assert not list(tmp_path.iterdir())
