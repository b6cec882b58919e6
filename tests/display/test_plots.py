"""The plots show what the search recorded, and draw whatever it went through."""

import math
import warnings
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.mathtext import MathTextParser
from matplotlib.text import Text

import evo_lib as evo
from evo_lib.display import plots
from evo_lib.running.history import History

HOSTILE = "<b>$x^$"
SPACE = evo.Space(a=range(8), b=range(6), kind=["p", "q"])
OF_A_SEARCH = [
    plots.convergence,
    plots.diversity,
    plots.family_tree,
    plots.population,
    plots.importance,
    plots.landscape_slice,
    plots.pareto,
]


def bowl(params):
    error = 1 + (params["a"] - 5) ** 2 + abs(params["b"] - 2) + (params["kind"] == "p") / 2
    return {"error": error, "weights": 1 + params["a"] + params["b"]}


@pytest.fixture(autouse=True)
def no_warning_and_no_mathtext(monkeypatch):
    monkeypatch.setattr(MathTextParser, "parse", lambda *_, **__: pytest.fail("used mathtext"))
    with warnings.catch_warnings(action="error"):
        yield


@pytest.fixture(scope="module")
def landscape():
    return evo.Landscape.record(SPACE, bowl, workers=1)


@pytest.fixture(scope="module")
def search(landscape):
    return run(landscape, 30)


def run(objective, budget, space=SPACE, **options):
    return evo.Search(space, objective, evo.SteadyState(6), 3, **options).run(budget)


def blank():
    return FigureCanvasAgg(Figure(figsize=(7, 4), dpi=40)).figure.subplots()


def drawn(plot, *arguments, **options):
    ax = blank()
    assert plot(*arguments, ax=ax, **options) is ax
    ax.figure.canvas.draw()
    return ax


def words(ax):
    return " ".join(" ".join(text.get_text() for text in ax.figure.findobj(Text)).split())


def line(ax, label):
    (found,) = [line for line in ax.lines if line.get_label().startswith(label)]
    return np.array(found.get_xydata())


def test_convergence_shows_the_history_the_optimum_and_the_rank(search, landscape):
    ax, errors = drawn(plots.convergence, search), [trial.error for trial in search.history]
    assert line(ax, "each child")[:, 1].tolist() == errors
    assert line(ax, "best so far")[:, 1].tolist() == np.minimum.accumulate(errors)[5:].tolist()
    means = [np.mean([one.error for one in members]) for members in search.populations]
    assert line(ax, "population mean")[:, 1] == pytest.approx(means)
    assert f"rank {landscape.rank(search.best.error)} of 96" in words(ax)
    assert "true optimum: 1" in words(ax) and ax.get_ylabel() == "recorded error"
    assert line(drawn(plots.convergence, search, "trial"), "best")[-1, 0] == 30
    seconds = search.history[-1].ended
    assert line(drawn(plots.convergence, search, "time"), "best")[-1, 0] == pytest.approx(seconds)


def test_a_narrowed_space_has_its_own_optimum(landscape):
    ax = drawn(plots.convergence, run(landscape, 8, SPACE.narrow(a=[0, 1])))
    assert "true optimum: 17" in words(ax) and "of 24" in words(ax)


def test_the_legend_hides_no_trial_and_shared_axes_keep_both_searches_in_view(search):
    left, right = FigureCanvasAgg(Figure(figsize=(10, 4))).figure.subplots(1, 2, sharey=True)
    plots.convergence(search, ax=left)
    plots.convergence(run(lambda params: bowl(params)["error"] + 30, 20), ax=right)
    for ax in (left, right):
        heights = ax.transData.transform(line(ax, "each child"))[:, 1]
        assert ax.bbox.y0 < heights.min() and heights.max() < ax.get_legend().get_window_extent().y0


