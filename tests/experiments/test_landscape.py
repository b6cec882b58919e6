import copy
import json
import math
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import evo_lib as evo

SPACE = evo.Space(width=[2, 4, 8], epochs=[1, 5], kind=["a", "b"])
FIXTURE = Path(__file__).parents[1] / "formats" / "landscape-1.npz"


def objective(params):
    if (params["width"], params["kind"]) == (2, "b"):
        return math.nan
    error = 1 / params["width"] + 1 / params["epochs"] + (params["kind"] == "b")
    return {"error": error, "weights": 10 * params["width"], "remark": "not a number"}


def same(one, other):
    tables = zip(one.metrics.values(), other.metrics.values(), strict=True)
    return (
        (one.space, one.label, list(one.metrics)) == (other.space, other.label, list(other.metrics))
    ) and all(np.array_equal(a, b, equal_nan=True) for a, b in tables)


@pytest.fixture(scope="module")
def landscape():
    return evo.Landscape.record(SPACE, objective)


def test_a_search_cannot_tell_the_recording_from_the_objective(landscape):
    live, recorded = (
        evo.Search(SPACE, each, evo.SteadyState(4)).run(12) for each in (objective, landscape)
    )
    assert [(t.genome, t.error) for t in live.history] == [
        (t.genome, t.error) for t in recorded.history
    ]
    assert "recorded error" in repr(recorded)
    assert landscape({"width": 4.0, "epochs": np.int64(1), "kind": "a"}) == {
        "error": 1.25,
        "weights": 40,
    }


def test_optimum_and_ranks_with_ties_and_failures():
    landscape = evo.Landscape({"x": range(5)}, {"error": [0.3, 0.1, -math.inf, 0.1, math.nan]})
    assert (landscape.optimum, landscape.best_params) == (0.1, {"x": 1})
    errors = 0.1, 0.2, 0.3, math.inf, math.nan
    assert [landscape.rank(error) for error in errors] == [1, 3, 3, 4, 4]
    assert [landscape.threshold(share) for share in (0, 0.4, 0.6, 1)] == [0.1, 0.1, 0.3, 0.3]


def test_a_landscape_of_failures_has_no_optimum():
    landscape = evo.Landscape.record(SPACE, lambda params: math.inf)
    assert landscape.optimum is None
    assert "12 failed" in repr(landscape)
    with pytest.raises(ValueError, match="every one failed"):
        _ = landscape.best_params


def test_a_part_has_its_own_optimum_whatever_the_order_of_its_genes(landscape):
    space = evo.Space(kind=["b", "a"], width=[2, 4], epochs=[5])
    part = landscape.within(space)
    assert same(part, evo.Landscape.record(space, objective))
    assert (part.optimum, landscape.optimum) == (1 / 4 + 1 / 5, 1 / 8 + 1 / 5)


def test_another_metric_can_be_the_error(landscape):
    by_size = landscape.scored_by("weights")
    assert (by_size.optimum, by_size.label) == (20, "recorded weights")
    assert by_size.fingerprint != landscape.fingerprint
    assert same(by_size.scored_by("error"), landscape)


def test_each_ladder_of_epochs_is_trained_once(landscape):
    trained = []

    class Ladder:
        def __call__(self, params):
            return objective(params)

        def along_epochs(self, params, epochs):
            trained.append(params)
            return [objective(params | {"epochs": count}) for count in epochs]

    assert same(evo.Landscape.record(SPACE, Ladder()), landscape)
    assert len(trained) == 6

    class Penalised(Ladder):
        def __call__(self, params):
            return 100 + params["width"]

    assert evo.Landscape.record(SPACE, Penalised()).optimum == 102


def test_the_frame_has_a_row_for_each_setting(landscape):
    frame = landscape.to_frame()
    assert frame.shape == (12, 2)
    assert frame.loc[(8, 5, "b"), "error"] == 1 / 8 + 1 / 5 + 1


