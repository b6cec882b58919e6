import errno
import io
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import evo_lib as evo


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.jsonl"


@pytest.fixture
def attach(space, bowl, path):
    def attach(**changes):
        settings = {"space": space, "objective": bowl, "strategy": evo.SteadyState(4, children=2)}
        return evo.Search(**settings | changes, journal=path)

    return attach


def test_a_journal_cut_anywhere_resumes_to_the_unbroken_search(kind, space, bowl, path):
    calls = []

    def search():
        strategy = kind(population_size=4, children=3)
        return evo.Search(space, lambda p: calls.append(p) or bowl(p), strategy, journal=path)

    whole = search().run(25)
    content = path.read_bytes()
    for cut in [
        0,
        9,
        content.rindex(b"\n"),
        *np.random.default_rng(0).integers(0, len(content), 6),
    ]:
        path.write_bytes(content[:cut])
        resumed = search()
        calls.clear()
        kept = len(resumed.history)
        assert kept >= content[:cut].rpartition(b"\n")[0].count(b'"metrics"')
        assert (resumed.run(25).history, resumed.populations) == (whole.history, whole.populations)
        assert calls == [trial.params for trial in whole.history[kept:]]
        assert evo.Search.open(path).history == whole.history


KILLED = """
import sys, time
import evo_lib as evo

def objective(params, trial):
    if running:  # and not just checking the objective
        print(trial.number, flush=True)
    for epoch in range(1, 5):
        time.sleep(0.0002)
        yield abs(params["x"] - 70) + params.get("y", 9) + 1 / epoch + trial.seed % 3

space = evo.Space(x=evo.Range(0, 999), z=[0, 1], y=evo.When(range(100), z=1))
space, running = space.where(lambda params: params["x"] > 5), False
strategy = getattr(evo, sys.argv[1])(population_size=6, children=6, lag=6)
search = evo.Search(space, objective, strategy, journal=sys.argv[2], stop_early=True)
running = True
search.run(int(sys.argv[3]), progress=False)
"""


def test_killed_again_and_again_it_equals_the_unbroken_search(kind, path, tmp_path):
    def launch(journal, budget):
        command = [sys.executable, "-c", KILLED, kind.__name__, journal, str(budget)]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    journalled = set()
    for trials in 3, 11, 8, 14:
        with launch(path, 10_000) as process:
            started = [process.stdout.readline() for _ in range(trials)]
            process.kill()
            calls = [int(line) for line in started + process.stdout.readlines()]
        assert journalled.isdisjoint(calls)
        journalled = {trial.number for trial in evo.Search.open(path).history}
        assert journalled.issuperset(calls[:-1])
    for journal in path, tmp_path / "whole.jsonl":
        launch(journal, len(journalled) + 10).communicate()
    assert evo.Search.open(path).history == evo.Search.open(tmp_path / "whole.jsonl").history


def test_trials_told_out_of_order_are_kept(attach, bowl):
    search = attach()
    *others, last = search.ask()
    search.tell(last, float("nan"))
    resumed = attach()
    assert resumed.history == [last]
    assert resumed.ask() == others


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"seed": 1}, "seed was 0 and is now 1"),
        ({"strategy": evo.SteadyState(4, 0.2, children=2)}, "mutation_rate was 0.5 and is now 0.2"),
        ({"strategy": evo.Regularized(4, children=2)}, "strategy was SteadyState"),
        ({"space": evo.Space(x=range(12), y=range(13), colour=["red"])}, "gene 'y'"),
        ({"objective": lambda params: 1}, "code of objective"),
        ({"start": [{"x": 1, "y": 1, "colour": "red"}]}, "start"),
    ],
)
def test_another_search_is_refused_with_the_difference(attach, path, change, named):
    attach().run(9)
    content = path.read_bytes()
    with pytest.raises(ValueError, match=named):
        attach(**change)
    assert path.read_bytes() == content


def test_the_code_of_a_genes_values_counts(attach):
    attach(space=evo.Space(shape=[abs, lambda x: x]), objective=len).run(2)
    with pytest.raises(ValueError, match="gene 'shape'"):
        attach(space=evo.Space(shape=[abs, lambda x: 2 * x]), objective=len)


def test_a_journal_carries_over_values_that_json_cannot_hold(path):
    def objective(params):
        return sum(params["layers"])

    evo.Search(evo.Space(layers=[(8,), (8, 8)]), objective, journal=path).run(2)
    search = evo.Search(evo.Space(layers=[(4,), (8,), (8, 8)]), objective, start=path)
    assert {trial.params["layers"]: trial.error for trial in search.history} == {
        (8,): 8,
        (8, 8): 16,
    }


@pytest.mark.parametrize("content", [b"my notes", b"a,b\n1,2\n", b'{"format": "other"}\n'])
def test_another_file_is_left_alone(attach, path, content):
    path.write_bytes(content)
    with pytest.raises(ValueError, match="not an evo_lib journal"):
        attach()
    assert path.read_bytes() == content