def test_diversity_is_the_mean_share_of_genes_that_differ(search):
    genomes = np.array([trial.genome for trial in search.population])
    expected = (genomes[:, None] != genomes).mean(-1).sum() / (6 * 5)
    assert line(drawn(plots.diversity, search), "between two")[-1, 1] == pytest.approx(expected)


def test_the_family_tree_links_exactly_the_ancestors(search):
    def links(trial):
        own = {(parent, trial.number) for parent in trial.parents}
        return own.union(*(links(search.history[parent]) for parent in trial.parents))

    segments = drawn(plots.family_tree, search).collections[0].get_segments()
    assert {tuple(segment[:, 0]) for segment in segments} == links(search.best) != set()


def test_population_shows_the_chosen_generation(search):
    shades = drawn(plots.population, search, 2).images[0].get_array()
    assert np.allclose(shades * [7, 5, 1], [trial.genome for trial in search.populations[2]])


def test_the_slice_passes_through_the_winner(search, landscape):
    ax = drawn(plots.landscape_slice, search, "a", "b")
    a, b, kind = search.best.genome
    assert (landscape.metrics["error"][:, :, kind] == ax.images[0].get_array().T).all()
    assert line(ax, "best so far")[-1].tolist() == line(ax, "winner")[0].tolist() == [a, b]
    assert line(ax, "true optimum").tolist() == [[5, 2]] and "recorded" in words(ax)


def test_the_slice_never_calls_a_live_objective():
    calls = []
    live = run(lambda params: calls.append(params) or bowl(params), 12)
    grid = drawn(plots.landscape_slice, live, "a", "b").images[0].get_array()
    assert len(calls) == 12 and grid.min() == live.best.error
    assert grid.count() == len({trial.genome[:2] for trial in live.history})


def test_an_exhaustive_search_finds_the_true_front(landscape):
    ax = drawn(plots.pareto, run(landscape, 96))
    true = line(ax, "true front")
    corners = true[np.diff(true[:, 1], prepend=math.inf) < 0]
    assert line(ax, "Pareto front").tolist() == corners.tolist()


RICH = evo.Space(
    rate=evo.Range(1e-5, 1, log=True),
    width=evo.Range(8, 512, log=True, whole=True),
    optimizer=["sgd", "adam"],
    momentum=evo.When(evo.Range(0, 1), optimizer="sgd"),
).where(lambda params: params["width"] > 10)


def accuracy(params):
    score = 0.9 - abs(math.log10(params["rate"]) + 2) / 10 - 2 / params["width"]
    return {"score": score, "weights": params["width"]}


def stopped_search():
    """Its stopped trials have forecasts below every real error."""
    search = run(bowl, 20)
    record = History(search.space, search.strategy, 0, bowl)
    record.populations = search.populations
    for trial in search.history:
        if trial.number % 3 == 0:
            trial.stopped, trial.error, trial.metrics["error"] = True, 0.5, 0.5
        record.keep(trial)
    return record


def test_a_stopped_trial_is_marked_and_never_the_best():
    search = stopped_search()
    ax = drawn(plots.convergence, search, "trial")
    assert line(ax, "stopped")[:, 0].tolist() == list(range(1, 21, 3))
    assert np.nanmin(line(ax, "best so far")[:, 1]) == search.best.error >= 1
    assert line(drawn(plots.pareto, search), "Pareto")[:, 1].min() >= 1
    assert drawn(plots.landscape_slice, search).images[0].get_array().min() >= 1


def test_scores_are_shown_and_absent_genes_are_blank():
    search = evo.Search(RICH, evo.maximize(accuracy), evo.RandomSearch()).run(30)
    scores = [trial.score for trial in search.history]
    ax = drawn(plots.convergence, search, "trial")
    assert line(ax, "best so far")[:, 1].tolist() == np.maximum.accumulate(scores).tolist()
    assert line(drawn(plots.pareto, search), "Pareto")[:, 1].max() == max(scores)
    absent = ["momentum" not in member.params for member in search.population]
    assert drawn(plots.population, search).images[0].get_array().mask[:, 3].tolist() == absent
    tried = line(drawn(plots.landscape_slice, search, "rate", "momentum"), "tried")
    having = sum("momentum" in trial.params for trial in search.history)
    assert np.isfinite(tried[:, 0]).sum() == having < 30


