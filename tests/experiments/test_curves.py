"""Anyone's runs in one comparison, and its figures and tables for a paper."""

import math
import subprocess
import sys
from datetime import datetime, timedelta

import numpy as np
import optuna
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import evo_lib as evo

TOY = evo.toys.OneMax(12)
PAIR = {"random": evo.RandomSearch(), "climb": evo.HillClimb()}


def searches(strategy, seeds, budget=30, objective=TOY):
    return [evo.Search(TOY.space, objective, strategy, seed).run(budget) for seed in seeds]


def lines(plot, *arguments, **options):
    ax = plot(*arguments, ax=Figure().subplots(), **options)
    return {line.get_label(): line.get_xydata() for line in ax.lines}


@pytest.fixture(scope="module")
def result():
    return evo.compare(TOY.space, TOY, PAIR, seeds=8, budget=30, workers=1)


def test_a_killed_comparison_goes_on_to_the_unbroken_result(tmp_path):
    script = """
import itertools, os, signal, sys, evo_lib as evo
toy, calls = evo.toys.OneMax(12), itertools.count(1)
def objective(params):
    if str(next(calls)) in sys.argv:
        os.kill(os.getpid(), signal.SIGKILL)
    return toy(params)
pair = {"random": evo.RandomSearch(), "climb": evo.HillClimb()}
result = evo.compare(toy.space, objective, pair, 8, 30, journal="runs", workers=1, progress=False)
print([curves.tolist() for curves in result.curves.values()], next(calls) - 1, sep="\\n")
"""
    command = [sys.executable, "-c", script]
    assert subprocess.run([*command, "200"], cwd=tmp_path).returncode == -9
    curves, calls = subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()
    unbroken = evo.compare(TOY.space, TOY, PAIR, 8, 30, workers=1)
    assert curves == str([each.tolist() for each in unbroken.curves.values()])
    assert int(calls) == 480 - 199 + 7  # each of seven journals checks the objective once


def test_a_journal_takes_more_seeds_and_another_budget(tmp_path, result):
    def compared(seeds, budget, objective=TOY, strategies=PAIR):
        return evo.compare(TOY.space, objective, strategies, seeds, budget, journal=tmp_path)

    first = compared(3, 12)
    assert compared(8, 30).to_frame().equals(result.to_frame())
    assert compared(3, 12).to_frame().equals(first.to_frame())
    journals = {name: sorted(tmp_path.glob(f"{name}-*/*.jsonl")) for name in PAIR}
    assert evo.Comparison.of(journals).tests().equals(result.tests())
    with pytest.raises(ValueError, match="another objective"):
        compared(3, 12, evo.toys.LeadingOnes(12))
    compared(1, 2, strategies={"../A": evo.HillClimb(), "a": evo.RandomSearch()})
    assert len(list(tmp_path.iterdir())) == 4


def test_the_searches_are_kept(result):
    [alone] = searches(PAIR["climb"], [5])
    assert result.searches["climb"][5].history == alone.history
    assert result.searches["climb"][5].objective is TOY


def test_runs_are_paired_only_by_equal_seeds(result):
    random, climb = result.searches.values()
    shuffled = evo.Comparison.of({"random": random, "climb": climb[::-1]})
    assert shuffled.tests().equals(result.tests()) and result.tests().paired.all()
    lists = [[trial.error for trial in search.history] for search in climb]
    for others in lists, climb[1:], searches(PAIR["climb"], range(1, 9)):
        unpaired = evo.Comparison.of({"random": random, "climb": others})
        assert not unpaired.tests().paired.any() and unpaired.seeds == ()
        assert unpaired.to_frame().groupby(["strategy", "run"]).ngroups == 8 + len(others)


def test_runs_of_unequal_length_meet_where_the_shortest_stops():
    runs = {"long": [[5, 4, 3, 0]] * 2, "short": [[5, 2], [5, 2, 1]]}
    result = evo.Comparison.of(runs)
    assert list(result.summary().median_error) == [4, 2] and "2 to 4 trials" in result.verdict
    drawn = lines(evo.plots.comparison, result)
    assert [drawn[name][-1, 0] for name in ("long", "short", "compared here")] == [4, 2, 2]
    held = evo.Comparison.of(runs, budget=4)
    assert list(held.summary().median_error) == [0, 1.5] and "2 of 4 runs stop" in held.verdict


def test_a_converged_search_keeps_its_best_to_the_end():
    stuck = evo.Generational(4, mutation_rate=0, repeats="keep")
    result = evo.compare(TOY.space, TOY, {"stuck": stuck, **PAIR}, 3, 60)
    assert all(len(search.history) < 60 for search in result.searches["stuck"])
    for each in result, evo.Comparison.of(result.searches):
        assert each.budget == 60 and "3 of 9 searches converged" in each.verdict
        last = lines(evo.plots.comparison, each)["stuck"][-1]
        assert last.tolist() == [60, np.median(result.finals["stuck"])]


