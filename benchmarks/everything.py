"""Every public entry on a small input and on one ten times as large.

Each is called twice and the second call is timed, so compiling and importing count only where
they are the subject. A growth of about 10 is linear.
"""

import subprocess
import sys
import tempfile
import time
from functools import partial
from io import BytesIO
from pathlib import Path

import ipywidgets as widgets
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.tree import DecisionTreeClassifier

import evo_lib as evo
from evo_lib.dataset.encoding import Encoder

PLAIN = [evo.RandomSearch, evo.HillClimb, evo.SteadyState, evo.Generational, evo.Regularized]
PARAMS = {"width": 24, "epochs": 20, "batch_size": 32}
TARGETS = "binary", "multiclass", "regression"
QUIET = {"progress": False}


def shipments(rows):
    """An invented table with blanks, categories, dates, and a target of each kind."""
    rng = np.random.default_rng(7)
    frame = pd.DataFrame(rng.lognormal(size=(rows, 9)).round(3)).add_prefix("measure ")
    frame["port"] = rng.choice([f"port {letter}" for letter in "ABCDEFGHIJKL"], rows)
    frame["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=rows), "D")
    delay = np.log(frame["measure 0"]) * np.log(frame["measure 1"]) + rng.normal(size=rows) / 2
    frame.loc[rng.random(rows) < 0.05, "measure 2"] = np.nan
    kinds = np.where(delay > 0, "late", "early"), pd.qcut(delay, 4, list("wxyz")), delay.round(3)
    return frame, dict(zip(TARGETS, kinds, strict=True))


def tables(scale, folder):
    frame, targets = shipments(2000 * scale)
    size, table = f"{len(frame):,} rows", frame.assign(answer=targets["binary"])
    table.to_csv(folder / "clean.csv", index=False)
    table.to_csv(folder / "euro.csv", index=False, sep=";", decimal=",", encoding="utf-16")
    table.to_excel(folder / "book.xlsx", index=False)
    for name in "clean.csv", "euro.csv", "book.xlsx":
        yield f"read_table, {name}", size, partial(evo.read_table, folder / name)
    yield "load a DataFrame", size, partial(evo.load, table, "answer")
    data = evo.load(table, "answer")
    yield "show a Dataset", size, data._repr_html_
    yield "encode", size, lambda: Encoder.fit(data).inputs(table)
    for task, answer in targets.items():
        objective = evo.NetworkObjective(evo.load(frame.assign(answer=answer), "answer"))
        yield f"NetworkObjective, {task}", size, partial(objective, PARAMS)
    yield "ClassicObjective", size, partial(evo.ClassicObjective(data), PARAMS)
    by_torch = evo.NetworkObjective(data, folds=1, trainer="torch")
    yield "torch trainer, 2 epochs", size, partial(by_torch, PARAMS | {"epochs": 2})
    yield "fit", size, partial(evo.NetworkObjective(data).fit, PARAMS)
    result = evo.tune(data, 8, **QUIET)
    yield "tune, 8 trials", size, partial(evo.tune, data, 8, **QUIET)
    yield "report and save", size, lambda: evo.report(result).save(folder / "report.html")
    for name in "predict", "predict_proba", "scores":
        yield name, size, partial(getattr(result.model, name), table)
    model = evo.Model.average([result.model] * scale)
    size = f"{len(model.networks)} networks"
    yield "save a model", size, partial(model.save, folder / "model.npz")
    yield "load_model", size, partial(evo.load_model, folder / "model.npz")
    yield "to_torch", size, model.to_torch


def drawn(plot, subject):
    plot(subject, ax=Figure(layout="constrained").subplots()).figure.savefig(BytesIO())


def searches(scale, folder):
    landscape, budget = evo.people_landscape(), 200 * scale
    space, size = landscape.space, f"{budget:,} trials"

    def run(kind, **options):
        return evo.Search(space, landscape, kind(), **options).run(budget, **QUIET)

    for kind in [*PLAIN, evo.NSGA2, evo.Guided]:
        yield kind.__name__, size, partial(run, kind)
    journal = folder / "run.jsonl"
    search = run(evo.SteadyState, journal=journal)
    yield "resume a journal", size, partial(run, evo.SteadyState, journal=journal)
    yield "to_frame", size, search.to_frame
    yield "describe_generation", size, partial(evo.describe_generation, search, 100)
    for name in [
        "convergence",
        "population",
        "diversity",
        "family_tree",
        "importance",
        "landscape_slice",
    ]:
        yield f"plots.{name}", size, partial(drawn, getattr(evo.plots, name), search)
    yield "plots.pareto", size, partial(drawn, evo.plots.pareto, run(evo.NSGA2))

    many = {"seeds": 10 * scale, "budget": 50, "workers": 1, **QUIET}
    size = f"{many['seeds']} seeds"
    compare = partial(evo.compare, space, landscape, [kind() for kind in PLAIN], **many)
    grid = {"population_size": [4, 16], "mutation_rate": [0.1, 0.5]}
    sweep = partial(evo.sweep, space, landscape, evo.SteadyState(), **many, **grid)
    for name, work in {"compare": compare, "sweep": sweep}.items():
        yield f"{name} and its tests", size, lambda work=work: work().tests()
    for name, result in {"comparison": compare, "distributions": compare, "sweep": sweep}.items():
        yield f"plots.{name}", size, partial(drawn, getattr(evo.plots, name), result())

    plane = evo.Space(x=range(100), y=range(100 * scale))
    size, path = f"{plane.size:,} settings", folder / "plane.npz"
    record = partial(evo.Landscape.record, plane, lambda p: p["x"] * p["y"], path, workers=1)
    yield "Landscape.record", size, partial(record, **QUIET)
    yield "Landscape.load", size, partial(evo.Landscape.load, path)

    frame, targets = shipments(300)
    depths = {"max_depth": range(1, 30), "min_samples_leaf": range(1, 30)}
    tuner = evo.EvolutionSearchCV(DecisionTreeClassifier(), depths, budget=10 * scale)
    fit = partial(tuner.fit, frame.iloc[:, :2], targets["binary"])
    yield "EvolutionSearchCV", f"{tuner.budget} trials", fit


def inside(widget):
    yield widget
    for child in getattr(widget, "children", ()):
        yield from inside(child)


def workbench(scale, folder):
    """The kernel's part of each action, without training; `benchmarks.workbench` adds both."""
    bench = evo.Workbench(objective=evo.people_landscape(), generations=50 * scale)
    size = f"{len(bench.wait().history)} trials"
    controls = {getattr(control, "description", None): control for control in inside(bench)}
    tabs = next(control for control in inside(bench) if isinstance(control, widgets.ToggleButtons))

    def nudge(name, step):
        controls[name].value += step
        bench.wait()

    def press(name):
        controls[name].click()
        bench.wait()

    def visit(tab):
        tabs.value = tab
        bench.wait()

    for name, step in {"Population size": 1, "Mutation rate": -0.1, "Seed": 1}.items():
        yield f"workbench, move {name}", size, partial(nudge, name, step)
    controls["File name"].value = str(folder / "saved")
    for name in "Step", "Clear", "Save figure", "Save history":
        yield f"workbench, {name}", size, partial(press, name)
    for tab in tabs.options[1:]:
        yield f"workbench, tab {tab}", size, partial(visit, tab), partial(visit, "Curve")
    visit("Microscope")
    yield "workbench, scrub", size, partial(nudge, "Generation shown", -1)
    bench.close()


def seconds(work, prepare=lambda: None):
    for _ in range(2):
        prepare()
        started = time.perf_counter()
        work()
    return time.perf_counter() - started


def main():
    for arguments in ["-c", "pass"], ["-c", "import evo_lib"], ["-m", "evo_lib"]:
        command = partial(subprocess.run, [sys.executable, *arguments], check=True)
        print(
            f"python {' '.join(arguments)}: {seconds(partial(command, capture_output=True)):.2f} s"
        )
    rows = {}
    for group in tables, searches, workbench:
        for scale in 1, 10:
            with tempfile.TemporaryDirectory() as folder:
                for name, size, *work in group(scale, Path(folder)):
                    rows.setdefault(name, [size]).append(1000 * seconds(*work))
    table = pd.DataFrame.from_dict(rows, "index", columns=["small input", "ms", "ms at 10x"])
    table["growth"] = table["ms at 10x"] / table["ms"]
    print(table.to_markdown(floatfmt=("", "", ",.1f", ",.1f", ".1f")))


if __name__ == "__main__":
    main()
