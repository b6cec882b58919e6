import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import evo_lib as evo

WEIGHTS = evo.Space(a=evo.Range(0, 1), b=evo.Range(0, 1))
NETWORKS = evo.Space(
    width=[4, 8],
    epochs=[2],
    optimizer=["sgd", "adam"],
    learning_rate=evo.Range(1e-4, 0.3, log=True),
    weight_decay=evo.When(evo.Range(1e-6, 0.1, log=True), optimizer="adam"),
    batch_size=[16, 64],
).where(lambda params: params["batch_size"] == 64 or params["learning_rate"] < 0.01)


@pytest.fixture
def quadratic():
    """The paper's toy: climb 1.2 - (a x² + b y²) by its gradient, but be judged by a = b = 1."""

    def quadratic(params, trial):
        x, y = 0.9, 0.9
        if trial.parent_folder:
            x, y = json.loads((trial.parent_folder / "point").read_text())
        for _ in range(4):
            x, y = x - 0.1 * params["a"] * x, y - 0.1 * params["b"] * y
            yield 1.2 - (x * x + y * y)
        (trial.folder / "point").write_text(json.dumps([x, y]))

    return evo.maximize(quadratic)


def run(space, objective, strategy, rounds=5, seed=0, workers=1, **options):
    search = evo.Search(space, objective, strategy, seed, **options)
    return search.run(generations=rounds - 1, workers=workers, progress=False)


def test_it_solves_the_toy_of_its_paper(quadratic):
    start = [{"a": 1, "b": 0}, {"a": 0, "b": 1}]
    alone = run(WEIGHTS, quadratic, evo.PopulationBased(2, share=0), 50, start=start)
    assert alone.best.score == pytest.approx(0.39)
    for seed in range(5):
        assert (
            run(WEIGHTS, quadratic, evo.PopulationBased(2), 50, seed, start=start).best.score > 1.19
        )


def test_the_worst_copy_the_best_and_keep_what_their_weights_depend_on():
    search = run(NETWORKS, evo.Playground("moons"), evo.PopulationBased(8), rounds=12)
    changed = set()
    for generation in range(1, 12):
        ranked = [member.number for member in search.populations[generation - 1]]
        brood = search.brood(generation)
        assert [child.parents[0] for child in brood[:6]] == ranked[:6]
        assert not any(child.mutated for child in brood[:6])
        assert {child.parents[0] for child in brood[6:]} <= set(ranked[:2])
        changed |= {NETWORKS.names[gene] for child in brood for gene in child.mutated}
    assert changed == set(NETWORKS.names) - {"width", "epochs"}
    assert all(NETWORKS.allows(trial.genome) for trial in search.history)


def test_a_fixed_gene_neither_changes_nor_vanishes():
    space = evo.Space(kind=["plain", "deep"], layers=evo.When([2, 3], kind="deep"), rate=[1, 2, 3])
    strategy = evo.PopulationBased(8, redraw_rate=1, fixed=["layers"])
    search = run(space, lambda params, trial: trial.seed, strategy, rounds=10)
    for child in search.history[8:]:
        assert child.params.get("layers") == search.trial(child.parents[0]).params.get("layers")
    assert any(child.mutated for child in search.history)


def test_the_winners_model_is_kept_and_other_folders_are_not():
    problem = evo.Playground("moons")
    search = run(NETWORKS, problem, evo.PopulationBased(4), rounds=8)
    assert len(list(search.best.folder.parent.iterdir())) <= 5
    held_out = problem.data.train.iloc[problem.fold_models({"epochs": 1}).rows]
    predicted = evo.load_model(search.best.folder / "model.npz").predict(held_out)
    assert np.mean(predicted != held_out["colour"]) == pytest.approx(search.best.error)


def test_failed_members_are_replaced_and_if_all_fail_they_start_anew():
    def fragile(params, trial):
        assert trial.parent_folder is None or (trial.parent_folder / "weights").exists()
        if trial.generation == 2 or trial.number % 3:
            raise MemoryError
        (trial.folder / "weights").touch()
        return params["a"]

    search = evo.Search(WEIGHTS, fragile, evo.PopulationBased(6))
    search.run(generations=4, catch=MemoryError, progress=False)
    assert [len(population) for population in search.populations] == [6] * 5
    assert {child.origin for child in search.brood(3)} == {"start"}
    assert all(child.parents for child in search.brood(4))