def test_the_verdict_says_when_the_medians_hide_a_win():
    runs = {"a": [[0]] * 19 + [[1]] * 21, "b": [[1]] * 21 + [[2]] * 19}
    assert "a beats b, though not in the median" in evo.Comparison.of(runs).verdict


def study_of(rows, direction="minimize"):
    """Rows of the value, the epochs, the start and the end in seconds, and the state."""
    study, zero = optuna.create_study(direction=direction), datetime(2020, 1, 1)
    for value, epochs, start, end, state in rows:
        steps = dict.fromkeys(range(epochs), 1.0)
        state = optuna.trial.TrialState[state]
        trial = optuna.trial.create_trial(value=value, intermediate_values=steps, state=state)
        trial.datetime_start, trial.datetime_complete = (
            zero + timedelta(0, s) for s in (start, end)
        )
        study.add_trial(trial)
    study.ask()  # which stays unfinished
    return study


def test_a_study_on_two_workers_with_a_pause_and_a_pruned_trial():
    rows = [(3, 10, 0, 4, "COMPLETE"), (5, 10, 0, 1, "COMPLETE"), (0, 2, 1, 2, "PRUNED")]
    study = study_of([*rows, (None, 0, 900, 901, "FAIL"), (1, 10, 901, 903, "COMPLETE")])
    result = evo.Comparison.of({"theirs": [study]})
    assert result.curves["theirs"].tolist() == [[3, 3, 3, 3, 1]]
    seconds = result.errors("theirs", "time", [0.5, 1, 3.9, 4, 6.9, 7])
    assert seconds.tolist() == [[math.inf, 5, 5, 3, 3, 1]]
    assert lines(evo.plots.comparison, result, "epoch")["theirs"][-1].tolist() == [32, 1]
    assert evo.Comparison.of({"theirs": [study]}, 31, "epoch").finals["theirs"] == [3]
    quick = study_of([(4, 1, 0, 3, "COMPLETE")])
    by_time = evo.Comparison.of({"theirs": [study], "quick": [quick]}, x="time")
    assert "after 3 seconds: 4 for quick, 5 for theirs." in by_time.verdict


def test_a_trial_that_overtakes_a_slow_one_counts_within_the_time():
    study = study_of([(0, 1, 0, 9, "COMPLETE"), (5, 1, 0, 1, "COMPLETE"), (2, 1, 1, 2, "COMPLETE")])
    result = evo.Comparison.of({"theirs": [study]}, 3, "time")
    assert result.finals["theirs"].tolist() == [2]
    assert result.curves["theirs"].tolist() == [[math.inf, 5, 2]]


def test_scores_stay_scores():
    ones = evo.maximize(lambda params: sum(params.values()))
    result = evo.compare(TOY.space, ones, PAIR, 12, 60, target=12, workers=1)
    errors = evo.compare(TOY.space, TOY, PAIR, 12, 60, workers=1)
    summary, mirror = result.summary(), errors.summary()
    assert list(summary.median_score) == list(12 - mirror.median_error)
    assert list(summary.lower_quartile) == list(12 - mirror.upper_quartile)
    assert summary.trials_to_target.equals(mirror.trials_to_target)
    assert result.tests().equals(errors.tests()) and "12 for climb, 10 for random" in result.verdict
    assert lines(evo.plots.comparison, result)["climb"][-1, 1] == 12
    others = {"study": [study_of([(9, 1, 0, 1, "COMPLETE")], "maximize")], "list": [[7, 8]]}
    mixed = evo.Comparison.of(result.searches | others, 2, optimum=12, maximize=True)
    drawn = lines(evo.plots.comparison, mixed, y="distance")
    assert (drawn["study"][-1, 1], drawn["list"][-1, 1]) == (3, 4)
    with pytest.raises(ValueError, match="maximise a score"):
        evo.Comparison.of(result.searches | others)


def test_epochs_come_from_curves_or_a_gene(result):
    def learning(params):
        yield from [9, 8, TOY(params)]

    by_curve = evo.Comparison.of({"a": searches(PAIR["random"], [0], 5, learning)})
    assert lines(evo.plots.comparison, by_curve, "epoch")["a"][-1, 0] == 15
    by_gene = evo.compare({"epochs": [10, 30]}, lambda params: 1, PAIR, 1, 2)
    assert lines(evo.plots.comparison, by_gene, "epoch")["climb"][-1, 0] == 40
    with pytest.raises(ValueError, match="does not know its epochs"):
        lines(evo.plots.comparison, result, "epoch")