def test_saved_and_stored_files_open(landscape, tmp_path):
    evo.Landscape.record(SPACE, objective, tmp_path / "new" / "mine.npz")
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["mine.npz"]
    loaded = evo.Landscape.load(tmp_path / "new" / "mine.npz")
    assert same(loaded, landscape)
    assert loaded.fingerprint == landscape.fingerprint
    assert same(evo.Landscape.load(FIXTURE), landscape)


def test_awkward_values_survive_a_file(tmp_path):
    space = evo.Space({"layers": [(8, 8), [4]], "<b>": [True, 1, None, math.nan], "header": [2]})
    made = evo.Landscape(
        space, {"error": np.arange(8).reshape(2, 4, 1), "file": np.ones((2, 4, 1))}
    )
    loaded = evo.Landscape.load(made.save(tmp_path / "odd.npz")).within(space)
    assert [loaded(space.decode(genome))["error"] for genome in space.genomes()] == list(range(8))


def test_an_unusable_path_is_found_before_the_work(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match="file"):
        evo.Landscape.record(SPACE, pytest.fail, tmp_path / "file" / "mine.npz")


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda it: it({"width": 3, "epochs": 1, "kind": "a"}), "width must be one of"),
        (lambda it: it({"width": 2, "epochs": 1}), "params"),
        (lambda it: it({"width": 2, "epochs": 1, "kind": "a", "depth": 3}), "params"),
        (lambda it: it(None), "params"),
        (lambda it: it.rank("0.1"), "error"),
        (lambda it: it.threshold(2), "share"),
        (lambda it: it.scored_by("weight"), "Did you mean 'weights'"),
        (lambda it: it.within({"width": [2]}), "recorded genes"),
        (lambda it: it.within({**SPACE.genes, "width": [3]}), "width must be one of"),
        (lambda it: it.save(None), "path"),
        (lambda it: it.record(None, objective), "space"),
        (lambda it: it.record(SPACE, None), "objective"),
        (lambda it: it.record(SPACE, lambda params: "low"), "objective's result"),
        (lambda it: it.record(SPACE, objective, workers=0), "workers"),
        (lambda it: it.record(SPACE, objective, progress="no"), "progress"),
        (lambda it: it.record(evo.toys.OneMax(40).space, objective), "settings in space"),
        (lambda it: evo.Landscape(SPACE, [1]), "metrics"),
        (lambda it: evo.Landscape(SPACE, {}), "metrics"),
        (lambda it: evo.Landscape(SPACE, {"error": [1, 2]}), r"shape \(3, 2, 2\)"),
        (lambda it: evo.Landscape(SPACE, it.metrics, labels={"error": 1}), "labels"),
    ],
)
def test_bad_arguments_are_named(landscape, call, named):
    with pytest.raises((TypeError, ValueError), match=named):
        call(landscape)


def load_or_refuse(path):
    tracemalloc.start()
    try:
        return evo.Landscape.load(path)
    except ValueError as error:
        assert str(error).startswith("Cannot open")
        return None
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 50e6


@pytest.mark.parametrize("version", [1, 2])
def test_fuzzed_bytes_are_refused_or_harmless(version, tmp_path, fuzz_rounds):
    fixture = FIXTURE.with_name(f"landscape-{version}.npz")
    landscape = evo.Landscape.load(fixture)
    rng, path, refused = np.random.default_rng(0), tmp_path / "fuzzed.npz", 0
    for _ in range(fuzz_rounds):
        content = bytearray(fixture.read_bytes())
        at, length = rng.integers(len(content)), rng.integers(1, 9)
        removed, added = [(length, length), (length, 0), (0, length), (10**6, 0)][rng.integers(4)]
        content[at : at + removed] = rng.bytes(added)
        path.write_bytes(content)
        loaded = load_or_refuse(path)
        refused += loaded is None
        assert loaded is None or (repr(loaded), loaded.fingerprint) == (
            repr(landscape),
            landscape.fingerprint,
        )
    assert refused > fuzz_rounds / 2


