"""The compiled trainer, with torch as the judge."""

import itertools
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

import evo_lib as evo
from evo_lib import cores
from evo_lib.network import Settings, initial_layers, to_module
from evo_lib.training import compiled, plain
from evo_lib.training.order import batch_order
from evo_lib.training.snapshot import Pupil, Snapshot

TASKS = ("binary", "multiclass", "regression")
GUARD = 4096


class Guards:
    """Buffers between walls of NaN. A stray write changes a wall; a stray read spreads its NaN."""

    def __init__(self):
        self.walls = []

    def around(self, array):
        whole = np.full(array.size + 2 * GUARD, np.nan, np.float32)
        whole[GUARD:-GUARD] = array.ravel()
        self.walls += [whole[:GUARD], whole[-GUARD:]]
        for wall in self.walls[-2:]:
            wall.view(np.uint32)[:] = 0xFFC12345  # a NaN that no arithmetic makes
        return whole[GUARD:-GUARD].reshape(array.shape)

    def allocate(self, size):
        return self.around(np.zeros(size))

    def intact(self):
        return all((wall.view(np.uint32) == 0xFFC12345).all() for wall in self.walls)


def problem(task, rows, inputs, chosen, classes=3):
    rng = np.random.default_rng(rows + inputs)
    outputs = classes if task == "multiclass" else 1
    x = rng.normal(size=(rows, inputs)).astype(np.float32)
    y = rng.normal(size=rows) if task == "regression" else rng.integers(max(2, outputs), size=rows)
    layers = initial_layers(inputs, outputs, chosen, 7)
    for layer in layers:  # no ReLU sits exactly at its kink, and biases matter from the start
        layer[0] = rng.normal(0, 0.1, layer.shape[1])
    return layers, x, y.astype(np.float32)


def final(trainer, layers, x, y, task, chosen):
    pupil = Pupil(Snapshot(layers), x, y, 2**63 + 5)
    *_, [last] = trainer.train([pupil], task, chosen, [chosen.epochs])
    return last.layers


def check_pair(task, rows, inputs, chosen, classes=3):
    """Two networks with their own rows, seeds and moments, together and then each alone."""
    rng, guards, pupils = np.random.default_rng(rows), Guards(), []
    for seed in 1, 2**63:
        layers, x, y = problem(task, rows, inputs, chosen, classes)
        layers = [rng.permuted(layer, axis=1) for layer in layers]
        moments = [rng.random((2, *layer.shape), np.float32) for layer in layers]
        x, y = guards.around(rng.permutation(x)), guards.around(y)
        pupils.append(Pupil(Snapshot(layers, moments, 5, 2), x, y, seed))
    with mock.patch.object(compiled, "allocate", guards.allocate):
        *_, together = compiled.train(pupils, task, chosen, [chosen.epochs])
    assert guards.intact()
    for pupil, paired in zip(pupils, together, strict=True):
        *_, [alone] = compiled.train([pupil], task, chosen, [chosen.epochs])
        assert all(map(np.array_equal, paired.layers, alone.layers))
        assert all(map(np.array_equal, paired.moments, alone.moments))


def check_against_torch(task, rows, inputs, chosen, classes=3):
    layers, x, y = problem(task, rows, inputs, chosen, classes)
    guards = Guards()
    with mock.patch.object(compiled, "allocate", guards.allocate):
        ours = final(compiled, layers, guards.around(x), guards.around(y), task, chosen)
        outputs = compiled.predict(ours, chosen.activation, guards.around(x))
    assert guards.intact()
    theirs = final(plain, layers, x, y, task, chosen)
    for start, mine, expected in zip(layers, ours, theirs, strict=True):
        np.testing.assert_allclose(mine, expected, atol=2e-6 + 0.01 * abs(expected - start).mean())
    expected = to_module(ours, chosen.activation)(torch.tensor(x)).detach().numpy()
    np.testing.assert_allclose(outputs, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("task", "activation", "optimizer"),
    list(itertools.product(TASKS, ["tanh", "relu"], ["sgd", "adam"])),
)
@settings(max_examples=12)
@given(
    width=st.integers(1, 70),
    depth=st.integers(1, 4),
    inputs=st.integers(1, 37),
    batch=st.sampled_from([1, 2, 3, 4, 5, 6, 7, 20, 63, 64, 65, 66, 129, 200]),
    batches=st.floats(0.5, 3.9),
    classes=st.sampled_from([3, 4, 5, 6, 19]),
    decay=st.sampled_from([0, 0.1]),
    schedule=st.sampled_from(["constant", "linear"]),
)
@example(width=13, depth=2, inputs=9, batch=7, batches=2.5, classes=3, decay=0, schedule="constant")
@example(width=53, depth=3, inputs=8, batch=130, batches=1.6, classes=6, decay=0, schedule="linear")
def test_weights_agree_with_torch(
    task, activation, optimizer, width, depth, inputs, batch, batches, classes, decay, schedule
):
    rate = 0.02 if optimizer == "sgd" else 0.002
    chosen = Settings(width, depth, activation, batch, rate, 3, optimizer, decay, schedule)
    check_against_torch(task, max(1, int(batch * batches)), inputs, chosen, classes)


