"""Ranges, distributions, conditions and constraints."""

import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import evo_lib as evo

MIXED = evo.Space(
    rate=evo.Range(1e-5, 0.1, log=True),
    width=evo.Range(8, 512, log=True, whole=True),
    heads=[1, 2, 4, 8],
    decay=stats.loguniform(1e-6, 0.1),
    optimizer=["sgd", "adam"],
    momentum=evo.When(evo.Range(0, 0.99), optimizer="sgd"),
).where(lambda params: params["width"] % params["heads"] == 0)


def mixed_error(params):
    return abs(np.log10(params["rate"]) + 3) + params.get("momentum", 0.5) + 8 / params["width"]


def draws(gene, count=4000):
    space, rng = evo.Space(x=gene), np.random.default_rng(0)
    return np.array([space.decode(space.sample(rng))["x"] for _ in range(count)])


@pytest.mark.parametrize(
    ("gene", "truth"),
    [
        (evo.Range(-2, 6), stats.uniform(-2, 8)),
        (evo.Range(1e-5, 0.1, log=True), stats.loguniform(1e-5, 0.1)),
        *[(one, one) for one in (stats.norm(3, 2), stats.expon(), stats.loguniform(1e-6, 1e6))],
        (stats.Normal(mu=3, sigma=2), stats.norm(3, 2)),
    ],
)
def test_real_values_have_the_right_distribution(gene, truth):
    assert stats.kstest(draws(gene), truth.cdf).pvalue > 0.01


@pytest.mark.parametrize(
    ("gene", "shares"),
    [
        (evo.Range(1, 4, whole=True), dict.fromkeys([1, 2, 3, 4], 0.25)),
        (evo.Range(1, 3, whole=True, log=True), {1: 0.565, 2: 0.263, 3: 0.173}),
        (stats.randint(2, 5), dict.fromkeys([2, 3, 4], 1 / 3)),
        (stats.rv_discrete(values=([0.01, 0.3], [0.2, 0.8])), {0.01: 0.2, 0.3: 0.8}),
        (stats.rv_discrete(values=([2, 64], [0.5, 0.5])), {2: 0.5, 64: 0.5}),
    ],
)
def test_discrete_values_have_the_right_chances_and_get_used_up(gene, shares):
    values, counts = np.unique(draws(gene), return_counts=True)
    assert dict(zip(values, counts / 4000, strict=True)) == pytest.approx(shares, abs=0.025)
    search = evo.Search({"x": gene}, lambda params: params["x"], evo.RandomSearch()).run(20)
    assert sorted(map(repr, search.to_frame()["x"].tolist())) == sorted(map(repr, shares))
    assert "used up" in search.status


