"""Does the prose of the lessons hold on other seeds?

    python -m benchmarks.lesson_claims [SEEDS] [LESSON ...]      such as: 10 03 04

Runs each lesson's own cells, up to its exercises, with SEED = 1, 2, ... in place of 0, and tests
each claim on the variables that they leave. Five seeds take about three minutes.
"""

import io
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pandas as pd

import evo_lib as evo

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"


def medians(result, trials=None):
    """Each strategy's median error after so many trials, or at the end."""
    return [np.median(curves[:, (trials or 0) - 1]) for curves in result.curves.values()]


def diversity(search, generation=-1):
    genomes = np.array([trial.genome for trial in search.populations[generation]])
    return (genomes[:, None] != genomes).mean() * len(genomes) / (len(genomes) - 1)


def by_hand(n):
    evolved, guessed = list(n.evolved.values()), list(n.guessed.values())
    lowest = [min(trial.error for trial in members) for members in n.search.populations]
    return {
        "guesses stay around 10 zeros": abs(np.mean(guessed[-100:]) - 10) < 1,
        "under evolution the whole cloud sinks": np.mean(evolved[-100:]) < 6,
        "evolution ends at or close to the perfect genome": min(evolved) <= 2,
        "the worst network has twice the error of the best": n.table.error.max()
        > 2 * n.table.error.min(),
        "the blue line takes few steps": len(set(lowest)) <= 5,
        "the result depends a good deal on the seed": n.end.max() > 1.5 * n.end.min(),
        "breeding helps on some seeds only": 0 < np.mean(n.end < n.start) < 1,
    }


def operators(n):
    one, two, eight = (np.array(places) for places in n.chosen.values())
    none, gentle, strong = (curves.mean() for curves in n.pressure.curves.values())
    free, _, pressed = n.searches.values()
    early, late = medians(n.race, 200), medians(n.race)
    blocks = np.array([trial.genome for trial in n.hasty.population]).reshape(10, 6, 4)
    comma, elite, plus = (
        np.array([[trial.error for trial in members] for members in search.populations])
        for search in n.survivals.values()
    )
    cells = n.grid.summary()["median_error"].to_numpy().reshape(4, 4)
    return {
        "the best member's share is 1/20, 1/10 and a third": np.allclose(
            [np.mean(places == 1) for places in (one, two, eight)], [0.05, 0.1, 0.33], atol=0.02
        ),
        "with 8, the worse half hardly breeds": np.mean(eight > 10) < 0.01,
        "more pressure is faster": none > gentle > strong,
        "no pressure ends far off, and 8 usually arrives": medians(n.pressure)[0] >= 4
        and medians(n.pressure)[2] == 0,
        "diversity starts near 0.5": abs(diversity(free, 0) - 0.5) < 0.05,
        "strong pressure loses most of it, and drift some": diversity(pressed) < 0.25
        and diversity(pressed) < diversity(free) < diversity(free, 0),
        "hasty is well ahead at 200, then barely moves": early[0] + 2 <= early[1]
        and early[0] - late[0] <= 1.5,
        "patient overtakes, to at or near the optimum": late[1] < late[0] and late[1] <= 1,
        "uniform crossover ends clearly worse": late[2] >= late[1] + 1,
        "the hasty members are near copies": diversity(n.hasty) < 0.15,
        "in some blocks nobody has the four ones": (~blocks.all(2).any(0)).any(),
        "comma survival loses good genomes": (np.diff(comma[:, 0]) > 0).any(),
        "one elite keeps the best": (np.diff(elite[:, 0]) <= 0).all(),
        "under plus the whole band comes down": plus[-1].max() < elite[-1].mean(),
        "rate 1 is the worst column": cells.mean(0).argmax() == 3,
        "100 members is the worst row": cells.mean(1).argmax() == 3,
        "the best cell has few members and a low rate": cells[:2, :2].min() == cells.min(),
    }


