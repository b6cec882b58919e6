import errno
import io
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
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
        calls.clear()
        resumed = search()
        kept = len(resumed.history)
        assert kept >= content[:cut].rpartition(b"\n")[0].count(b'"metrics"')
        assert (resumed.run(25).history, resumed.populations) == (whole.history, whole.populations)
        assert calls == [trial.params for trial in whole.history[kept:]]
        assert evo.Search.open(path).history == whole.history


KILLED = """
import sys, time
import evo_lib as evo

def objective(params):
    print(params["x"], params["y"], flush=True)
    time.sleep(0.0005)
    return (params["x"] - 70) ** 2 + abs(params["y"] - 30)

space = evo.Space(x=range(100), y=range(100))
search = evo.Search(space, objective, evo.SteadyState(children=3), journal=sys.argv[1])
search.run(int(sys.argv[2]), progress=False)
"""


def test_killed_fifty_times_it_equals_the_unbroken_search(path, tmp_path):
    def launch(journal, budget):
        command = [sys.executable, "-c", KILLED, journal, str(budget)]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    journalled = set()
    for delay in np.random.default_rng(0).uniform(0, 0.01, 50):
        with launch(path, 10_000) as process:
            first = process.stdout.readline()
            time.sleep(delay)
            process.kill()
            calls = (first + process.stdout.read()).splitlines()
        assert calls
        assert journalled.isdisjoint(calls)
        journalled = {"{x} {y}".format(**trial.params) for trial in evo.Search.open(path).history}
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
        ({"objective": lambda params: 1}, "source of objective"),
        ({"start": [{"x": 1, "y": 1, "colour": "red"}]}, "start"),
    ],
)
def test_another_search_is_refused_with_the_difference(attach, path, change, named):
    attach().run(9)
    content = path.read_bytes()
    with pytest.raises(ValueError, match=named):
        attach(**change)
    assert path.read_bytes() == content


CELL = """
import numpy as np, pandas as pd
EPOCHS, calls, log, count = 5, [], {}, 0
config, rows, table = {"scale": 2}, np.arange(9999.0), pd.DataFrame({"a": ["x", "y"]})

class Net:
    def score(self, x):
        return x * 3

def helper(x):
    return Net().score(x) + rows.sum() + len(table)

def objective(params):
    global count
    count += 1
    calls.append(params)
    log[count] = params
    return helper(params["x"]) * config["scale"] + EPOCHS
"""


def run_cell(source):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return namespace["objective"]


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("= 5,", "= 6,", "EPOCHS was 5 and is now 6"),
        ('"scale": 2', '"scale": 3', "config"),
        ("class Net", "rows[5000] = 0\nclass Net", "rows"),
        ('"y"]', '"z"]', "table"),
        ("x * 3", "x * 4", "source of Net.score"),
        ("+ len", "- len", "source of helper"),
    ],
)
def test_changed_code_or_data_behind_an_objective_is_refused(attach, space, old, new, named):
    earlier = attach(objective=run_cell(CELL)).run(5)
    changed = run_cell(CELL.replace(old, new))
    with pytest.raises(ValueError, match=named):
        attach(objective=changed)
    with pytest.raises(ValueError, match=named):
        evo.Search(space, changed, start=earlier)
    assert len(attach(objective=changed, check_objective=False).history) == 5


