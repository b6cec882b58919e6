"""What does a trial cost when the objective is free? CPU milliseconds a trial, on OneMax.

    python -m benchmarks.overhead

DEAP and PyGAD run their usual generational algorithm with the same operators and rates as ours.
They evaluate a repeated genome again, and keep no history; we evaluate none twice, and keep all.
The cost is per child, so a repeat that `Generational` keeps counts too, as it does for them.
"""

import random
import time
from functools import partial

import pandas as pd
import pygad
from deap import algorithms, base, creator, tools
from threadpoolctl import threadpool_limits

import evo_lib as evo

TOY, POPULATION = evo.toys.OneMax(), 20
creator.create("Fitness", base.Fitness, weights=(1.0,))
creator.create("Individual", list, fitness=creator.Fitness)


def ours(strategy, budget):
    search = evo.Search(TOY.space, TOY, strategy).run(budget, progress=False)
    repeats = [repeat for kept in search.repeats.values() for repeat in kept]
    return [trial.genome for trial in search.history + repeats]


def with_deap(budget):
    random.seed(0)
    genomes, toolbox = [], base.Toolbox()
    toolbox.register("evaluate", lambda bits: genomes.append(tuple(bits)) or (sum(bits),))
    toolbox.register("select", tools.selTournament, tournsize=3)
    toolbox.register("mate", tools.cxUniform, indpb=0.5)
    toolbox.register("mutate", tools.mutUniformInt, low=0, up=1, indpb=1 / TOY.bits)
    start = [creator.Individual(random.choices([0, 1], k=TOY.bits)) for _ in range(POPULATION)]
    algorithms.eaSimple(start, toolbox, 1, 1, budget // POPULATION - 1, verbose=False)
    return genomes


def with_pygad(budget):
    genomes = []
    pygad.GA(
        num_generations=budget // POPULATION - 1,
        sol_per_pop=POPULATION,
        num_parents_mating=POPULATION,
        fitness_func=lambda ga, bits, at: genomes.append(tuple(bits)) or int(bits.sum()),
        num_genes=TOY.bits,
        gene_space=[0, 1],
        gene_type=int,
        parent_selection_type="tournament",
        crossover_type="uniform",
        mutation_probability=1 / TOY.bits,
        keep_elitism=0,
        keep_parents=0,
        random_seed=0,
    ).run()
    return genomes


def measure(run, budgets):
    run(50)  # imports and first calls
    row = {}
    for budget in budgets:
        started = time.process_time()
        genomes = run(budget)
        row[f"ms at {budget:,}"] = 1000 * (time.process_time() - started) / len(genomes)
    return row | {"distinct genomes": f"{len(set(genomes)):,} of {len(genomes):,}"}


def main():
    plain = "RandomSearch", "HillClimb", "SteadyState", "Generational", "Regularized", "NSGA2"
    runs = {name: partial(ours, getattr(evo, name)()) for name in plain}
    runs |= {"DEAP": with_deap, "PyGAD": with_pygad}
    guided = evo.Guided()
    with threadpool_limits(1):
        rows = {"Guided": measure(partial(ours, guided), (100, 2000))}
        rows |= {name: measure(run, (2000, 20_000)) for name, run in runs.items()}
    frame = pd.DataFrame.from_dict(rows, orient="index").reindex(rows)
    frame["distinct genomes"] = frame.pop("distinct genomes")
    print(frame.astype(object).where(frame.notna(), None).to_markdown(floatfmt=".3f"))


if __name__ == "__main__":
    main()
