import pytest

import evo_lib as evo

STRATEGIES = {
    "random": evo.RandomSearch,
    "hill_climb": evo.HillClimb,
    "steady_state": evo.SteadyState,
    "generational": evo.Generational,
    "regularized": evo.Regularized,
    "nsga2": evo.NSGA2,
    "guided": evo.Guided,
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
