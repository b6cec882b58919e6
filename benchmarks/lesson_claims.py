"""Does the text of the lessons hold on other seeds?

    python -m benchmarks.lesson_claims [SEEDS] [LESSON ...]      such as: 12 03 04

Runs each lesson's own cells, up to its exercises, with SEED = 1, 2, ... in place of 0. Then it
tests each claim on the variables that they leave, and on what they print. The exercises' checks do
not depend on SEED. To compile for another kind of processor, set NUMBA_CPU_NAME=generic, and
NUMBA_CACHE_DIR to an empty folder.
"""

import io
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import nbformat
import numpy as np

import evo_lib as evo

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"


def medians(result, trials=None):
    """Each strategy's median error after so many trials, or at the end."""
    return [np.median(curves[:, (trials or 0) - 1]) for curves in result.curves.values()]


def workbench(n):
    unmutated = evo.Search(n.search.space, n.search.objective, evo.Generational(10, 0), n.SEED)
    genomes = {member.genome for member in unmutated.run(generations=15).population}
    start = [trial.error for trial in n.search.populations[0]]
    return {
        "most random choices learn very little": np.median(start) > 0.25,
        "the spirals appear": n.search.best.error < 0.15,
        "at rate 0 the members soon become copies": len(genomes) == 1,
    }


def by_hand(n):
    evolved, guessed = list(n.evolved.values()), list(n.guessed.values())
    return {
        "guesses stay near 10 zeros": abs(np.mean(guessed[-100:]) - 10) < 1,
        "under evolution the dots go down": np.mean(evolved[-100:]) < 6,
        "evolution ends at or close to the perfect genome": min(evolved) <= 2,
        "the worst error is over twice the best": n.table.error.max() > 2 * n.table.error.min(),
        "the library's winner is not ours": n.search.best.genome
        != min(n.history, key=n.history.get),
        "the result depends on the seed": n.end.max() > 1.5 * n.end.min(),
        "breeding helps on some seeds only": 0 < np.mean(n.end < n.start) < 1,
        "the workbench runs the student's strategy": n.bench.wait().strategy.rate == 0.1
        and n.bench.search.history[-1].generation == 100,
    }


def operators(n):
    one, two, eight = (np.array(places) for places in n.chosen.values())
    drifting, slow, fast = n.takeover.values()
    errors, diversities = (
        [line.mean() for line in lines.values()] for lines in (n.errors, n.diversities)
    )
    free = n.diversities["tournament of 1"]
    strong, weak, uniform = n.race.values()
    comma, elite, plus = n.survival.values()
    cells = n.grid.summary()["median_error"].to_numpy().reshape(3, 3)
    return {
        "the best member's share is 1/20, 1/10 and a third": np.allclose(
            [np.mean(places == 1) for places in (one, two, eight)], [0.05, 0.1, 0.33], atol=0.02
        ),
        "with 8, the worse half is almost never chosen": np.mean(eight > 10) < 0.01,
        "takeover needs a few generations with 8": fast[4] > 0.95,
        "and several more with 2": slow[-1] > 0.95
        and np.argmax(slow > 0.95) >= np.argmax(fast > 0.95) + 3,
        "without pressure the share stays small": drifting.max() < 0.25,
        "more pressure lowers the error faster": errors[0] > errors[1] > errors[2],
        "and the diversity too": diversities[0] > diversities[1] > diversities[2],
        "drift loses some diversity": free[-1] < free[0] - 0.05,
        "strong pressure leads at 3, then almost stops": strong[3] < weak[3] - 1
        and strong[5] - strong[-1] < 1,
        "weak pressure passes it, and ends close to 0": weak[-1] < min(strong[-1] - 0.5, 1.5),
        "the members are almost equal": n.diversity(n.search.population) < 0.05,
        "uniform crossover ends much higher": uniform[-1] > weak[-1] + 1.5,
        "comma survival goes up as well as down": np.sum(np.diff(comma) > 0) > 5,
        "with one elite the best never rises": (np.diff(elite) <= 0).all(),
        "plus survival falls further": plus[-1] < elite[-1] < comma[-1],
        "rate 1 is the worst column": cells.mean(0).argmax() == 2,
        "100 members is the worst row": cells.mean(1).argmax() == 2,
        "the best cell has fewer members and the low rate": cells[:2, 0].min() < cells[:, 1:].min(),
    }


