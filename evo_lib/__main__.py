"""`python -m evo_lib`: the classic search, without a browser."""

import argparse

import evo_lib as evo


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        "python -m evo_lib", description="Run the classic search on the invented People rows."
    )
    parser.add_argument("--population-size", type=int, default=10, help="default: 10")
    parser.add_argument("--mutation-rate", type=float, default=0.5, help="default: 0.5")
    parser.add_argument("--generations", type=int, default=12, help="default: 12")
    parser.add_argument("--seed", type=int, default=1, help="default: 1, as in the workbench")
    options = parser.parse_args(arguments)

    data = evo.people()
    objective = evo.NetworkObjective(data)
    try:
        strategy = evo.SteadyState(options.population_size, options.mutation_rate)
        search = evo.Search(evo.CLASSIC_SPACE, objective, strategy, options.seed)
        search.run(generations=options.generations)
        # These are the networks that won. One trained afresh may have worse luck than they had.
        model = evo.Model.average(objective.fold_models(search.best.params).models)
    except ValueError as error:
        parser.error(str(error))

    print(f"People (invented rows): {len(data.train)} to train on, {len(data.test)} to test on.")
    print(search)
    print(f"Genome: {search.best.genome}")
    print("\nIts five networks, averaged, on the test rows, which chose nothing (95% intervals):")
    print(model.scores(data.test).to_string(float_format="{:.3f}".format, index_names=False))


if __name__ == "__main__":
    main()
