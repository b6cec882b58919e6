"""The compiled trainer against a lean torch loop and the core's peak, and a whole search.

The networks have two hidden layers and 32 inputs, on one core. Times are the best of a few runs.
"""

import itertools
import time

import numba
import numpy as np
import pandas as pd
import torch

import evo_lib as evo
from evo_lib.network import Settings, initial_layers, to_module
from evo_lib.training import compiled
from evo_lib.training.compiled import vectors
from evo_lib.training.snapshot import Pupil, Snapshot

INPUTS = 32
X = np.random.default_rng(0).normal(size=(2560, INPUTS)).astype(np.float32)
Y = (X[:, 0] * X[:, 1] > 0).astype(np.float32)


def seconds(work):
    times = []
    for _ in range(4):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def torch_step(settings, steps=20):
    """Seconds a step for the quickest plain torch: no DataLoader, and a fused optimizer."""
    network = to_module(initial_layers(INPUTS, 1, settings, 0), settings.activation)
    kind = torch.optim.Adam if settings.optimizer == "adam" else torch.optim.SGD
    optimizer = kind(network.parameters(), lr=settings.learning_rate, fused=True)
    x, y, size = torch.tensor(X), torch.tensor(Y)[:, None], settings.batch_size

    def train():
        batches = itertools.cycle(torch.randperm(len(x))[: steps * size].split(size))
        for batch in itertools.islice(batches, steps):
            inputs, targets = x[batch], y[batch]
            optimizer.zero_grad()
            torch.nn.functional.binary_cross_entropy_with_logits(
                network(inputs), targets
            ).backward()
            optimizer.step()

    return seconds(train) / steps


def compiled_step(settings):
    """Seconds a step, set-up and shuffling included."""
    rows = min(len(X), 256 * settings.batch_size)
    layers, epochs = initial_layers(INPUTS, 1, settings, 0), max(8, 100 // settings.width)
    job = [Pupil(Snapshot(layers), X[:rows], Y[:rows], 0)], "binary", settings, [epochs]
    return seconds(lambda: list(compiled.train(*job))) / (epochs * rows / settings.batch_size)


@numba.njit
def multiply_and_add(array, block, rounds):
    memory, factor = vectors.as_memory(array, block, (0,)), array[0]
    total = memory[0]
    for _ in range(rounds):
        total = total * factor + factor
    memory[0] = total


def peak():
    """Multiply-adds a second when twelve registers do nothing else."""
    array, rounds = np.full(12 * vectors.LANES, 0.5, np.float32), 5_000_000
    block = (0,) * len(array)
    return len(array) * rounds / seconds(lambda: multiply_and_add(array, block, rounds))


def main():
    torch.set_num_threads(1)
    best, rows = peak(), []
    for width, batch in itertools.product([2, 20, 64, 128, 256], [1, 16, 64, 256]):
        row = {"width": width, "batch": batch}
        # Forward, gradient and backward; no gradient flows back to the inputs. Padding is not work.
        work = batch * (2 * INPUTS * width + 3 * width * width + 3 * width)
        for activation, optimizer in [("relu", "sgd"), ("tanh", "adam")]:
            settings = Settings(width, 2, activation, batch, 0.001, optimizer=optimizer)
            ours = compiled_step(settings)
            row[f"{activation}, {optimizer}: times torch"] = torch_step(settings) / ours
            row[f"{activation}, {optimizer}: % of peak"] = 100 * work / ours / best
        rows.append(row)
    print(pd.DataFrame(rows).to_markdown(index=False, floatfmt=[".0f"] * 2 + [".1f"] * 4))
    print(f"\nThe peak is {best / 1e9:.1f} billion multiply-adds a second.")

    objective, walls = evo.NetworkObjective(evo.people()), []
    for width in evo.CLASSIC_SPACE["width"]:  # so that no search waits for the compiler
        objective({"width": width, "epochs": 1})
    for seed in range(10, 100, 10):  # about those to which benchmarks.workbench moves the slider
        search = evo.Search(evo.CLASSIC_SPACE, objective, evo.SteadyState(), seed)
        start = time.perf_counter()
        search.run(60, progress=False)
        walls.append(time.perf_counter() - start)
    print(
        f"60 classic trials with 5 folds, on every core: {np.median(walls):.2f} s at the median "
        f"of 9 seeds, and {max(walls):.2f} s at worst."
    )


if __name__ == "__main__":
    main()