def against_random(n):
    (short,), (blind,) = (result.tests().itertuples() for result in (n.short, n.blind))
    random, _, guided = n.long.summary(n.GOOD)["success_rate"]
    late = {name: np.median(np.array(errors)[:, 10:]) for name, errors in n.tried.items()}
    shares = evo.importance(n.landscape)
    guessing, climbing = n.deceived.summary()["success_rate"]

    def likeness(table):
        return np.corrcoef(table[:-1].ravel(), table[1:].ravel())[0, 1]

    return {
        "some settings are useless, most are much better": np.mean(n.errors > 0.45) > 0.03
        and np.median(n.errors) < 0.2,
        "at 22 trials the seed matters more": 4 * np.ptp(medians(n.short))
        < np.ptp(n.short.finals["random"]),
        "many wins and many losses": min(short.wins, short.losses) >= 25,
        "the formula gives random search's success": abs(
            n.short.summary(n.GOOD)["success_rate"][0] - n.chances[22]
        )
        < 0.1,
        "it prints that Guided beats random": "guided beats random" in n.printed,
        "Guided succeeds on more seeds": guided > random,
        "Guided's typical trial is better": late["guided"] < late["classic"] - 0.01,
        "learning rate matters several times activation": shares["learning_rate"]
        > 3 * shares["activation"],
        "neighbours are similar until shuffled": likeness(n.errors) > 0.8
        and likeness(n.mixed) < 0.05,
        "shuffled, any difference is luck": blind.p > 0.001,
        "it prints that random beats hill climbing": "random beats hill climbing" in n.printed,
        "random solves the trap in about two of three": abs(guessing - 2 / 3) < 0.15,
        "hill climbing solves it much less often": climbing < guessing / 2,
    }


def fooling_yourself(n):
    def fall(curve, since):
        return curve[since - 1] - curve[-1]

    gap, validated_gap = n.classic_fresh - n.classic, n.validated_fresh - n.validated
    return {
        "the winner has about three quarters right": 0.69 < n.scores.max() < 0.83,
        "the classic error keeps falling": fall(n.classic, 30) > 0.01,
        "the true error falls at first, then changes little": fall(n.classic_fresh, 1) > 0.04
        and abs(fall(n.classic_fresh, 30)) < 0.015,
        "the true error is over twice the reported": n.classic_fresh[-1] > 2 * n.classic[-1],
        "cross-validation's gap is smaller, but is there": gap[-1] > validated_gap[-1] > 0.02,
        "its last 300 trials gain almost nothing": fall(n.validated_fresh, 200) < 0.01,
        "on random labels the searches report clearly below 0.5": np.mean(n.reported) < 0.45,
        "the test rows give about 0.5": abs(np.mean(n.tested) - 0.5) < 0.02,
        "the interval is wide": n.accuracy["high"] - n.accuracy["low"] > 0.08,
    }


def two_goals(n):
    knee = n.possible.loc[:1200].iloc[-1]
    small, large = n.gaps.loc[:300].mean(), n.gaps.loc[1500:].mean()
    return {
        "only a few are on the front": len(n.front(n.points_of(n.guesses))) <= 20,
        "the first thousand weights gain most": n.possible.iloc[0] - knee
        > 8 * (knee - n.possible.iloc[-1]),
        "with one goal, most trials are large": n.counts["error only"].iloc[-1] > 100,
        "with both goals, many more are small": n.counts["both goals"].iloc[0]
        > 2 * n.counts["error only"].iloc[0],
        "for large networks all are close to the front": large.max() < 0.02,
        "for small ones, both goals is much closer": small["both goals"]
        < 0.6 * small.drop("both goals").min(),
        "the choice reads nine of ten digits": n.scores.loc["accuracy", "score"] >= 0.9,
    }


def own_table(n):
    scores = n.result.scores["score"]
    return {
        "income is read as numbers": n.data.train["income"].dtype == float,
        "id is ignored": "id" not in n.data.features,
        "about a fifth are test rows": abs(len(n.data.test) / 600 - 0.2) < 0.02,
        "the tuned model is much better than the linear": scores.iloc[0]
        > scores["linear model"] + 0.1,
        "state matters least": n.report.importance.index[-1] == "state",
        "the report and the model are saved": n.report_file.exists() and n.model_file.exists(),
    }