def test_a_newer_format_is_refused(attach, path):
    attach()
    path.write_bytes(path.read_bytes().replace(b'"version": 2', b'"version": 3'))
    with pytest.raises(ValueError, match="upgrade evo_lib"):
        attach()


def test_windows_line_ends_are_harmless(attach, path):
    history = attach().run(9).history
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert attach().run(12).history[:9] == history


def test_damage_is_refused_or_harmless(attach, path, fuzz_rounds):
    whole = attach().run(12).history
    content, rng, refused = path.read_bytes(), np.random.default_rng(0), 0
    for _ in range(fuzz_rounds):
        damaged, lines = bytearray(content), content.splitlines(keepends=True)
        start, length = rng.integers(len(content)), rng.integers(1, 400)
        match rng.integers(4):
            case 0:
                damaged[start] ^= 1 << rng.integers(8)
            case 1:
                damaged[start : start + length] = rng.bytes(rng.integers(9))
            case 2:
                damaged = b"".join(lines[: start % len(lines)] + lines[start % len(lines) + 1 :])
            case 3:
                damaged = b"".join([*lines, lines[start % len(lines)]])
        path.write_bytes(damaged)
        try:
            assert attach().run(12).history == whole
        except ValueError as error:
            assert "at line" in str(error)
            assert path.read_bytes() == damaged
            refused += 1
    assert refused > fuzz_rounds / 2


def test_a_full_disk_destroys_nothing(attach, path, monkeypatch):
    class SmallDisk(io.FileIO):
        def write(self, data):
            if path.stat().st_size >= room:
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(data[:50])

    search = attach().run(5)
    room = path.stat().st_size + 900
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", lambda self, mode, **_: SmallDisk(self, mode))
        with pytest.raises(OSError, match="No space left"):
            search.run(20)
    assert 5 < len(evo.Search.open(path).history) <= len(search.history) < 20
    assert search.run(20).history == evo.Search.open(path).history


def test_a_second_writer_is_refused(attach, path):
    inside, leave = threading.Event(), threading.Event()
    first = attach()
    settings = {"budget": 6, "callback": lambda trial: (inside.set(), leave.wait())}
    thread = threading.Thread(target=first.run, kwargs=settings)
    thread.start()
    inside.wait()
    try:
        with pytest.raises(RuntimeError, match="Another search is writing"):
            attach()
        assert len(evo.Search.open(path).history) == 1
    finally:
        leave.set()
        thread.join()
    attach().run(9)
    with pytest.raises(RuntimeError, match="changed by another search"):
        first.run(12)
    assert len(evo.Search.open(path).history) == 9


def test_format_1_opens_plots_and_goes_on(path):
    stored = Path(__file__).parents[1] / "formats" / "journal-1.jsonl"
    opened = evo.Search.open(stored)
    assert (len(opened.history), len(opened.populations), len(opened.retests)) == (9, 3, 2)
    assert opened.best.params == {"a": 1, "b": "x"}
    assert "SteadyState" in repr(opened)
    assert evo.plots.convergence(opened, ax=Figure().subplots()).lines
    path.write_bytes(stored.read_bytes())
    strategy = evo.SteadyState(4, children=2)
    search = evo.Search(opened.space, len, strategy, journal=path, check_objective=False)
    assert search.run(12).history[:9] == opened.history
    assert evo.Search.open(path).history == search.history
    with pytest.raises(ValueError, match="error was"):
        path.write_bytes(stored.read_bytes())
        evo.Search(opened.space, len, strategy, journal=path)


def test_a_generation_that_another_release_began_is_completed(path):
    lines = (
        (Path(__file__).parents[1] / "formats" / "journal-1.jsonl").read_bytes().splitlines(True)
    )
    path.write_bytes(b"".join([*lines[:2], lines[4]]))  # trials 0 and 3
    opened = evo.Search.open(path)
    strategy = evo.SteadyState(4, children=2)
    search = evo.Search(opened.space, len, strategy, journal=path, check_objective=False).run(14)
    assert [search.history[0], search.history[3]] == opened.history
    assert len({trial.genome for trial in search.history}) == 14


def test_format_2_opens_whole():
    opened = evo.Search.open(Path(__file__).parents[1] / "formats" / "journal-2.jsonl")
    assert repr(opened.space["rate"]) == "Range(0.001, 1.0, log=True)"
    assert (len(opened.history), opened.generation, list(opened.retests)) == (10, 5, [3])
    assert opened.best.params == {"rate": 0.6385828802, "kind": "b"}
    assert opened.best.curve[0] == -opened.best.score / 2
    assert opened.best.folder.name == "3"
    assert "MemoryError: too large" in opened.status
    assert "repeat" in {member.origin for member in opened.population}
