"""Every public entry on a small input and on one ten times as large.

Each is called twice and the second call is timed, so compiling and importing count only where
they are the subject. A growth of about 10 is linear.

    python -m benchmarks.everything [tables searches experiments training workbench]
"""

import math
import subprocess
import sys
import tempfile
import time
from functools import partial
from io import BytesIO
from pathlib import Path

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
OF_A_SEARCH = (
    "convergence",
    "population",
    "diversity",
    "family_tree",
    "importance",
    "landscape_slice",
)
RICH = evo.Space(
    rate=evo.Range(1e-5, 1, log=True),
    width=evo.Range(8, 512, log=True, whole=True),
    optimizer=["sgd", "adam"],
    momentum=evo.When(evo.Range(0, 1), optimizer="sgd"),
).where(lambda params: params["width"] > 10)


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


def rich(params, epochs=10):
    """A score for RICH, with a learning curve."""
    last = 1 - abs(math.log10(params["rate"]) + 2) / 10 - 2 / params["width"]
    for epoch in range(1, epochs + 1):
        yield last - (1 - params.get("momentum", 0.5)) / epoch


class Nudge(evo.Strategy):
    def breed(self, search, rng):
        while True:
            yield evo.operators.redraw(search.best.genome, search.space, 0.3, rng)


def step_by_step(toy, budget):
    search = evo.Search(toy.space, toy, evo.SteadyState())
    for total in range(1, budget + 1):
        search.run(total, stall=budget, **QUIET)


def searches(scale, folder):
    landscape, budget = evo.people_landscape(), 200 * scale
    size = f"{budget:,} trials"

    def run(kind, space=landscape.space, objective=landscape, budget=budget, **options):
        return evo.Search(space, objective, kind(), **options).run(budget, **QUIET)

    def children(kind):
        """How many it breeds for so many trials, with those that it keeps or refuses as repeats."""
        search = run(kind)
        repeats = sum(map(len, search.repeats.values()))
        return len(search.history) + repeats + sum(len(one.refused) for one in search.history)

    for kind in [*PLAIN, evo.NSGA2, evo.DifferentialEvolution, evo.CMAES]:
        yield kind.__name__, f"{size}, {children(kind):,} children", partial(run, kind)
    on_ranges = partial(run, space=RICH, objective=evo.maximize(rich))
    yield "SteadyState, ranges and curves", size, partial(on_ranges, evo.SteadyState)
    yield "the same, stop_early", size, partial(on_ranges, evo.SteadyState, stop_early=True)
    yield "SteadyState, lag", size, partial(run, partial(evo.SteadyState, lag=8))
    long_curves = partial(rich, epochs=1000 * scale)
    stopping = partial(run, evo.HillClimb, RICH, evo.maximize(long_curves), 10, stop_early=True)
    yield "stop_early, 10 trials", f"{1000 * scale:,} epochs", stopping
    sphere = evo.toys.Sphere(6)
    for kind in evo.Generational, evo.NSGA2, evo.DifferentialEvolution, evo.CMAES:
        crowd = partial(run, partial(kind, 250 * scale), sphere.space, sphere, 1000 * scale)
        yield f"{kind.__name__}, 4 generations", f"{250 * scale} members", crowd
    long = f"{1000 * scale:,} trials"
    yield (
        "a strategy that reads best",
        long,
        partial(run, Nudge, sphere.space, sphere, 1000 * scale),
    )
    yield "one run for each trial", long, partial(step_by_step, sphere, 1000 * scale)
    few = {"budget": 50 * scale}
    yield "Guided", f"{50 * scale} trials", partial(run, evo.Guided, **few)
    yield "Guided, ranges", f"{50 * scale} trials", partial(on_ranges, evo.Guided, **few)
    bits = evo.toys.OneMax(100 * scale)
    yield "Guided, 20 trials", f"{bits.bits} genes", partial(run, evo.Guided, bits.space, bits, 20)
    yield (
        "plots.belief",
        f"{50 * scale} trials",
        partial(drawn, evo.plots.belief, run(evo.Guided, **few)),
    )
    journal = folder / "run.jsonl"
    search = run(evo.SteadyState, journal=journal)
    yield "resume a journal", size, partial(run, evo.SteadyState, journal=journal)
    yield "to_frame", size, search.to_frame
    yield "describe_generation", size, partial(evo.describe_generation, search, 100)
    curved = on_ranges(evo.Generational)
    for name in OF_A_SEARCH:
        yield f"plots.{name}", size, partial(drawn, getattr(evo.plots, name), search)
    for name in "diversity", "importance", "landscape_slice", "learning_curves":
        yield f"plots.{name}, ranges", size, partial(drawn, getattr(evo.plots, name), curved)
    yield "plots.pareto", size, partial(drawn, evo.plots.pareto, run(evo.NSGA2))
    wide = run(evo.SteadyState, bits.space, bits, 100)
    for name in "population", "diversity", "importance":
        yield (
            f"plots.{name}, wide",
            f"{bits.bits} genes",
            partial(drawn, getattr(evo.plots, name), wide),
        )