IMPORTS = """
import argparse, dataclasses, datetime, enum, functools
import pandas as pd, scipy.stats, torch
from sklearn import linear_model, metrics, model_selection, pipeline
"""
# Each is set-up code in which VALUE changes, and the body of the objective.
HABITS = [
    ("config = {'k': VALUE}", "config.update(p); config['a'] = p['x']; config['k']"),
    ("config = {'k': VALUE, 'n': 0}", "config['n'] += 1"),
    ("config = {'inner': {'k': VALUE}}", "config['inner']['rate'] = p['x']"),
    ("options = argparse.Namespace(k=VALUE, rate=0)", "options.rate = p['x']"),
    ("table = pd.DataFrame({'a b': [VALUE]})", "table['z'] = table['a b'] * p['x']"),
    ("class A:\n def setup(self, x): self.x = x\na = A(); a.setup(VALUE)", "a.x"),
    ("class A:\n def __init__(self): self._x = k\nk = VALUE; a = A(); del k", "a._x"),
    ("class A:\n def __getitem__(self, at): return VALUE\na = A()", "a[0]"),
    ("class A:\n n = 0\n def go(self): self.n += VALUE\na = A()", "a.go()"),
    ("@dataclasses.dataclass(slots=True)\nclass A:\n k: int\na = A(VALUE)", "a.k"),
    ("class Net:\n def go(self): return VALUE\nmodels = {'n': Net}", "models['n']().go()"),
    ("class Net:\n k = VALUE\n def __init__(self): self.w = 1\nkept = []", "kept.append(Net())"),
    ("log = []\ndef step(): log.append(VALUE)\nsteps = [step]", "steps[0]()"),
    ("@functools.lru_cache\ndef load(): return VALUE", "load()"),
    ("scorer = metrics.make_scorer(metrics.fbeta_score, beta=VALUE)", "scorer"),
    ("splits = model_selection.ShuffleSplit(test_size=VALUE)", "splits"),
    ("loss = torch.nn.HuberLoss(delta=VALUE)", "loss.eval()"),
    ("rows = torch.utils.data.DataLoader(torch.tensor([VALUE]))", "list(rows)"),
    ("day = datetime.date(2020, 1, VALUE)", "day"),
    ("kind = enum.Enum('Kind', 'a b')(VALUE)", "kind"),
    ("noise = scipy.stats.norm(VALUE)", "noise.mean()"),
    (
        "model = pipeline.make_pipeline(linear_model.Ridge(tol=VALUE))",
        "model.set_params(ridge__alpha=p['x'] + 2).fit([[0], [1]], [0, 1])",
    ),
]


@pytest.mark.parametrize(("set_up", "body"), HABITS)
def test_what_the_objective_writes_hides_nothing_that_it_reads(attach, set_up, body):
    def objective(value):
        source = f"{IMPORTS}{set_up}\ndef objective(p):\n {body}\n return 1"
        return run_cell(source.replace("VALUE", value))

    first = objective("1")
    attach(objective=first).run(3)
    assert len(attach(objective=first).history) == 3
    assert len(attach(objective=objective("1")).history) == 3
    with pytest.raises(ValueError, match="another search's journal"):
        attach(objective=objective("2"))


def test_the_code_of_a_genes_values_counts(attach):
    attach(space=evo.Space(shape=[abs, lambda x: x]), objective=len).run(2)
    with pytest.raises(ValueError, match="gene 'shape'"):
        attach(space=evo.Space(shape=[abs, lambda x: 2 * x]), objective=len)


def test_comments_counters_and_logs_are_no_change(attach):
    objective = run_cell(CELL)
    attach(objective=objective).run(5)
    assert len(attach(objective=objective).run(6).history) == 6
    edited = CELL.replace("    global count", "\n    # A remark.\n    global count")
    assert len(attach(objective=run_cell(edited)).history) == 6


def test_an_objects_data_count_and_its_counters_do_not(attach):
    class Objective:
        def __init__(self, data):
            self.data, self.calls = data, 0

        def __call__(self, params):
            self.calls += 1
            return params["x"]

    objective = Objective(pd.Series([1, 2]))
    attach(objective=objective).run(5)
    assert len(attach(objective=objective).history) == 5
    with pytest.raises(ValueError, match=r"objective\.data"):
        attach(objective=Objective(pd.Series([1, 3])))


def test_other_training_rows_are_refused(path):
    rows = evo.people().train

    def search(rows):
        objective = evo.NetworkObjective(evo.load(rows, target="sex"))
        return evo.Search(evo.Space(epochs=[1, 2]), objective, journal=path)

    search(rows).run(1)
    assert len(search(rows).history) == 1
    with pytest.raises(ValueError, match="rows"):
        search(rows.assign(age=rows["age"] + 1))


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
    path.write_bytes(path.read_bytes().replace(b'"version": 1', b'"version": 2'))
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