@given(st.integers(1, 99_999), st.integers(-9, 2), st.booleans())
def test_a_value_that_people_write_comes_back_exactly(digits, power, log):
    value = float(f"{digits}e{power}")
    gene = evo.Range(1e-9, 1e8, log=True) if log else evo.Range(-value, 3 * value)
    assert gene[gene.position(value)] == value
    whole = evo.Range(1, 100_000, log=log, whole=True)
    assert repr(whole[whole.position(digits)]) == repr(digits)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: evo.Space(rate=(1e-5, 0.1)), r"\[1e-05, 0.1\].*evo.Range\(1e-05, 0.1\)"),
        (lambda: evo.Range(1, 1), "above low"),
        (lambda: evo.Range(0, 1, log=True), "above 0"),
        (lambda: evo.Range(0.5, 3, whole=True), "whole"),
        (lambda: evo.Range(0, float("inf")), "finite"),
        (lambda: evo.Space(x=stats.norm(0, -1)), "not valid"),
        (lambda: evo.Space(x=evo.When([1], kind="a")), "depends on"),
        (lambda: evo.Space(x=evo.When([1], kind="A"), kind=["a"]), "kind must be one of"),
        (lambda: evo.Space(x=evo.When([1], y=1), y=evo.When([1], x=1)), "circle"),
        (lambda: evo.Space(x=evo.When([1], y=0.5), y=evo.Range(0, 1)), "too many"),
        (lambda: evo.Space(x=[1, 2]).where(lambda params: False), "No setting"),
        (lambda: MIXED.where(lambda params: params["rate"] > 1), "No setting"),
        (lambda: MIXED.narrow(rate=evo.Range(0.01, 5)), "rate must be inside"),
    ],
)
def test_a_bad_space_says_why(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_settings_that_differ_only_in_absent_genes_are_trained_once(kind):
    space = evo.Space(
        nesterov=evo.When([False, True], momentum=[0.5, 0.9]),
        momentum=evo.When([0, 0.5, 0.9], optimizer="sgd", depth=range(2, 4)),
        optimizer=["sgd", "adam"],
        depth=evo.Range(1, 3, whole=True),
    )
    calls = []
    settings = {"repeats": "refuse"} if kind is evo.Generational else {}  # or it may converge
    search = evo.Search(space, lambda p: calls.append(p) or len(p), kind(6, **settings)).run(99)
    assert len({repr(params) for params in calls}) == len(calls) == space.size == 14
    assert "used up" in search.status
    for params in calls:
        assert ("momentum" in params) == (params["optimizer"] == "sgd" and params["depth"] > 1)
        assert ("nesterov" in params) == (params.get("momentum", 0) > 0)


def test_every_strategy_keeps_to_a_mixed_space_and_its_journal_holds_it(kind, tmp_path):
    def search(**settings):
        return evo.Search(MIXED, mixed_error, kind(population_size=6), **settings)

    whole = search().run(40)
    assert len({repr(trial.params) for trial in whole.history}) == 40
    for trial in whole.history:
        assert trial.params["width"] % trial.params["heads"] == 0
        assert ("momentum" in trial.params) == (trial.params["optimizer"] == "sgd")
        assert 1e-5 <= trial.params["rate"] <= 0.1
    path = tmp_path / "run.jsonl"
    search(journal=path).run(17)
    assert search(journal=path).run(40).history == whole.history == evo.Search.open(path).history
    assert whole.to_frame()["momentum"].isna().any()


def test_a_constraint_that_reads_an_absent_gene_is_told_so():
    with pytest.raises(KeyError, match="absent gene"):
        MIXED.narrow(optimizer=["adam"]).where(lambda params: params["momentum"] > 0)


def test_start_takes_any_value_inside_and_none_outside():
    given = {"rate": 0.003, "width": 100, "heads": 4, "decay": 1e-4, "optimizer": "adam"}
    assert evo.Search(MIXED, mixed_error, start=[given]).run(1).best.params == given
    for change in {"rate": 0.2}, {"width": 99}, {"width": 100.5}, {"optimizer": "sgd"}:
        with pytest.raises(ValueError, match="start holds"):
            evo.Search(MIXED, mixed_error, start=[given | change])


def test_results_carry_over_to_another_range_and_constraint():
    earlier = evo.Search(MIXED, mixed_error, evo.RandomSearch()).run(30)
    wider = evo.Space({**MIXED.genes, "rate": evo.Range(1e-7, 1, log=True)})
    search = evo.Search(wider.where(lambda params: params["heads"] > 1), mixed_error, start=earlier)
    kept = [trial.params for trial in earlier.history if trial.params["heads"] > 1]
    assert [trial.params for trial in search.history] == kept


def test_narrowing_keeps_conditions_and_constraints():
    narrow = MIXED.narrow(optimizer=["adam"], width=[12, 16], rate=evo.Range(0.01, 0.1))
    rng = np.random.default_rng(0)
    for params in (narrow.decode(narrow.sample(rng)) for _ in range(50)):
        assert "momentum" not in params
        assert params["rate"] >= 0.01
        assert (params["width"], params["heads"]) != (12, 8)


def test_a_space_can_be_described_and_pickled():
    space = evo.Space({**MIXED.genes, "shape": [(1,), (1, 2)], "z": evo.When([3], shape=(1, 2))})
    described = json.loads(json.dumps(space.describe()))
    assert evo.Space.from_description(described).describe() == described
    assert pickle.loads(pickle.dumps(space)) == space
    assert "When(Range(0.0, 0.99), optimizer='sgd')" in repr(space)


def test_a_large_space_with_few_allowed_settings_ends():
    space = evo.Space(x=range(200), y=range(200)).where(lambda p: p["x"] == p["y"] < 20)
    search = evo.Search(space, lambda params: params["x"], evo.RandomSearch(20)).run(50)
    assert len(search.history) == 20
    assert "used up" in search.status
