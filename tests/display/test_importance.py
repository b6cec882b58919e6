import math

import numpy as np
import pytest

import evo_lib as evo


@pytest.mark.parametrize("strategy", [evo.RandomSearch(), evo.Generational(), evo.Guided()])
def test_finds_a_planted_gene(strategy):
    space = evo.Space({f"gene_{at}": range(6) for at in range(12)})

    def planted(params):
        noise = np.random.default_rng(list(params.values())).normal()
        return abs(params["gene_7"] - 2) + 0.1 * params["gene_1"] + 0.1 * noise

    shares = evo.importance(evo.Search(space, planted, strategy, 1).run(60))
    assert next(iter(shares)) == "gene_7" and shares["gene_7"] > 0.8
    assert sum(shares.values()) == pytest.approx(1)


def test_equal_genes_get_equal_shares_although_the_trials_are_related():
    problem = evo.toys.OneMax(20)
    shares = evo.importance(evo.Search(problem.space, problem, evo.Generational()).run(200))
    assert all(0.025 < share < 0.075 for share in shares.values())


def test_a_landscape_gives_the_exact_shares():
    a, b, _ = np.indices((5, 5, 3))
    space = evo.Space(a=range(5), b=range(5), idle=range(3))
    shares = evo.importance(evo.Landscape(space, {"error": a + 3 * b}))
    assert shares == pytest.approx({"b": 0.9, "a": 0.1, "idle": 0})


def test_a_gene_that_causes_failures_matters_and_a_constant_error_blames_none():
    def shares(objective):
        search = evo.Search({"a": range(9), "b": range(9)}, objective, evo.RandomSearch())
        return evo.importance(search.run(40))

    assert shares(lambda params: math.nan if params["b"] > 5 else 1)["b"] > 0.95
    assert shares(lambda params: 1) == {"a": 0, "b": 0}


def test_an_absent_gene_explains_nothing_and_a_forbidden_setting_is_no_failure():
    def objective(params):
        return 10 * (params["kind"] == "a") + params["x"] / 10

    space = evo.Space(kind=["a", "b"], x=range(9), idle=evo.When(range(9), kind="a"))
    space = space.where(lambda params: params.get("idle", 0) < 4)
    exact = evo.importance(evo.Landscape.record(space, objective))
    assert exact["kind"] > 0.98 and exact["idle"] == pytest.approx(0)
    ranged = evo.Space({**space.genes, "x": evo.Range(0, 8)}).where(*space.constraints)
    shares = evo.importance(evo.Search(ranged, objective, evo.RandomSearch()).run(60))
    assert shares["kind"] > 0.9 and shares["idle"] < 0.03
