"""Do the mutation rate and the population size show on the spirals?

Each row is `Generational` over 30 seeds at 100 trials. The p value is Mann and Whitney's, for the
row's errors being higher than those of the reference.
"""

import time
from functools import cache

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu

import evo_lib as evo
from evo_lib.experiments.playground import SHAPES

SEEDS, BUDGET = range(30), 100
SIZE, RATE = 10, 0.2  # the reference


def final_errors(shape):
    """A function from a strategy to each seed's best error. No setting is trained twice."""
    problem = evo.Playground(shape)
    error = cache(lambda items: problem(dict(items))["error"])

    def best(strategy, seed):
        search = evo.Search(
            problem.space, lambda params: error(tuple(params.items())), strategy, seed
        )
        return search.run(BUDGET, progress=False).best.error

    return cache(lambda strategy: np.array([best(strategy, seed) for seed in SEEDS]))


def sliders(errors):
    reference = errors(evo.Generational(SIZE, RATE))
    strategies = {"random search": evo.RandomSearch(), "the defaults": evo.Generational()}
    for rate in 0, 0.002, 0.01, 0.05, RATE, 0.5, 1:
        strategies[f"{SIZE} members, rate {rate}"] = evo.Generational(SIZE, rate)
    strategies["the defaults, but rate 0"] = evo.Generational(mutation_rate=0)
    for size in 2, 4, 20, 50, 100:
        strategies[f"{size} members, rate {RATE}"] = evo.Generational(size, RATE)
    for name, strategy in strategies.items():
        low, median, high = np.quantile(errors(strategy), [0.25, 0.5, 0.75])
        p = mannwhitneyu(errors(strategy), reference, alternative="greater").pvalue
        yield {"": name, "median": median, "lower quartile": low, "upper quartile": high, "p": p}


def rarity(shape, errors):
    problem, rng = evo.Playground(shape), np.random.default_rng(0)
    settings = [problem.space.decode(problem.space.sample(rng)) for _ in range(1000)]
    problem(settings[0])
    start = time.process_time()
    drawn = [problem(params)["error"] for params in settings]
    return {
        "": shape,
        "ms a trial": time.process_time() - start,
        "median setting": np.nanmedian(drawn),
        "random search": np.median(errors(evo.RandomSearch())),
        "evolution": np.median(errors(evo.Generational(SIZE, RATE))),
    }


def main():
    errors = {shape: final_errors(shape) for shape in SHAPES}
    for rows in sliders(errors["spirals"]), map(rarity, errors, errors.values()):
        print(pd.DataFrame(rows).to_markdown(index=False, floatfmt=".3f"), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
