import math
import sys
import time
from inspect import CO_GENERATOR
from pathlib import Path

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

import evo_lib as evo
from evo_lib import progress, stopping


def test_a_space_sorts_numbers_and_lists_each_value_once():
    space = evo.Space(a=np.array([3, 1, 3]), b=[True, 1, 1.0, 1], c=[[1], [2], [1]], genes=[0])
    assert space.genes == {"a": (1, 3), "b": (True, 1, 1.0), "c": ([1], [2]), "genes": (0,)}
    assert space.ordered == (True, False, False, True)
    assert type(space["a"][0]) is int
    assert all(space.encode(space.decode(genome)) == genome for genome in space.genomes())
    assert space.narrow(a=[3]).size == 6
    assert evo.Space(space.describe()).sizes == space.sizes


@pytest.mark.parametrize("values", [[], "abc", 5, None, {"a", "b"}, range(10**12)])
def test_a_bad_gene_is_named(values):
    with pytest.raises((TypeError, ValueError), match="'depth'"):
        evo.Space(depth=values)


def test_a_number_is_found_despite_rounding():
    assert evo.Space(a=np.arange(0, 1, 0.1), b=[4, 8]).encode({"a": 0.3, "b": 8.0}) == (3, 1)


def test_an_objective_cannot_change_the_space():
    space = evo.Space(layers=[[8], [8, 8]])
    search = evo.Search(space, lambda params: params["layers"].pop(), evo.HillClimb()).run(2)
    assert space["layers"] == ([8], [8, 8])
    assert sorted(trial.params["layers"] for trial in search.history) == [[8], [8, 8]]


def test_a_huge_space_works():
    space = evo.Space({f"bit{at}": [0, 1] for at in range(200)})
    search = evo.Search(space, lambda params: sum(params.values()), evo.HillClimb()).run(50)
    assert search.best.error < search.history[0].error


BAD = {
    "space": [None, [1, 2], "x"],
    "objective": [3, "loss"],
    "strategy": [evo.SteadyState, "guided"],
    "seed": [-1, 1.5, None, "0"],
    "journal": [3, ""],
    "start": [3, [{"x": 1}], [{"x": 99, "y": 1, "colour": "red"}]],
    "check_objective": ["no"],
    "stop_early": ["no"],
}
BAD_LIMITS = {
    "budget": [0, -1, 2.5, "9", math.inf],
    "generations": [-1, 1.5],
    "seconds": [-1, math.nan, "1"],
    "target": [math.nan, "0"],
    "stall": [0, True],
    "workers": [0, -2, 1.5, "2", 10**6, None],
    "progress": ["no"],
    "callback": [3],
    "catch": [True, "MemoryError", [KeyboardInterrupt]],
    "timeout": [0, "1"],
}


@pytest.mark.parametrize(
    ("name", "value"), [(name, value) for name, bad in (BAD | BAD_LIMITS).items() for value in bad]
)
def test_a_bad_argument_is_named(name, value, space, bowl):
    settings, limits = {"space": space, "objective": bowl}, {"budget": 5}
    (settings if name in BAD else limits)[name] = value
    with pytest.raises((TypeError, ValueError, IsADirectoryError), match=name):
        evo.Search(**settings).run(**limits)


def test_run_needs_a_limit_and_an_objective(space, bowl):
    with pytest.raises(ValueError, match="when to stop"):
        evo.Search(space, bowl).run()
    with pytest.raises(ValueError, match="no objective"):
        evo.Search(space).run(5)


@pytest.mark.parametrize("result", [None, "0.1", {"loss": 1}, [1, 2], {"error": None}, True])
def test_a_bad_result_leaves_the_trial_open(result, space):
    search = evo.Search(space, strategy=evo.HillClimb())
    (trial,) = search.ask()
    with pytest.raises(TypeError, match="objective's result must be"):
        search.tell(trial, result)
    search.tell(trial, np.float32(0.5))
    with pytest.raises(ValueError, match="already has a result"):
        search.tell(trial, 0.1)
    assert search.best.error == 0.5


def test_the_frame_keeps_extra_metrics_and_clashing_names():
    def objective(params):
        return {"error": params.pop("error") / 2, "number": np.int64(7), "curve": np.ones(2)}

    search = evo.Search(evo.Space(error=[1]), objective, evo.RandomSearch()).run(1)
    row = search.to_frame().iloc[0]
    assert (row["number"], row["param_error"], row["error"]) == (0, 1, 0.5)
    assert (row["metric_number"], row["curve"]) == (7, [1, 1])
    assert "seconds" in search.to_frame(timing=True)


def test_text_stays_text_in_a_notebook():
    search = evo.Search(evo.Space({"<b>": ["<script>"]}), len).run(1)
    assert "<script>" not in search._repr_html_()
    assert "&lt;script&gt;" in search._repr_html_()


