"""Workers run what the notebook would run."""

import importlib
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest

import evo_lib as evo


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield
    for name in [name for name in sys.modules if name.startswith("own_")]:
        del sys.modules[name]


def module(name, source):
    path = Path(name.replace(".", "/") + ".py")
    path.parent.mkdir(exist_ok=True)
    path.write_text(source)
    importlib.invalidate_caches()
    return importlib.import_module(name)


def on_workers(objective, workers=2):
    search = evo.Search({"x": range(9)}, objective, evo.RandomSearch()).run(4, workers=workers)
    (error,) = {trial.error for trial in search.history}
    return error


@pytest.mark.parametrize("place", ["processes", "spawned", "cluster"])
def test_an_edit_counts_once_it_is_reloaded_and_not_before(place, request):
    workers = 2 if place == "processes" else request.getfixturevalue(place)
    source = "class Net:\n def go(self): return 1\ndef objective(params): return Net().go()\n"
    model = module("own_model", source)
    assert on_workers(model.objective, workers) == 1
    Path("own_model.py").write_text(source.replace("1", "22"))
    assert on_workers(model.objective, workers) == 1
    assert on_workers(importlib.reload(model).objective, workers) == 22
    Path("own_model.py").write_text("def half(")
    assert on_workers(model.objective, workers) == 22


def test_variables_set_in_the_notebook_are_seen_wherever_they_are_read():
    config = module(
        "own_package.config",
        "import functools, threading\nlock = threading.Lock()\nEPOCHS, MISSING = 1, object()\n"
        "class Limits: depth = 1\n@functools.cache\ndef epochs():\n with lock: return EPOCHS\n",
    )
    module(
        "own_package.train",
        "from own_package import config\nfrom .config import MISSING, Limits\n"
        "def train():\n assert MISSING is config.MISSING and Limits is config.Limits\n"
        " return config.epochs() + Limits.depth\n",
    )
    config.EPOCHS, config.Limits.depth = 50, 300

    def objective(params):
        from own_package.train import train

        return train()

    assert on_workers(objective) == 350


def test_a_module_and_its_functions_share_their_variables():
    model = module("own_model", "scale = 1\ndef scaled(): return scale\n")

    def objective(params):
        model.scale = 7
        return model.scaled()

    assert on_workers(objective) == 7


def test_the_folder_and_the_environment_follow(tmp_path, monkeypatch):
    for value in "1", "2":
        (tmp_path / value).mkdir()
        monkeypatch.chdir(tmp_path / value)
        Path("data").write_text(value)
        assert on_workers(lambda params: int(Path("data").read_text())) == int(value)
    monkeypatch.setenv("OWN_SETTING", "3")
    assert on_workers(lambda params: int(os.environ["OWN_SETTING"])) == 3


def test_an_exception_comes_back_as_itself_or_with_its_text():
    source = (
        "class Diverged(Exception):\n def __init__(self, loss, at): super().__init__(f'at {at}')"
    )
    errors = module("own_errors", source)

    def diverging(params):
        raise errors.Diverged(1e9, 3)

    def locked(params):
        raise OSError("cannot travel", threading.Lock())

    with pytest.raises(errors.Diverged, match=r"(?s)at 3.*called with") as caught:
        on_workers(diverging)
    assert "in diverging" in str(caught.value.__cause__)
    with pytest.raises(RuntimeError, match=r"(?s)OSError.*cannot travel.*called with"):
        on_workers(locked)


def test_workers_end_when_their_parent_is_killed():
    code = (
        "import time, evo_lib as evo\n"
        "slow = lambda params: open('started', 'w').close() or time.sleep(99)\n"
        "evo.Search({'x': range(9)}, slow, evo.RandomSearch()).run(9, workers=2)"
    )
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.DEVNULL) as parent:
        while not Path("started").exists():
            assert parent.poll() is None
            time.sleep(0.05)
        children = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()

    def is_alive(child):
        try:
            return child.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 30
    while any(map(is_alive, children)) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert len(children) >= 2
    assert not any(map(is_alive, children))


def test_workers_that_die_between_two_runs_are_replaced():
    search = evo.Search({"x": range(99)}, lambda params: os.getpid(), evo.RandomSearch())
    workers = [
        psutil.Process(pid) for pid in {one.error for one in search.run(6, workers=2).history}
    ]
    for worker in workers:
        worker.kill()
    while any(worker.is_running() for worker in workers):
        time.sleep(0.05)
    assert len(search.run(12, workers=2).history) == 12