def test_diversity_in_a_range_goes_by_distance():
    toy = evo.toys.Sphere(3)
    search = evo.Search(toy.space, toy, evo.SteadyState(6)).run(40)
    values = np.array([list(member.params.values()) for member in search.population])
    expected = 3 * abs(values[:, None] - values).mean(-1).sum() / 10 / (6 * 5)
    assert line(drawn(plots.diversity, search), "between two")[-1, 1] == pytest.approx(expected)


def test_the_views_of_one_generation_name_the_same_trials(search):
    then = search.until(3)
    winner, numbers = f"winner, trial {then.best.number}", [one.number for one in then.population]
    labels = drawn(plots.population, search, 3).get_yticklabels()
    assert [int(label.get_text().split(":")[0]) for label in labels] == numbers
    assert winner in words(drawn(plots.family_tree, search, 3))
    ax = drawn(plots.landscape_slice, search, "a", "b", generation=3)
    assert line(ax, "population").tolist() == [list(one.genome[:2]) for one in then.population]
    assert winner in words(ax) and {int(text.get_text()) for text in ax.texts} <= set(numbers)


def test_a_large_population_still_shows_values():
    search = evo.Search(SPACE, bowl, evo.SteadyState(80)).run(80)
    assert len(drawn(plots.population, search).texts) >= 3 * 15


def test_the_map_of_a_toy_on_ranges_has_its_optimum_in_the_middle():
    toy = evo.toys.Sphere()
    ax = drawn(plots.landscape_slice, evo.Search(toy.space, toy, evo.RandomSearch()).run(5))
    assert line(ax, "true optimum")[0] == pytest.approx(np.array(toy.space.sizes) / 2)
    assert ax.images[0].get_array()[60, 60] < 0.01


def awkward_search(case, folder):
    def sized(error):
        return lambda params: {"error": error(params), "weights": 1}

    if case == "journal":
        run(bowl, 9, journal=folder / "run.jsonl")
        return evo.Search.open(folder / "run.jsonl")
    if case == "100 genes":
        space = evo.Space({f"gene {at}": range(3) for at in range(100)})
        return run(sized(lambda params: sum(params.values())), 12, space)
    if case == "hostile":
        objective = sized(lambda params: len(str(params)))
        objective.label, objective.optimum = f"{HOSTILE} {'x$^$' * 20}", (0, 0)
        return run(objective, 6, evo.Space({HOSTILE: [HOSTILE, "\0\n", [1], None, "x" * 999]}))
    if case == "ranges":
        return evo.Search(RICH, evo.maximize(accuracy), evo.Generational(8)).run(40)
    if case == "stopped":
        return stopped_search()
    if case == "repeats":
        return evo.Search(SPACE, bowl, evo.Generational(8, 0.01, repeats="keep")).run(500)
    wild = sized(lambda params: [math.nan, 1e-9, 1e30, math.inf][params["a"] % 4])
    return {
        "no trial": lambda: evo.Search(SPACE, bowl, evo.SteadyState()),
        "one trial": lambda: run(bowl, 1),
        "all failed": lambda: run(sized(lambda params: math.nan), 9),
        "wild": lambda: run(wild, 20),
    }[case]()


@pytest.mark.parametrize(
    "case",
    [
        "no trial",
        "one trial",
        "all failed",
        "wild",
        "100 genes",
        "journal",
        "hostile",
        "ranges",
        "stopped",
        "repeats",
    ],
)
def test_every_plot_draws_an_awkward_search(case, tmp_path):
    search = awkward_search(case, tmp_path)
    for plot in OF_A_SEARCH:
        shown = words(drawn(plot, search))
        if case == "hostile" and plot is not plots.diversity:
            assert HOSTILE in shown.replace("\\$", "$")
        if case == "all failed" and plot in (plots.convergence, plots.family_tree):
            assert "no trial" in shown.lower() and "succeeded" in shown