@pytest.mark.parametrize("task", TASKS)
@settings(max_examples=100)
@given(
    chosen=st.builds(
        Settings,
        width=st.integers(1, compiled.WIDEST_PAIR),
        depth=st.integers(1, 4),
        activation=st.sampled_from(["tanh", "relu"]),
        batch_size=st.sampled_from([1, 2, 3, 4, 5, 7, 9, 17, 25, 65, 200]),
        epochs=st.just(2),
        optimizer=st.sampled_from(["sgd", "adam"]),
        weight_decay=st.sampled_from([0, 0.1]),
        schedule=st.sampled_from(["constant", "linear"]),
    ),
    rows=st.integers(1, 140),
    inputs=st.integers(1, 37),
    classes=st.sampled_from([3, 4, 5, 19]),
)
def test_each_of_a_pair_gets_exactly_the_weights_that_it_gets_alone(
    task, chosen, rows, inputs, classes
):
    check_pair(task, rows, inputs, chosen, classes)


def test_one_of_a_pair_may_diverge_without_harm_to_the_other():
    chosen = Settings(5, epochs=2)
    layers, x, y = problem("regression", 40, 3, chosen)
    pupils = [Pupil(Snapshot(layers), rows, y, 2**63 + 5) for rows in (x * np.nan, x)]
    *_, (diverged, sound) = compiled.train(pupils, "regression", chosen, [2])
    assert np.isnan(diverged.layers[-1]).all()
    assert all(
        map(np.array_equal, sound.layers, final(compiled, layers, x, y, "regression", chosen))
    )


def test_folds_of_unequal_size_give_the_same_results_in_pairs_as_on_a_core_each():
    objective = evo.NetworkObjective(evo.moons(rows=154), 5)
    in_pairs, apart = (
        cores.call_with(count, objective.fold_models, {"width": 4}) for count in (1, 5)
    )
    assert len(in_pairs.rows) % 5 > 0
    assert np.array_equal(in_pairs.predictions, apart.predictions)


def in_new_process(code, **environment):
    environment = {**os.environ, **environment}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


def test_weights_agree_with_torch_on_a_processor_without_avx():
    in_new_process(
        f"""
import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})
from test_compiled_trainer import *
assert compiled.LANES == 4
for task, activation, optimizer, width in itertools.product(
    TASKS, ["tanh", "relu"], ["sgd", "adam"], [3, 11, 21]
):
    check_against_torch(task, 83, 9, Settings(width, 2, activation, 70, 0.002, 3, optimizer, 0.1))
    check_pair(task, 83, 9, Settings(5, 2, activation, width, 0.002, 3, optimizer, 0.1))
""",
        NUMBA_CPU_NAME="generic",
        NUMBA_CPU_FEATURES="",
    )


def test_it_imports_where_no_folder_can_hold_the_compiled_code(tmp_path):
    # A file in the place of each folder stops even root from writing there.
    package = tmp_path / "evo_lib"
    shutil.copytree(Path(evo.__file__).parent, package, ignore=shutil.ignore_patterns("__py*"))
    (blocked := package / "training" / "compiled" / "__pycache__").touch()
    folders = dict.fromkeys(["XDG_CACHE_HOME", "HOME", "NUMBA_CACHE_DIR"], str(blocked))
    code = f"""
import sys; sys.path.insert(0, {str(tmp_path)!r})
from evo_lib.training import compiled
print(compiled.__file__, compiled.kernel.run.signatures)"""
    assert (
        in_new_process(code, **folders).strip() == f"{package / 'training/compiled/__init__.py'} []"
    )