def own_model(n):
    errors = np.array([trial.error for trial in n.search.history])
    return {
        "about half of the rows say yes": abs(n.test[1].float().mean() - 0.5) < 0.05,
        "some trials stay near 0.5": errors.max() > 0.45,
        "the best makes far fewer mistakes": max(errors.min(), n.test_error) < 0.25,
        "the saved weights are the winner's": n.error_on(n.model, *n.validation) == n.best.error,
        "other validation rows are refused": "another objective" in n.printed,
        "it prints that the seeds are too few": "too few" in n.printed.lower(),
    }


def population_based(n):
    small, middle, large = n.fixed.values()
    line = [n.search.best]
    while line[0].parents:
        line.insert(0, n.search.trial(line[0].parents[0]))
    return {
        "the large rate leads, then stops improving": large[0] < middle[0] < small[0]
        and large[-1] > large[1] / 2,
        "the middle rate ends best": middle[-1] < min(small[-1], large[-1]),
        "the winner's rate falls": line[-1].params["rate"] < line[0].params["rate"],
        "it prints that population-based wins": "population-based beats fixed rates" in n.printed,
    }


def real_numbers(n):
    def spread(population):
        """The standard deviation along the valley, and across it."""
        x, y = np.array([list(member.params.values()) for member in population]).T
        return np.std(x + y), np.std(x - y)

    large, middle, small, adapted = n.curves.values()
    differential, cma, *others = medians(n.result)
    early = medians(n.result, 50)
    thin, last = (
        [spread(search.populations[generation]) for search in n.searches.values()]
        for generation in (5, 30)
    )
    return {
        "the large step leads, then almost stops": large[20] < middle[20] < small[20]
        and large[-1] > large[300] / 2.5,
        "the middle step stops later, the smallest is very slow": middle[-1] < large[-1] < small[-1]
        and middle[-1] > middle[400] / 2.5,
        "the rule ends a million times lower": adapted[-1] < middle[-1] / 1e6,
        "the cloud becomes long and thin": all(along > 1.5 * across for along, across in thin),
        "then it shrinks": all(along < 0.5 for along, _ in last),
        "adapted steps end far lower, CMA-ES lowest": cma < differential < min(others) / 30,
        "at 50 trials all are close, on this scale": max(early) < 30 * min(early),
    }


CLAIMS = {
    "01": workbench,
    "02": by_hand,
    "03": operators,
    "04": against_random,
    "05": fooling_yourself,
    "06": two_goals,
    "07": own_table,
    "08": own_model,
    "09": population_based,
    "10": real_numbers,
}


def run_lesson(number, seed):
    (path,) = NOTEBOOKS.glob(f"{number}_*.ipynb")
    variables, printed = {"__name__": "__main__", "SEED": seed}, io.StringIO()
    for cell in nbformat.read(path, as_version=4).cells:
        if cell.cell_type == "code":
            source = cell.source.replace("SEED = 0", f"SEED = {seed}")
            source = source.replace("workers=2", "workers=1")  # the result is the same
            if number == "01":  # its seed is a slider
                source = source.replace('problem="Spirals"', 'problem="Spirals", seed=SEED')
            with redirect_stdout(printed), redirect_stderr(io.StringIO()):  # no progress bars
                exec(source, variables)
            plt.close("all")
        elif "## Exercises" in cell.source:
            break
    assert variables["SEED"] == seed
    return SimpleNamespace(**variables, printed=printed.getvalue())


def main(count="12", *lessons):
    plt.switch_backend("agg")
    all_hold = True
    for number in lessons or CLAIMS:
        started, failures = time.process_time(), defaultdict(list)
        for seed in range(1, int(count) + 1):
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                claims = CLAIMS[number](run_lesson(number, seed))
            for claim, holds in claims.items():
                if not holds:
                    failures[claim].append(seed)
        held, seconds = len(claims) - len(failures), time.process_time() - started
        print(
            f"Lesson {number}: {held} of {len(claims)} claims hold on {count} seeds "
            f"({seconds:.0f} CPU seconds).",
            flush=True,
        )
        for claim, seeds in failures.items():
            print(f"    fails on seeds {seeds}: {claim}", flush=True)
            all_hold = False
    return all_hold


if __name__ == "__main__":
    sys.exit(not main(*sys.argv[1:]))