def experiments(scale, folder):
    landscape = evo.people_landscape()
    many = {"seeds": 10 * scale, "budget": 50, "workers": 1, **QUIET}
    space, size = landscape.space, f"{many['seeds']} seeds"
    compare = partial(evo.compare, space, landscape, [kind() for kind in PLAIN], **many)
    grid = {"population_size": [4, 16], "mutation_rate": [0.1, 0.5]}
    sweep = partial(evo.sweep, space, landscape, evo.SteadyState(), **many, **grid)
    yield "compare and its verdict", size, lambda: compare().verdict
    yield "compare again, from journals", size, partial(compare, journal=folder / "runs")
    yield "sweep and its verdict", size, lambda: sweep().verdict
    result = compare()
    lists = {name: curves.tolist() for name, curves in result.curves.items()}
    yield "Comparison.of searches", size, lambda: evo.Comparison.of(result.searches).verdict
    yield "Comparison.of lists", size, lambda: evo.Comparison.of(lists).verdict
    yield "to_latex", size, result.to_latex
    for name in "comparison", "success", "distributions":
        yield f"plots.{name}", size, partial(drawn, getattr(evo.plots, name), result)
    by_time = partial(evo.plots.comparison, x="time", band="mean")
    yield "plots.comparison, by time", size, partial(drawn, by_time, result)
    yield "plots.ranks", size, partial(drawn, evo.plots.ranks, dict.fromkeys("abcde", result))
    yield "plots.sweep", size, partial(drawn, evo.plots.sweep, sweep())

    plane = evo.Space(x=range(100), y=range(100 * scale))
    size, path = f"{plane.size:,} settings", folder / "plane.npz"
    for note, space in {"": plane, ", where": plane.where(lambda p: p["x"] < p["y"])}.items():
        record = partial(evo.Landscape.record, space, lambda p: p["x"] * p["y"], path, workers=1)
        yield f"Landscape.record{note}", size, partial(record, **QUIET)
        yield f"Landscape.load{note}", size, lambda: evo.Landscape.load(path).optimum

    frame, targets = shipments(300)
    depths = {"max_depth": range(1, 30), "min_samples_leaf": range(1, 30)}
    tuner = evo.EvolutionSearchCV(DecisionTreeClassifier(), depths, budget=10 * scale)
    fit = partial(tuner.fit, frame.iloc[:, :2], targets["binary"])
    yield "EvolutionSearchCV", f"{tuner.budget} trials", fit


def training(scale, folder):
    problem, budget = evo.Playground("spirals"), 36 * scale
    size = f"{budget} trials"

    def run(kind, **options):
        return evo.Search(problem.space, problem, kind(), **options).run(budget, **QUIET)

    yield "spirals", size, partial(run, evo.Generational)
    yield "spirals, stop_early", size, partial(run, evo.Generational, stop_early=True)
    yield "spirals, PopulationBased", size, partial(run, evo.PopulationBased)
    yield "plots.networks", size, partial(drawn, evo.plots.networks, run(evo.Generational))
    short = evo.Search(problem.space, problem, evo.Generational()).run(generations=2 * scale - 1)
    yield (
        "animate and save",
        f"{2 * scale} generations",
        lambda: evo.animate(short).save(folder / "a.gif"),
    )
    yield "plots.schedule", size, partial(drawn, evo.plots.schedule, run(evo.PopulationBased))


def workbench(scale, folder):
    """The kernel's part of each action, without training; `benchmarks.workbench` adds both."""
    bench = evo.Workbench(objective=evo.people_landscape(), generations=50 * scale)
    size = f"{len(bench.wait().history)} trials"

    def act(name, *values):
        """Give a control each value in turn, as the browser does, and wait for all that follows."""
        for value in values:
            bench._receive(bench, {"name": name, "value": value}, [])
            bench.wait()

    for name, value in {"Population size": "11", "Mutation rate": "0.4", "Seed": "2"}.items():
        yield f"workbench, move {name}", size, partial(act, f"sliders/{name}", value)
    yield "workbench, scrub", size, partial(act, "scrubber/Generation", 7)
    act("saving/File name", str(folder / "saved"))
    for name in "Save figure", "Save history":
        yield f"workbench, {name}", size, partial(act, f"saving/{name}", None)
    for position, name in enumerate(["Population", "Curve", "Microscope", "Plots"]):
        yield f"workbench, view {name}", size, partial(act, "views/View", position)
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
    for group in tables, searches, experiments, training, workbench:
        if sys.argv[1:] and group.__name__ not in sys.argv:
            continue
        for scale in 1, 10:
            with tempfile.TemporaryDirectory() as folder:
                for name, size, *work in group(scale, Path(folder)):
                    rows.setdefault(name, []).extend([size, 1000 * seconds(*work)])
    columns = ["small input", "ms", "large input", "ms at 10x"]
    table = pd.DataFrame.from_dict(rows, "index", columns=columns)
    table["growth"] = table["ms at 10x"] / table["ms"]
    print(table.to_markdown(floatfmt=",.1f"))


if __name__ == "__main__":
    main()