def against_random(n):
    (short,), (real,), (blind,) = (one.tests().itertuples() for one in (n.short, n.real, n.blind))
    summary = n.long.summary().set_index("strategy")
    success, needed = summary["success_rate"], summary["trials_to_target"]
    classic, guided = (
        np.array([trial.error for trial in search.history[50:]]) for search in n.searches.values()
    )
    random, plain, informed = (finals.mean() for finals in n.long.finals.values())
    shares = evo.importance(n.landscape)
    found = n.deceived.summary()["success_rate"]

    def likeness(table):
        return np.corrcoef(table[:-1].ravel(), table[1:].ravel())[0, 1]

    return {
        "many settings are useless, most are decent": np.mean(n.errors >= 0.4) > 0.05
        and np.median(n.errors) < 0.2,
        "at 22 trials the seed matters more": 4 * np.ptp(medians(n.short))
        < np.ptp(n.short.finals["random"]),
        "plenty of wins and of losses": min(short.wins, short.losses) >= 25,
        "Guided's cloud lies lower than random's": informed < random,
        "Guided succeeds on more seeds than random": success["guided"] > success["random"],
        "usually classic ends between the two": informed < plain < random,
        "Guided needs far fewer trials than random": needed["guided"] < 0.75 * needed["random"],
        "classic keeps paying for poor children": np.mean(classic > 0.2) > 0.1,
        "most of Guided's dots are near the bottom": np.mean(guided < 0.15) > 0.6,
        "learning rate matters several times activation": shares["learning_rate"]
        > 3 * shares["activation"],
        "neighbours are alike until shuffled": likeness(n.errors) > 0.8 > 0.05 > likeness(n.dealt),
        "evolution wins far more seeds than it loses": real.losses > 1.8 * real.wins,
        "shuffled, that lead is gone": blind.losses - blind.wins < real.losses - real.wins
        and blind.p > 0.01,
        "random solves the trap about two times in three": abs(found[0] - 2 / 3) < 0.2,
        "evolution solves it far less often": found[1] < found[0] - 0.2,
    }


def fooling_yourself(n):
    def fall(curve, since):
        return curve[since - 1] - curve[-1]

    gap, validated_gap = n.classic_fresh - n.classic, n.validated_fresh - n.validated
    return {
        "the luckiest tosser gets about three quarters": 0.69 < n.scores.max() < 0.83,
        "at the first trial the two errors are close": abs(gap[0]) < 0.035,
        "the classic error keeps falling": fall(n.classic, 30) > 0.01,
        "the fresh error falls at first, then hardly moves": fall(n.classic_fresh, 1) > 0.04
        and abs(fall(n.classic_fresh, 30)) < 0.012,
        "the reported error is a small fraction of the real": n.classic[-1]
        < n.classic_fresh[-1] / 3,
        "cross-validation's gap is smaller, but opens": gap[-1]
        > validated_gap[-1]
        > validated_gap[0] + 0.01,
        "its last hundreds of trials buy next to nothing": fall(n.validated_fresh, 200) < 0.007,
        "on noise the search ends below chance": n.fooled.best.error < 0.5,
        "the test rows say about 0.5": abs(n.on_noise.iloc[1] - 0.5) < 0.035,
        "the interval is over ten points wide": n.on_people.iloc[3] - n.on_people.iloc[2] > 0.1,
    }


def two_goals(n):
    alone, both = (
        sum(trial.metrics["weights"] < 300 for trial in search.history)
        for search in n.searches.values()
    )
    knee = n.possible.loc[:1200].iloc[-1]
    small, large = n.shortfalls.loc[:300].mean(), n.shortfalls.loc[1500:].mean()
    return {
        "only a few are on the front": len(n.front(n.points_of(n.guesses))) <= 20,
        "the first thousand weights buy most": n.possible.iloc[0] - knee
        > 8 * (knee - n.possible.iloc[-1]),
        "with both goals more trials go to small networks": both > alone,
        "among large networks there is little to choose": np.ptp(large) < 0.012,
        "among small ones both goals is far closer": small["both goals"]
        < 0.7 * small.drop("both goals").min(),
        "the choice reads nine digits in ten or more": n.scores.loc["accuracy", "score"] >= 0.9,
        "with a fraction of the largest's weights": n.choice.metrics["weights"]
        <= n.possible.index[-1] / 2,
    }


CLAIMS = {
    "02": by_hand,
    "03": operators,
    "04": against_random,
    "05": fooling_yourself,
    "06": two_goals,
}


def run_lesson(number, seed):
    (path,) = NOTEBOOKS.glob(f"{number}_*.ipynb")
    variables = {"__name__": "__main__"}
    for cell in nbformat.read(path, as_version=4).cells:
        if cell.cell_type == "code":
            with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
                exec(cell.source.replace("SEED = 0", f"SEED = {seed}"), variables)
            plt.close("all")
        elif "## Exercises" in cell.source:
            break
    assert variables["SEED"] == seed
    return SimpleNamespace(**variables)


def main(count="5", *lessons):
    plt.switch_backend("agg")
    rows = [
        {"lesson": number, "claim": claim, "seed": seed, "holds": bool(holds)}
        for number in lessons or CLAIMS
        for seed in range(1, int(count) + 1)
        for claim, holds in CLAIMS[number](run_lesson(number, seed)).items()
    ]
    results = pd.DataFrame(rows).groupby(["lesson", "claim"], sort=False)["holds"]
    print(results.agg(holds="sum", seeds="size").reset_index().to_markdown(index=False))
    shares = results.mean().items()
    return all(
        share > 0.5 if claim.startswith("usually") else share == 1 for (_, claim), share in shares
    )


if __name__ == "__main__":
    sys.exit(not main(*sys.argv[1:]))
