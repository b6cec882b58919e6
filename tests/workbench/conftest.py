"""The workbench without widgets: a user who finds controls by the words on them."""

import threading
from html import unescape

import pytest
from matplotlib import pyplot

import evo_lib as evo
from evo_lib import stopping
from evo_lib.display.workbench.controller import Controller
from evo_lib.display.workbench.desk import Desk
from evo_lib.display.workbench.problems import Problem

SPACE = evo.Space(x=range(10), y=range(10), kind=["a", "b", "c"])


def bowl(params):
    return {"error": (params["x"] - 3) ** 2 + abs(params["y"] - 7), "weights": params["y"]}


class Gate:
    """An objective that holds its nth call until it is stopped or let through."""

    fingerprint = "gate"

    def __init__(self, nth=0):
        self.nth, self.calls = nth, 0
        self.reached, self.open = threading.Event(), threading.Event()

    def __call__(self, params):
        self.calls += 1
        if self.calls == self.nth:
            self.reached.set()
            while not self.open.wait(0.005):
                stopping.checkpoint()
        return bowl(params)


class User:
    def __init__(self, problem, strategy, generations, seed, reuse):
        self.controller = Controller(reuse=reuse)
        self.desk = Desk(self.controller)
        self.desk.open(problem, strategy or evo.SteadyState(), generations, seed)

    def __getitem__(self, label):
        return next(one for one in self.desk.controls() if one.label == label)

    @property
    def labels(self):
        return {one.label for one in self.desk.controls()}

    def do(self, label, value=None, nudged=False):
        """Change a control as the browser would, and do not wait."""
        control = self[label]
        if control.kind in ("choice", "switch"):
            value = control.options.index(value)
        elif control.kind in ("slider", "text"):
            value = str(value)
        with self.controller.lock:
            return self.desk.act(control.name, value, nudged)

    def set(self, label, value=None, nudged=False):
        self.do(label, value, nudged)
        return self.settle()

    def wait(self):
        self.desk.frame()
        if contest := self.desk.views.contest:
            contest.jobs.wait()
        self.controller.wait()
        return self.controller.search

    def settle(self):
        search = self.wait()
        assert self.sees("error") == ""
        assert "Traceback" not in (page := self.sees("page")), page[:200]
        return search

    def part(self, name):
        with self.controller.lock:
            return self.desk.frame().get(name, "")

    def sees(self, name):
        return unescape(self.part(name))

    def upload(self, name, text):
        chunk = {"name": name, "size": len(text.encode()), "start": 0, "bytes": text.encode()}
        return self.do("Upload a table", chunk)

    def run_shown_python(self):
        exec(self.desk.code(), variables := {})
        pyplot.close("all")
        return variables

    def reproduces(self):
        return self.run_shown_python()["search"].history == self.controller.search.history


@pytest.fixture
def start():
    users = []

    def start(objective=bowl, space=SPACE, strategy=None, generations=None, seed=1, reuse=True):
        problem = objective if isinstance(objective, str) else Problem.given(space, objective)
        users.append(User(problem, strategy, generations, seed, reuse))
        return users[-1]

    yield start
    for user in users:
        user.desk.stop()
        user.controller.wait()
