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
    seconds = sum(trial.seconds for trial in search.history)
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
    wild = sized(lambda params: [math.nan, 1e-9, 1e30, math.inf][params["a"] % 4])
    return {
        "no trial": lambda: evo.Search(SPACE, bowl, evo.SteadyState()),
        "one trial": lambda: run(bowl, 1),
        "all failed": lambda: run(sized(lambda params: math.nan), 9),
        "wild": lambda: run(wild, 20),
    }[case]()


@pytest.mark.parametrize(
    "case", ["no trial", "one trial", "all failed", "wild", "100 genes", "journal", "hostile"]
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
        assert ("of 18 strategies" in words(drawn(plot, result))) == bool(more)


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
    with pytest.raises(TypeError, match=r"(search|source|result) must be"):
        getattr(plots, name)([0.3, 0.2])
