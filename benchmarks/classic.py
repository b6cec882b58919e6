"""The 22 trainings of the classic demo's run, in four trainers. Needs `../shared/people`.

Compilation is left out, for JAX and for us.
"""

import time
import warnings
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import torch
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

import evo_lib as evo
from evo_lib.dataset.encoding import Encoder
from evo_lib.network import Settings, initial_layers, to_module
from evo_lib.running.workers import Workers

PEOPLE = Path(__file__).parents[2] / "shared" / "people"


def with_data_loader(x, y, settings):
    network = to_module(initial_layers(x.shape[1], 1, settings, 0), settings.activation)
    rows = torch.utils.data.TensorDataset(torch.tensor(x), torch.tensor(y)[:, None])
    loader = torch.utils.data.DataLoader(rows, settings.batch_size, shuffle=True)
    kind = torch.optim.Adam if settings.optimizer == "adam" else torch.optim.SGD
    optimizer = kind(network.parameters(), lr=settings.learning_rate)
    loss = torch.nn.BCEWithLogitsLoss()
    for _ in range(settings.epochs):
        for inputs, targets in loader:
            optimizer.zero_grad()
            loss(network(inputs), targets).backward()
            optimizer.step()


def with_scikit_learn(x, y, settings):
    MLPClassifier(
        [settings.width] * 2,
        settings.activation,
        solver=settings.optimizer,
        alpha=0,
        batch_size=settings.batch_size,
        learning_rate_init=settings.learning_rate,
        max_iter=settings.epochs,
        n_iter_no_change=settings.epochs,
        momentum=0,
        random_state=0,
    ).fit(x, y)


def compile_with_jax(x, y, settings):
    """The whole training as one compiled call, which is even handed its shuffles ready made."""
    activate = jnp.tanh if settings.activation == "tanh" else jax.nn.relu
    rate, batch, x, y = settings.learning_rate, settings.batch_size, jnp.array(x), jnp.array(y)

    def loss(layers, rows):
        units = x[rows]
        for weight, bias in layers[:-1]:
            units = activate(units @ weight + bias)
        logits = (units @ layers[-1][0] + layers[-1][1])[:, 0]
        return jnp.mean(jax.nn.softplus(logits) - y[rows] * logits)

    def step(state, rows):
        layers, mean, square, count = state
        change, count = jax.grad(loss)(layers, rows), count + 1
        if settings.optimizer == "adam":
            mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, change)
            square = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, square, change)
            first, second = 1 - 0.9**count, 1 - 0.999**count
            change = jax.tree.map(
                lambda m, v: m / first / (jnp.sqrt(v / second) + 1e-8), mean, square
            )
        return (jax.tree.map(lambda w, c: w - rate * c, layers, change), mean, square, count), None

    def epoch(state, order):
        whole = len(x) // batch * batch
        state, _ = jax.lax.scan(step, state, order[:whole].reshape(-1, batch))
        return step(state, order[whole:]) if whole < len(x) else (state, None)

    def train(layers, orders):
        zeros = jax.tree.map(jnp.zeros_like, layers)
        return jax.lax.scan(epoch, (layers, zeros, zeros, 0.0), orders)[0][0]

    layers = [(layer[1:], layer[0]) for layer in initial_layers(x.shape[1], 1, settings, 0)]
    rows = np.tile(np.arange(len(x)), (settings.epochs, 1))
    arguments = jax.device_put((layers, np.random.default_rng(0).permuted(rows, axis=1)))
    compiled = jax.jit(train).lower(*arguments).compile()
    return lambda: jax.block_until_ready(compiled(*arguments))


def timed(work, repeats=1):
    """The median CPU and wall seconds."""
    times = []
    for _ in range(repeats):
        cpu, wall = time.process_time(), time.perf_counter()
        work()
        times.append((time.process_time() - cpu, time.perf_counter() - wall))
    return np.median(times, axis=0)


def workload():
    data = evo.load(PEOPLE / "people_train.txt", target=0, test=PEOPLE / "people_test.txt")
    run = pd.read_csv(PEOPLE / "classic_run.tsv", sep="\t")[list(evo.CLASSIC_SPACE.names)]
    encoder = Encoder.fit(data, scale=False)
    return data, encoder.inputs(data.train), encoder.targets(data.train), run.to_dict("records")


def main():
    warnings.filterwarnings("ignore", module="sklearn")
    torch.set_num_threads(1)
    data, x, y, run = workload()
    settings, objective = [Settings(**params) for params in run], evo.ClassicObjective(data, False)

    def ours(workers):
        with Workers(objective, workers) as pool:
            return list(pool.map(run))

    with_data_loader(x, y, Settings(epochs=1))  # torch imports much on its first step
    with threadpool_limits(1):
        times = {
            "torch with a DataLoader": timed(lambda: [with_data_loader(x, y, s) for s in settings]),
            "scikit-learn MLP": timed(lambda: [with_scikit_learn(x, y, s) for s in settings]),
        }
    trainings = [compile_with_jax(x, y, s) for s in settings]
    times["JAX, jit and scan"] = timed(lambda: [train() for train in trainings], 3)
    ours(1)
    times["ClassicObjective"] = timed(lambda: ours(1), 15)
    times["ClassicObjective, two threads"] = timed(lambda: ours(2), 15)
    table = pd.DataFrame(times, ["CPU seconds", "wall seconds"]).T
    table[["CPU speed-up", "wall speed-up"]] = table.iloc[0] / table
    print(table.to_markdown(floatfmt=("", ".3f", ".3f", ".1f", ".1f")))


if __name__ == "__main__":
    main()
