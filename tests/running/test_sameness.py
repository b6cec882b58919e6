"""Recorded results are used again only by the objective that gave them."""

import functools
import random

import pandas as pd
import pytest

import evo_lib as evo
from evo_lib.running import sameness

CELL = """
import numpy as np, time
from pathlib import Path
EPOCHS, calls, started = 5, [], time.time()
rows = np.arange(9999.0)

class Net:
    def score(self, x):
        return x * 3

def objective(params):
    calls.append(time.time() - started)
    if params["x"] > 100:
        return 1000
    return Net().score(params["x"] + 1) + rows[5000] + EPOCHS + len(Path("data").read_text())
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").write_text("abc")


def run_cell(source):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return namespace["objective"]


def attach(objective, **settings):
    return evo.Search({"x": range(20)}, objective, evo.HillClimb(), journal="run.jsonl", **settings)


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("= 5,", "= 6,", r"error was 50\d\d and is now 50\d\d"),
        ("class Net", "rows[5000] = 0\nclass Net", "error was"),
        ("x * 3", "x * 4", "error was"),
        ("class Net", "Path('data').write_text('abcd')\nclass Net", "error was"),
        ("return 1000", "return 2000", "the code of objective"),
    ],
)
def test_a_change_in_code_or_data_is_refused_with_the_ways_on(old, new, named):
    earlier = attach(run_cell(CELL)).run(5)
    changed = run_cell(CELL.replace(old, new))
    with pytest.raises(ValueError, match=f"{named}.*new journal.*check_objective=False"):
        attach(changed)
    for start in earlier, "run.jsonl":
        with pytest.raises(ValueError, match=f"{named}.*afresh"):
            evo.Search(earlier.space, changed, start=start)
    assert len(attach(changed, check_objective=False).history) == 5


def test_comments_logs_and_clocks_are_no_change_and_the_check_costs_one_call():
    attach(run_cell(CELL)).run(5)
    again = run_cell(CELL.replace("    calls.append", "\n    # A remark.\n    calls.append"))
    assert len(attach(again).history) == 5
    assert len(again.__globals__["calls"]) == 1


@pytest.mark.parametrize(
    "form",
    [
        "def objective(p): return BODY",
        "objective = functools.partial(lambda p, k: BODY, k=1)",
        "class A:\n def __call__(self, p): return self.go(p)\n def go(self, p): return BODY\n"
        "objective = A()",
        "class A:\n def go(self, p): return BODY\nobjective = A().go",
        "objective = evo.maximize(lambda p: BODY)",
    ],
)
def test_an_edit_that_touches_only_other_settings_is_seen(form):
    def objective(limit):
        body = f"1 + (p['x'] > {limit})"
        return run_cell("import functools, evo_lib as evo\n" + form.replace("BODY", body))

    attach(objective(98)).run(3)
    assert len(attach(objective(98)).history) == 3
    with pytest.raises(ValueError, match="the code of objective"):
        attach(objective(99))


HELPERS = """
import functools, torch
LOG = []
class Net(torch.nn.Module):
    def __init__(self, x):
        super().__init__()
        self.size = 7 if x > 98 else 1
@functools.cache
def penalty(x): return 3 if x > 98 else 0
def build(x): return Net(x).size + sum(penalty(one) for one in [x])
def unused(): return 5
def objective(params): return build(params["x"])
"""


@pytest.mark.parametrize(("old", "named"), [("7 if", "Net"), ("3 if", "penalty")])
def test_an_edit_to_a_helper_is_seen_though_no_recorded_trial_shows_it(old, named):
    attach(run_cell(HELPERS)).run(3)
    assert len(attach(run_cell(HELPERS.replace("return 5", "return 6"))).history) == 3
    with pytest.raises(ValueError, match=f"the code of its helper {named}"):
        attach(run_cell(HELPERS.replace(old, "-1 if")))


def test_a_live_search_goes_on_after_a_helper_that_crashed_is_mended():
    objective = run_cell(HELPERS.replace("3 if x > 98", "1 / 0 if x == 5"))
    search = evo.Search({"x": range(20)}, objective, evo.RandomSearch())
    with pytest.raises(ZeroDivisionError):
        search.run(20)
    exec("def penalty(x): return 0", objective.__globals__)
    assert len(search.run(20).history) == 20


def test_the_refusal_of_a_maximized_objective_gives_scores():
    def scaled(params, scale):
        return scale

    attach(evo.maximize(functools.partial(scaled, scale=1))).run(2)
    with pytest.raises(ValueError, match="score was 1 and is now 2"):
        attach(evo.maximize(functools.partial(scaled, scale=2)))


def test_a_perfect_trial_does_not_hide_a_change_of_scale():
    def scaled(params, scale):
        return scale * params["x"]

    assert attach(functools.partial(scaled, scale=1)).run(20).best.error == 0
    with pytest.raises(ValueError, match="error was 1 and is now 2"):
        attach(functools.partial(scaled, scale=2))


def test_rounding_is_no_change_and_noise_is_named():
    def objective(params, noise):
        return 1 + params["x"] + noise * random.random()

    attach(functools.partial(objective, noise=0)).run(3)
    assert len(attach(functools.partial(objective, noise=1e-9)).history) == 3
    with pytest.raises(ValueError, match=r"too noisy.*check_objective=False"):
        attach(functools.partial(objective, noise=1))


def test_a_fingerprint_is_believed_and_nothing_is_evaluated():
    calls = []

    def objective(params):
        calls.append(params)
        return random.random()

    objective.fingerprint = {"data": pd.DataFrame({"a": range(1000)})}
    attach(objective).run(3)
    assert len(attach(objective).history) == len(calls) == 3
    objective.fingerprint["data"].loc[500, "a"] = 0
    with pytest.raises(ValueError, match="objective: data was"):
        attach(objective)


def test_the_check_has_the_trials_seed_leaves_its_folder_alone_and_sees_more_epochs():
    epochs = 9

    def objective(params, trial):
        for epoch in range(epochs):
            (trial.folder / "weights").write_text(str(epoch))
            yield trial.seed / (epoch + 1)

    attach(objective).run(2)
    resumed = attach(objective)
    epochs = 20
    with pytest.raises(ValueError, match="error was"):
        attach(objective)
    assert (resumed.best.folder / "weights").read_text() == "8"


def test_another_version_of_python_is_no_change(monkeypatch):
    attach(lambda params: params["x"]).run(3)
    monkeypatch.setattr(sameness, "PYTHON", "Python 3.99")
    assert len(attach(lambda params: params["x"] + 0).history) == 3


def test_edited_training_rows_are_refused():
    data = evo.people()

    def search():
        return evo.Search({"epochs": [1, 2]}, evo.NetworkObjective(data), journal="run.jsonl")

    search().run(1)
    live = search()
    assert len(live.history) == 1
    data.train["age"] += 1
    with pytest.raises(ValueError, match=r"rows.*new Search"):
        live.run(2)
    with pytest.raises(ValueError, match="rows"):
        search()


def test_another_schedule_of_the_rate_is_refused():
    def search(start):
        strategy = evo.SteadyState(mutation_rate=evo.operators.decay(start, 0.1, 3))
        return evo.Search({"x": range(20)}, len, strategy, journal="run.jsonl")

    search(0.5).run(3)
    assert len(search(0.5).history) == 3
    with pytest.raises(ValueError, match="mutation_rate"):
        search(0.9)