def test_a_long_search_is_drawn_with_few_artists():
    long = evo.Search({"x": range(10**5)}, lambda params: params["x"], evo.RandomSearch())
    ax = drawn(plots.convergence, long.run(20_000, progress=False))
    assert len(line(ax, "each child")) == 20_000 and len(line(ax, "population mean")) <= 400
    assert len(ax.get_children()) < 20


def test_plots_of_many_seeds(landscape):
    strategies = {f"_{HOSTILE}": evo.RandomSearch(), "classic": evo.SteadyState(4)}
    result = evo.compare(SPACE, landscape, strategies, 5, 12, workers=1)
    ax = drawn(plots.comparison, result)
    assert line(ax, "classic")[:, 1].tolist() == np.median(result.curves["classic"], 0).tolist()
    assert HOSTILE in ax.get_legend().texts[0].get_text().replace("\\$", "$")
    dots = drawn(plots.distributions, result).lines[3]
    assert dots.get_ydata().tolist() == result.finals["classic"].tolist()


@pytest.mark.parametrize("more", [{}, {"mutation_rate": [0.1, 0.5, 1], "children": [1, 2]}])
@pytest.mark.parametrize("objective", [bowl, lambda params: math.nan])
def test_a_sweep_has_a_cell_for_each_combination(objective, more):
    settings = {"population_size": [2, 3, 4], **more}
    result = evo.sweep(SPACE, objective, evo.SteadyState(), 2, 6, workers=1, **settings)
    cells = drawn(plots.sweep, result).images[0].get_array()
    assert cells.shape == (3, 6 if more else 1)
    assert cells.filled(math.inf).ravel().tolist() == result.summary()["median_error"].tolist()
    for plot in (plots.comparison, plots.distributions):
        shown = words(drawn(plot, result))
        assert ("of 18 strategies" in shown) == bool(more) or "no trial succeeded" in shown


def test_plots_leave_global_state_alone_and_work_on_threads(search):
    before = dict(matplotlib.rcParams)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(drawn, [plots.convergence] * 2, [search] * 2)
    assert first.figure.canvas.buffer_rgba() == second.figure.canvas.buffer_rgba()
    assert dict(matplotlib.rcParams) == before


def test_text_follows_a_dark_style(search):
    with matplotlib.rc_context({"axes.labelcolor": "white"}):
        ax = drawn(plots.convergence, search)
    assert {to_hex(text.get_color()) for text in ax.get_legend().texts} == {"#ffffff"}


@pytest.mark.parametrize(
    ("plot", "options", "message"),
    [
        (plots.convergence, {"x": "trials"}, "Did you mean 'trial'"),
        (plots.convergence, {"ax": "left"}, "ax must be"),
        (plots.population, {"generation": 99}, "generation must be .* to 24"),
        (plots.landscape_slice, {"y": "kin"}, "y must be one of"),
        (plots.landscape_slice, {"x": "a", "y": "a"}, "two different genes"),
        (plots.landscape_slice, {"landscape": bowl}, "landscape must be"),
        (plots.pareto, {"goals": ("error", "size")}, "goals must be"),
        (plots.pareto, {"goals": ("error",)}, "two metrics"),
        (plots.pareto, {"goals": 2}, "goals must be"),
    ],
)
def test_a_bad_argument_is_named(search, plot, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        plot(search, **options)


@pytest.mark.parametrize("name", plots.__all__)
def test_a_wrong_subject_is_refused(name):
    with pytest.raises(TypeError, match=r"(search|source|results?) must be"):
        getattr(plots, name)([0.3, 0.2])