def test_the_mean_band_is_students_interval(result):
    ax = evo.plots.comparison(result, band="mean", ax=Figure().subplots())
    finals, corners = result.finals["random"], ax.collections[0].get_paths()[0].vertices
    expected = stats.ttest_1samp(finals, 0).confidence_interval()
    assert np.unique(corners[corners[:, 0] == 30, 1]) == pytest.approx(list(expected))
    assert ax.lines[0].get_ydata()[-1] == finals.mean()


def test_the_share_that_has_reached_a_target():
    result = evo.Comparison.of({"a": [[3, 1, 1], [3, 3, 0], [math.nan] * 3, [1, 5, 5]]})
    assert lines(evo.plots.success, result, target=1)["a"][:, 1].tolist() == [0.25, 0.5, 0.75]


def test_mean_ranks_over_problems():
    results = {
        "one": evo.Comparison.of({"a": [[1], [3]], "b": [[2], [3]], "c": [[9]]}),
        "two": evo.Comparison.of({"c": [[9]], "b": [[5]], "a": [[5]]}, maximize=True),
    }
    table = evo.mean_ranks(results).set_index("strategy")
    assert table.loc[["a", "b", "c"], "one"].tolist() == [1.375, 1.625, 3]
    assert table.loc[["a", "b", "c"], "two"].tolist() == [2.5, 2.5, 1]
    drawn = lines(evo.plots.ranks, results)
    assert [drawn[name][-1, 1] for name in table.index] == table.mean_rank.tolist()
    with pytest.raises(ValueError, match="strategies of 'odd'"):
        evo.mean_ranks(results | {"odd": evo.Comparison.of({"a": [[1]]})})


def test_a_saved_figure_has_real_fonts_and_lines_that_differ_in_grey(tmp_path):
    result = evo.Comparison.of({name: [[3, 2, 1]] for name in "abcdefghijkl"})
    figure = Figure(figsize=(3.3, 2.4))
    ax = evo.plots.comparison(result, ax=figure.subplots())
    for name in "figure.pdf", "figure.svg":
        figure.savefig(tmp_path / name)
    pdf = (tmp_path / "figure.pdf").read_bytes()
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf
    assert ">trials</text>" in (tmp_path / "figure.svg").read_text()
    assert len({line.get_marker() for line in ax.lines[:7]}) == 7


@pytest.mark.parametrize("y", ["error", "score"])
def test_at_one_column_the_legend_hides_no_line(y):
    runs = {f"strategy {at}": [np.linspace(0.9, at / 5, 20)] for at in range(5)}
    figure = Figure(figsize=(3.3, 2.4), layout="constrained")
    ax = evo.plots.comparison(evo.Comparison.of(runs), y=y, ax=figure.subplots())
    figure.draw_without_rendering()
    box = ax.get_legend().get_window_extent()
    assert ax.bbox.count_contains(box.corners()) == 4
    assert not any(box.count_contains(ax.transData.transform(one.get_xydata())) for one in ax.lines)


def test_latex_keeps_the_names_of_rows_but_not_their_numbers():
    scores = pd.DataFrame({"score": [2, 1]}, ["tuned model", "linear model"])
    assert r"linear model & $1$ \\" in evo.to_latex(scores)
    assert "\n$1$ \\\\" in evo.to_latex(scores.reset_index(drop=True).sort_values("score"))


def test_latex_keeps_names_as_text():
    table = evo.Comparison.of({r"[a]_1 & \x <5%": [[2e-7], [math.nan], [2e-7]]}).to_latex()
    assert r"{[}a]\_1 \& \textbackslash{}x $<$5\% & $2.00 \times 10^{-7}$ &" in table
    assert table.startswith(r"\begin{tabular}{lrrrrr}") and "& -- &" in table


@pytest.mark.parametrize(
    ("runs", "options", "named"),
    [
        ([[1]], {}, "runs must be a dict"),
        ({}, {}, "names in runs"),
        ({"a": []}, {}, "runs of 'a'"),
        ({"a": [[]]}, {}, "trials in each run"),
        ({"a": [1, 2]}, {}, "each run must be"),
        ({"a": [["low"]]}, {}, "each run must be"),
        ({"a": "run.jsonl"}, {}, "a list of runs"),
        ({"a": searches(PAIR["random"], [0, 0], 3)}, {}, "same run twice"),
        ({"a": [[1]]}, {"x": "time"}, "does not know its seconds"),
        ({"a": [[1]]}, {"x": "trials"}, "Did you mean"),
        ({"a": [[1]]}, {"budget": 10**12}, "budget"),
        ({"a": [[1]]}, {"optimum": "low"}, "optimum"),
    ],
)
def test_bad_runs_are_named(runs, options, named):
    with pytest.raises((TypeError, ValueError), match=named):
        evo.Comparison.of(runs, **options)