def test_fuzzed_contents_are_refused_or_read_as_written(tmp_path, fuzz_rounds):
    rng, path, refused = np.random.default_rng(1), tmp_path / "fuzzed.npz", 0
    junk = [None, True, -1, 2, 10**30, 0.5, math.nan, "", "error", "weights", [], {}, [[1]], [8, 2]]
    tables = [np.zeros(shape, kind) for shape in ((), 12, (3, 2, 2)) for kind in "?UcfiM"]
    with np.load(FIXTURE) as archive:
        stored = dict(archive)
    for _ in range(fuzz_rounds):
        arrays = dict(stored)
        header = json.loads(arrays.pop("header").tobytes())
        lists = header["metrics"], *header["space"].values()
        parts = [arrays, header, header, header["space"], header["labels"], *lists]
        part = parts[rng.integers(len(parts))]
        key = (list(part) if isinstance(part, dict) else range(len(part)))[rng.integers(len(part))]
        if rng.random() < 0.2:
            del part[key]
        else:
            choices = tables if part is arrays else junk
            part[key] = copy.deepcopy(choices[rng.integers(len(choices))])
        np.savez(path, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
        if (loaded := load_or_refuse(path)) is None:
            refused += 1
            continue
        errors = arrays[f"metric_{header['metrics'].index(header['metric'])}"]
        for genome in np.ndindex(errors.shape):
            params = {
                name: header["space"][name][at] for name, at in zip(SPACE, genome, strict=True)
            }
            assert loaded(params)["error"] == pytest.approx(float(errors[genome]), nan_ok=True)
        assert repr(loaded) and len(loaded.to_frame()) == 12
    assert refused > fuzz_rounds / 2


def containers(part):
    if isinstance(part, dict | list) and part:
        yield part
        for inner in part.values() if isinstance(part, dict) else part:
            yield from containers(inner)


def test_fuzzed_conditions_and_constraints_are_refused_or_usable(tmp_path, fuzz_rounds):
    rng, path, refused = np.random.default_rng(3), tmp_path / "fuzzed.npz", 0
    junk = [None, True, 0, 2, 10**30, 0.5, "", "a", "kind", [], {}, ["a"], {"extra": [1]}]
    tables = [np.zeros((2, 2, 3), kind) for kind in "?Uf"] + [np.ones(12), np.ones((2, 2, 3))]
    with np.load(FIXTURE.with_name("landscape-2.npz")) as archive:
        stored = dict(archive)
    for _ in range(fuzz_rounds):
        arrays = dict(stored)
        header = json.loads(arrays.pop("header").tobytes())
        parts = [arrays, *containers(header)]
        part = parts[rng.integers(len(parts))]
        key = (list(part) if isinstance(part, dict) else range(len(part)))[rng.integers(len(part))]
        choices = tables if part is arrays else junk
        part[key] = copy.deepcopy(choices[rng.integers(len(choices))])
        if rng.random() < 0.2:
            del part[key]
        np.savez(path, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
        if (loaded := load_or_refuse(path)) is None:
            refused += 1
            continue
        assert len(loaded.to_frame()) == len(loaded.errors) == loaded.space.size
        assert loaded(loaded.best_params)["error"] == loaded.optimum and repr(loaded)
    assert fuzz_rounds / 2 < refused < fuzz_rounds


def test_an_interrupted_recording_goes_on_unless_something_changed(tmp_path):
    calls, factor, space, path = [], [1], {"x": range(8)}, tmp_path / "x.npz"

    def scaled(params):
        calls.append(params["x"])
        if len(calls) == 6:
            raise KeyboardInterrupt
        return factor[0] * params["x"]

    with pytest.raises(KeyboardInterrupt):
        evo.Landscape.record(space, scaled, path, workers=1)
    with pytest.raises(ValueError, match="other settings"):
        evo.Landscape.record({"x": range(1, 9)}, scaled, path)
    factor[0] = 2
    with pytest.raises(ValueError, match="another objective"):
        evo.Landscape.record(space, scaled, path)
    factor[0], before = 1, len(calls)
    recorded = evo.Landscape.record(space, scaled, path, workers=1)
    assert recorded.metrics["error"].tolist() == list(range(8))
    assert calls[before:] == [1, 5, 6, 7]
    assert list(tmp_path.iterdir()) == [path]


def test_a_killed_recording_goes_on(tmp_path):
    script = """
import os, signal, sys, evo_lib as evo
def objective(params):
    print(params["x"], flush=True)
    if str(params["x"]) in sys.argv:
        os.kill(os.getpid(), signal.SIGKILL)
    return 1 + params["x"] ** 2
evo.Landscape.record({"x": range(200)}, objective, "x.npz", workers=1, progress=False)
"""
    command = [sys.executable, "-c", script]
    assert subprocess.run([*command, "150"], cwd=tmp_path, capture_output=True).returncode == -9
    again = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    assert list(map(int, again.stdout.split())) == [0, *range(150, 200)]
    assert evo.Landscape.load(tmp_path / "x.npz").errors.tolist() == [1 + x * x for x in range(200)]


def test_fuzzed_notes_never_give_a_wrong_landscape(landscape, tmp_path, fuzz_rounds):
    rng, path, notes = np.random.default_rng(2), tmp_path / "x.npz", tmp_path / "x.npz.unfinished"
    calls = []

    def interrupted(params):
        calls.append(params)
        if len(calls) == 10:
            raise KeyboardInterrupt
        return objective(params)

    with pytest.raises(KeyboardInterrupt):
        evo.Landscape.record(SPACE, interrupted, path, workers=1)
    whole = notes.read_bytes()
    for _ in range(fuzz_rounds // 4):
        content, at = bytearray(whole), rng.integers(len(whole))
        content[at : at + rng.choice([0, 1, 10**6])] = rng.choice([b"", b"7", b"\n"]).item()
        notes.write_bytes(content)
        assert same(evo.Landscape.record(SPACE, interrupted, path, workers=1), landscape)


def test_ties_make_the_best_share_larger_than_its_name():
    landscape = evo.Landscape({"x": range(10)}, {"error": [1, 2, 2, 2, 3, 4, 5, 6, 7, math.nan]})
    assert landscape.share(landscape.threshold(0.2)) == 0.4
    assert [landscape.share(error) for error in (0, 1, math.inf)] == [0, 0.1, 0.9]


def nested():
    """Seven settings: the rule forbids one of eight."""
    space = evo.Space(
        kind=["a", "b"], size=evo.Range(1, 2, whole=True), extra=evo.When([1, 2, 3], kind="b")
    )
    return space.where(lambda params: params != {"kind": "b", "size": 1, "extra": 3})


def nested_score(params):
    return params.get("extra", 0) * 10 - params["size"]


def test_conditions_and_constraints_count_each_setting_once(tmp_path):
    calls, space = [], nested()
    counting = evo.maximize(lambda params: calls.append(params) or nested_score(params))
    made = evo.Landscape.record(space, counting, tmp_path / "x.npz", workers=1)
    assert len(calls) == 7
    stored = evo.Landscape.load(FIXTURE.with_name("landscape-2.npz"))
    for landscape in made, evo.Landscape.load(tmp_path / "x.npz"), stored, stored.within(space):
        assert landscape.best_params == {"kind": "b", "size": 2, "extra": 3}
        assert sorted(landscape.to_frame()["score"]) == sorted(map(nested_score, calls))
        assert (landscape.rank(2), landscape.space.size) == (7, 7)
        assert "7 recorded settings, 0 failed" in repr(landscape)
        assert "Best recorded score: 28" in repr(landscape)
        search = evo.Search(landscape.space, landscape, evo.RandomSearch()).run(50)
        assert (len(search.history), search.best.score) == (7, 28)


@pytest.mark.parametrize("gene", [evo.Range(0, 1), evo.Range(1, 50, log=True, whole=True)])
def test_a_range_is_refused_with_a_way_on(gene):
    with pytest.raises(ValueError, match=r"gene 'x' is Range.*narrow\(x="):
        evo.Landscape.record({"x": gene}, pytest.fail)