def test_the_history_is_the_same_for_any_workers_and_after_a_kill(quadratic, tmp_path):
    strategy, problem = evo.PopulationBased(4), evo.Playground("moons")
    alone = run(WEIGHTS, quadratic, strategy).history
    assert run(WEIGHTS, quadratic, strategy, workers=2).history == alone
    unbroken = run(NETWORKS, problem, strategy).history
    assert run(NETWORKS, problem, strategy, workers=3).history == unbroken

    journal = tmp_path / "run.jsonl"
    code = f"""
import os, sys; sys.path.insert(0, {str(Path(__file__).parent)!r})
from test_population_based import NETWORKS, evo
from evo_lib.training import base_objective
save = base_objective.save_snapshots
def die_while_saving(path, snapshots):
    save(path, snapshots)
    if path.parent.name == "10":
        path.write_bytes(b"half")
        os.kill(os.getpid(), 9)
base_objective.save_snapshots = die_while_saving
problem, strategy = evo.Playground("moons"), evo.PopulationBased(4)
evo.Search(NETWORKS, problem, strategy, journal={str(journal)!r}).run(20, progress=False)"""
    assert subprocess.run([sys.executable, "-c", code]).returncode != 0
    assert len(evo.Search.open(journal).history) == 10
    assert run(NETWORKS, problem, strategy, journal=journal).history == unbroken
    assert evo.load_model(evo.Search.open(journal).best.folder / "model.npz").target == "colour"


def test_mistakes_are_named_before_any_training(quadratic):
    for name, value in ("share", 0.6), ("redraw_rate", 2), ("fixed", "a"), ("lag", 1):
        with pytest.raises((TypeError, ValueError), match=name):
            evo.PopulationBased(**{name: value})
    search = evo.Search(WEIGHTS, quadratic, evo.PopulationBased(fixed=["c"]))
    with pytest.raises(ValueError, match="Each of fixed must be one of 'a', 'b'"):
        search.run(5, progress=False)
    assert not search.history


def line(ax, start):
    (found,) = (one for one in ax.lines if one.get_label().startswith(start))
    return found.get_xydata()


def test_the_plots_follow_the_winners_weights(quadratic):
    search = run(WEIGHTS, quadratic, evo.PopulationBased(4), rounds=8)
    lineage = [search.best]
    while lineage[0].parents:
        lineage.insert(0, search.trial(lineage[0].parents[0]))
    ax = evo.plots.schedule(search, ["b"], ax=Figure().subplots())
    scores, gene = ax.child_axes
    assert line(scores, "winner").tolist() == [[one.generation, one.score] for one in lineage]
    assert line(gene, "winner")[:, 1].tolist() == [one.params["b"] for one in lineage]
    curve = line(evo.plots.learning_curves(search, ax=Figure().subplots()), "winner")
    assert curve[-1].tolist() == [32, search.best.score]


def test_the_plots_draw_any_space_and_say_what_is_missing(tmp_path):
    problem, journal = evo.Playground("moons"), tmp_path / "run.jsonl"
    run(NETWORKS, problem, evo.PopulationBased(4), journal=journal)
    ax = evo.plots.schedule(evo.Search.open(journal), list(NETWORKS), ax=Figure().subplots())
    ax.figure.savefig(tmp_path / "schedule.png")
    assert len(ax.child_axes) == 7
    plain = run(NETWORKS, problem, evo.RandomSearch(), rounds=1)
    assert (
        "No trial has"
        in evo.plots.learning_curves(plain, ax=Figure().subplots()).texts[0].get_text()
    )
    with pytest.raises(ValueError, match="Only a PopulationBased"):
        evo.plots.schedule(plain)
    curved = run(NETWORKS, problem, evo.RandomSearch(), rounds=1, curves=True)
    ax = evo.plots.learning_curves(curved, ax=Figure().subplots())
    assert line(ax, "winner")[:, 1].tolist() == list(curved.best.curve)
    assert len(ax.collections[0].get_segments()) == 10
