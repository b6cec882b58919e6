import os
from pathlib import Path

import matplotlib
import pytest
from hypothesis import settings

import evo_lib as evo
from evo_lib.running import shipping

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder beside the checkout with data that is not ours to redistribute."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the published data in ../shared")
    return folder


def pytest_addoption(parser):
    parser.addoption("--fuzz", type=int, default=200, help="inputs for each fuzzing test")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("NO_SKIPS") and "GPU" not in str(report.longrepr):
        report.outcome = "failed"
    return report


@pytest.fixture(autouse=True)
def other_tests_stay_home(request, monkeypatch):
    """Workers get all the user's modules, and packing every test file takes over a second a run."""
    every, own = shipping._own_modules, request.module.__name__

    def without_other_tests():
        return {name: one for name, one in every().items() if name == own or name[:5] != "test_"}

    monkeypatch.setattr(shipping, "_own_modules", without_other_tests)


@pytest.fixture
def fuzz_rounds(request):
    return request.config.getoption("--fuzz")


STRATEGIES = {
    "random": evo.RandomSearch,
    "hill_climb": evo.HillClimb,
    "steady_state": evo.SteadyState,
    "generational": evo.Generational,
    "regularized": evo.Regularized,
    "nsga2": evo.NSGA2,
    "guided": evo.Guided,
    "differential": evo.DifferentialEvolution,
    "cmaes": evo.CMAES,
}


@pytest.fixture(params=STRATEGIES.values(), ids=STRATEGIES)
def kind(request):
    """Each strategy's class in turn."""
    return request.param


@pytest.fixture
def space():
    return evo.Space(x=range(12), y=range(12), colour=["red", "green", "blue"])


@pytest.fixture
def bowl():
    # Local, so that it travels to workers by value as a function from a notebook cell does.
    def bowl(params):
        error = (params["x"] - 7) ** 2 + (params["y"] - 3) ** 2 + (params["colour"] != "blue")
        return {"error": error / 100, "weights": params["x"] + params["y"]}

    return bowl