def test_an_edit_to_any_source_of_the_kernel_is_compiled(tmp_path):
    package = tmp_path / "evo_lib"
    shutil.copytree(Path(evo.__file__).parent, package, ignore=shutil.ignore_patterns("__py*"))
    code = f"""
import sys; sys.path.insert(0, {str(tmp_path)!r})
import numpy as np
from evo_lib.training import compiled
print(compiled.predict([np.ones((2, 1), np.float32)] * 2, "relu", np.full((1, 1), 5))[0, 0])"""
    assert float(in_new_process(code)) == 7
    vectors = package / "training" / "compiled" / "vectors.py"
    vectors.write_text(vectors.read_text().replace("llvm.fmul", "llvm.fadd"))
    assert float(in_new_process(code)) > 7
    for source in compiled.kernel.SOURCES:
        for module in re.findall(r"^(?:from|import) (evo_lib\S*)", source.read_text(), re.M):
            assert Path(sys.modules[module].__file__) in compiled.kernel.SOURCES


def test_only_what_needs_torch_is_lost_without_it():
    code = """
import sys; sys.modules["torch"] = None
import evo_lib as evo
data = evo.people()
model = evo.NetworkObjective(data).fit({"epochs": 1})
evo.tune, evo.Workbench, evo.report, evo.plots
for needs_torch in model.to_torch, lambda: evo.NetworkObjective(data, trainer="torch"):
    try:
        needs_torch()
    except ImportError as error:
        print(error)"""
    assert in_new_process(code).count("pip install torch") == 2


@pytest.mark.parametrize("width", [5, 40])
def test_pauses_change_nothing(width, monkeypatch):
    chosen = Settings(width, batch_size=70, epochs=4, schedule="linear")
    job = *problem("binary", 150, 4, chosen), "binary", chosen
    unbroken = final(compiled, *job)
    monkeypatch.setattr(compiled, "SLICE", 1)
    assert all(map(np.array_equal, final(compiled, *job), unbroken))


@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_a_prediction_does_not_depend_on_the_rows_beside_it(activation):
    layers, x, _ = problem("multiclass", 135, 5, Settings(21))
    alone = [compiled.predict(layers, activation, row[None])[0] for row in x]
    assert np.array_equal(compiled.predict(layers, activation, x), alone)


def test_tanh_is_accurate_and_nan_survives_both_activations():
    identity = [np.array([[0], [1]], np.float32)] * 2
    x = np.linspace(-12, 12, 20_001, dtype=np.float32)[:, None]
    assert abs(compiled.predict(identity, "tanh", x) - np.tanh(x)).max() < 5e-7
    for activation in ("tanh", "relu"):
        assert np.isnan(compiled.predict(identity, activation, x[:1] * np.nan)).all()


def test_the_callers_float_mode_is_restored():
    compiled.predict(initial_layers(1, 1, Settings(), 0), "relu", np.ones((1, 1)))
    assert np.float32(1e-38) / np.float32(100) > 0


def test_layers_that_do_not_fit_never_reach_the_kernel():
    with pytest.raises(ValueError, match="no network for 4 inputs"):
        compiled.predict(initial_layers(3, 1, Settings(), 0), "relu", np.ones((2, 4)))


def test_every_order_of_rows_is_equally_likely():
    orders = [tuple(batch_order(4, np.uint64(9), epoch)) for epoch in range(12_000)]
    counts = np.array([orders.count(order) for order in itertools.permutations(range(4))])
    assert counts.sum() == 12_000
    assert ((counts - 500) ** 2 / 500).sum() < 50  # chi-squared with 23 degrees of freedom
    assert not np.array_equal(*(batch_order(50, np.uint64(seed), 0) for seed in (9, 10)))


def test_initial_weights_are_xavier_uniform_with_zero_biases():
    first = initial_layers(100, 1, Settings(width=50), 0)[0]
    assert not first[0].any()
    assert abs(first[1:]).max() == pytest.approx(0.2, abs=0.001)
    assert first[1:].std() == pytest.approx(0.2 / 3**0.5, rel=0.03)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_the_torch_trainer_on_cuda_agrees_with_the_compiled_one(table):
    params = {"epochs": 3, "activation": "tanh", "learning_rate": 0.002}
    torch.cuda.reset_peak_memory_stats()
    objective = evo.NetworkObjective(table, folds=2, trainer="torch", device="cuda")
    before = torch.cuda.max_memory_allocated()
    theirs = objective.fold_models(params).predictions
    assert torch.cuda.max_memory_allocated() > before
    ours = evo.NetworkObjective(table, folds=2).fold_models(params).predictions
    np.testing.assert_allclose(ours, theirs, rtol=1e-3)