def test_stall_and_time_limits_say_why(space, bowl):
    search = evo.Search(space, bowl, evo.SteadyState()).run(stall=15)
    assert len(search.history) == search.best.number + 16
    assert "stalled" in search.status
    slow = evo.Search(space, lambda params: time.sleep(0.02) or 1, evo.RandomSearch(200))
    assert 0 < len(slow.run(seconds=0.1).history) <= 5
    assert "time limit" in slow.status


def test_rounding_does_not_hide_a_target(space):
    search = evo.Search(space, lambda params: 1 - 0.955, evo.HillClimb()).run(9, target=0.045)
    assert len(search.history) == 1


def test_a_stopped_search_can_go_on(space, bowl):
    search = evo.Search(space, bowl, evo.Generational())
    with pytest.raises(stopping.Stopped), stopping.stop_when(lambda: len(search.history) == 27):
        search.run(50)
    assert len(search.history) == 27
    assert search.run(50).history == evo.Search(space, bowl, evo.Generational()).run(50).history


@pytest.mark.parametrize("journalled", [False, True])
@pytest.mark.parametrize(
    "strategy", [evo.SteadyState(4, children=2), evo.Generational(4, 0.5), evo.HillClimb(lag=3)]
)
def test_an_interrupt_anywhere_changes_nothing(journalled, strategy, space, bowl, tmp_path):
    """Ctrl-C does not wait for the objective: it can land at any call or return of ours."""

    def search():
        journal = tmp_path / "run.jsonl" if journalled else None
        return evo.Search(space, bowl, strategy, journal=journal)

    def interrupt(frame, event, argument):
        nonlocal countdown
        # An abandoned generator is closed by the garbage collector, which swallows any exception.
        ours = Path(frame.f_code.co_filename).parts[-2:-1] in [("evolution",), ("running",)]
        if not ours or frame.f_code.co_flags & CO_GENERATOR:
            return None
        countdown -= event == "call" or event == "return"
        if countdown == 0:
            countdown = -1
            raise KeyboardInterrupt
        return interrupt

    broken, rng, interrupts, reach = search(), np.random.default_rng(0), 0, 300
    while (before := len(broken.history)) < 100:
        countdown = rng.integers(1, reach)
        sys.settrace(interrupt)
        try:
            broken.run(100)
        except KeyboardInterrupt:
            interrupts += 1
        finally:
            sys.settrace(None)
        reach = 300 if len(broken.history) > before else 2 * reach  # a generation can be long
    whole = evo.Search(space, bowl, broken.strategy).run(120)
    assert interrupts > 20
    assert (broken.run(120).history, broken.populations) == (whole.history, whole.populations)
    if journalled:
        assert search().history == whole.history


def test_retesting_unmasks_a_lucky_winner(tmp_path):
    calls = []

    def noisy(params):
        calls.append(params)
        return -5 if params["a"] == 3 and calls.count(params) == 1 else params["a"]

    def search():
        settings = {"journal": tmp_path / "run.jsonl", "check_objective": False}
        return evo.Search(evo.Space(a=range(6)), noisy, **settings).run(6)

    first = search()
    assert first.best.params == {"a": 3}
    assert list(first.retest(finalists=3, repeats=2)["mean_error"]) == [0, 1, 3]
    assert (first.best.params, first.best.error) == ({"a": 0}, 0)
    resumed = search()
    resumed.retest(finalists=3, repeats=2)
    assert resumed.best == first.best
    assert len(calls) == 12


def test_a_long_run_shows_one_bar_and_a_short_one_nothing(space, bowl, capsys, monkeypatch):
    monkeypatch.setattr(progress, "PATIENCE", 3600)
    evo.Search(space, bowl, evo.SteadyState()).run(20)
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(progress, "PATIENCE", 0)
    evo.Search(space, bowl, evo.SteadyState()).run(400)
    shown = capsys.readouterr().err
    assert "/400" in shown
    assert "\n" not in shown


def test_500_trials_in_a_cell_make_one_line_of_text_and_leave_it_empty():
    cell = nbformat.v4.new_code_cell(
        "import time, evo_lib as evo\n"
        "slow = lambda params: time.sleep(0.003) or params['x']\n"
        "search = evo.Search({'x': range(999)}, slow, evo.SteadyState()).run(500)"
    )
    shown = []

    class Watching(NotebookClient):
        def process_message(self, message, *arguments):
            shown.append(message["content"].get("data", {}).get("text/plain", ""))
            return super().process_message(message, *arguments)

    Watching(nbformat.v4.new_notebook(cells=[cell]), kernel_name="python3").execute()
    assert any("/500" in line for line in shown)
    (output,) = cell.outputs
    assert output.data == {"text/plain": ""}
