"""The file from which population-based training goes on."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import evo_lib as evo

STORED = Path(__file__).parents[1] / "formats" / "snapshot-1.npz"
PARAMS = {"width": 2, "epochs": 3}


@pytest.fixture(scope="module")
def objective():
    return evo.NetworkObjective(evo.people(), 2, "brier")


def go_on(objective, folder):
    trial = SimpleNamespace(parent_folder=folder, folder=folder / "next")
    return objective.go_on(PARAMS, trial)["error"]


def test_a_stored_snapshot_of_format_1_goes_on(objective, tmp_path):
    shutil.copy(STORED, tmp_path / "snapshot.npz")
    in_one_go = objective({**PARAMS, "epochs": 6})["error"]
    assert go_on(objective, tmp_path) == pytest.approx(in_one_go, rel=1e-4)


def test_fuzzed_bytes_are_refused_or_harmless(objective, tmp_path, fuzz_rounds):
    rng, original = np.random.default_rng(0), STORED.read_bytes()
    shutil.copy(STORED, tmp_path / "snapshot.npz")
    expected = go_on(objective, tmp_path)
    for _ in range(fuzz_rounds):
        content, at = bytearray(original), rng.integers(len(original))
        content[at : at + rng.choice([0, 1, 1, 1, 8, 10**6])] = rng.bytes(rng.choice([0, 1, 1, 8]))
        (tmp_path / "snapshot.npz").write_bytes(content)
        try:
            error = go_on(objective, tmp_path)
        except ValueError as refusal:
            assert str(refusal).startswith("Cannot open")
        else:
            assert error == expected


@pytest.mark.parametrize("odd", [None, True, -1, 0.5, 10**30, np.nan, "x", [], [[]], {}])
@pytest.mark.parametrize("place", ["folds", 0, 1, 2])
def test_a_damaged_header_is_refused(objective, tmp_path, place, odd):
    arrays = dict(np.load(STORED))
    header = json.loads(arrays["header"].tobytes())
    node = header if place == "folds" else header["folds"][1]
    node[place] = odd
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    np.savez(tmp_path / "snapshot.npz", **arrays)
    with pytest.raises(ValueError, match="Cannot open"):
        go_on(objective, tmp_path)


@pytest.mark.parametrize(
    "change", [lambda stack: stack[:2], lambda stack: stack[:, 1:], lambda stack: stack.astype(str)]
)
def test_weights_of_another_shape_or_type_are_refused(objective, tmp_path, change):
    arrays = dict(np.load(STORED))
    np.savez(tmp_path / "snapshot.npz", **arrays | {"fold1_layer0": change(arrays["fold1_layer0"])})
    with pytest.raises(ValueError, match=r"Cannot open|another shape"):
        go_on(objective, tmp_path)
