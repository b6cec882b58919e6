"""The widget itself, with messages as the browser sends them."""

import json

import ipywidgets
import pytest

import evo_lib as evo
from tests.workbench.conftest import SPACE, Gate, bowl


def part(bench, name):
    return json.loads(bench.frame[name])


def test_a_message_changes_the_search_and_the_frame():
    bench = evo.Workbench(SPACE, bowl, generations=2)
    bench._receive(bench, {"name": "sliders/Population size", "value": "4"}, [])
    assert len(bench.wait().history) == 6
    assert "Generation 2, 6 trials" in part(bench, "status") and "population_size=4" in bench.code
    bench.stop()
    assert part(bench, "state") == "STOPPED"
    bench.close()


def test_closing_ends_the_search_and_frees_the_widgets():
    gate = Gate(3)
    bench = evo.Workbench(SPACE, gate)
    widgets = bench, bench.layout
    assert gate.reached.wait(60)
    bench.close()
    assert len(bench.wait().history) == 2
    assert all(isinstance(one, ipywidgets.Widget) and one.comm is None for one in widgets)


def test_a_journal_is_shown_with_its_networks(tmp_path):
    problem, journal = evo.Playground("moons"), tmp_path / "run.jsonl"
    bench = evo.Workbench(objective=problem, journal=journal)
    assert "Waiting" in part(bench, "status")
    search = evo.Search(problem.space, problem, evo.Generational(4), journal=journal)
    search.run(generations=2, progress=False)
    assert bench.wait().history == search.history
    bench.close()
    assert part(bench, "gallery")["rows"] and len(part(bench, "gallery")["members"]) == 4
    assert "Seed" not in {control["label"] for control in part(bench, "controls")}
    exec(bench.code, variables := {})
    assert variables["search"].history == search.history


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("objective", {"space": SPACE}),
        ("objective", {"space": SPACE, "objective": "bowl"}),
        ("space", {"objective": bowl}),
        ("space", {"space": [1, 2], "objective": bowl}),
        ("gene", {"space": {}, "objective": bowl}),
        ("problem", {"problem": "spiral"}),
        ("problem", {"problem": "Spirals", "space": SPACE, "objective": bowl}),
        ("strategy", {"strategy": evo.SteadyState}),
        ("strategy", {"strategy": "SteadyState"}),
        *(("generations", {"generations": bad}) for bad in (0, -1, 10**9, 2.5, "9")),
        *(("seed", {"seed": bad}) for bad in (-1, 10**30, None, True)),
        ("reuse", {"reuse": "no"}),
        ("cannot open|Cannot open", {"journal": __file__}),
    ],
)
def test_bad_arguments_are_named(name, arguments):
    with pytest.raises((TypeError, ValueError), match=name):
        evo.Workbench(**arguments)


def test_wait_raises_the_error_that_ended_the_search():
    bench = evo.Workbench(evo.Space(x=range(9)), lambda params: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        bench.wait()
    bench.close()
