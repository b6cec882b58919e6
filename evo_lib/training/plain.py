"""The plain torch trainer: slow, easy to read, and the judge of the compiled one."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from evo_lib import checks
from evo_lib.network import Settings, as_layers, to_module
from evo_lib.training.order import batch_order
from evo_lib.training.snapshot import Pupil, Snapshot

LOSSES = {
    "binary": lambda logits, y: functional.binary_cross_entropy_with_logits(logits[:, 0], y),
    "multiclass": lambda logits, y: functional.cross_entropy(logits, y.long()),
    "regression": lambda values, y: functional.mse_loss(values[:, 0], y),
}
# torch keeps means where a snapshot has sums. The factors are 1 minus Adam's two betas.
MOMENTS = {"exp_avg": 0.1, "exp_avg_sq": 0.001}


def train(
    pupils: Sequence[Pupil],
    task: str,
    settings: Settings,
    stops: Sequence[int],
    device: str = "cpu",
) -> Iterator[list[Snapshot] | None]:
    """Yield a snapshot after each of the rising epochs in `stops`, and None at pauses between."""
    [(start, inputs, targets, seed)] = pupils  # only the compiled trainer takes two at once
    network = to_module(start.layers, settings.activation).to(device)
    x, y = torch.tensor(inputs, device=device), torch.tensor(targets, device=device)
    options: dict[str, Any] = {"lr": settings.learning_rate, "weight_decay": settings.weight_decay}
    adam = torch.optim.Adam(network.parameters(), **options)
    _restore(adam, network, start)
    is_adam = settings.optimizer == "adam"
    optimizer = adam if is_adam else torch.optim.SGD(network.parameters(), **options)
    batch_size = min(settings.batch_size, len(x))
    steps = settings.epochs * math.ceil(len(x) / batch_size)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: 1 - settings.fall * step / steps
    )
    for epoch in range(stops[-1]):
        order = batch_order(len(x), np.uint64(seed), start.epochs + epoch)
        for batch in torch.from_numpy(order).to(device).split(batch_size):
            optimizer.zero_grad()
            loss = LOSSES[task](network(x[batch]), y[batch])
            loss.backward()
            optimizer.step()
            schedule.step()
            yield None
        if epoch + 1 in stops:
            yield [_snapshot(adam, network, start.epochs + epoch + 1)]


def _restore(adam: torch.optim.Adam, network: torch.nn.Sequential, start: Snapshot) -> None:
    for parameter in network.parameters():
        adam.state[parameter] = {"step": torch.tensor(float(start.adam_steps))}
    moments = start.moments or [np.zeros((2, *layer.shape), np.float32) for layer in start.layers]
    for number, (name, factor) in enumerate(MOMENTS.items()):
        means = to_module([factor * both[number] for both in moments], "relu").parameters()
        for parameter, mean in zip(network.parameters(), means, strict=True):
            adam.state[parameter][name] = mean.detach().to(parameter.device)


def _snapshot(adam: torch.optim.Adam, network: torch.nn.Sequential, epochs: int) -> Snapshot:
    states = [adam.state[parameter] for parameter in network.parameters()]
    sums = [as_layers(state[name] / factor for state in states) for name, factor in MOMENTS.items()]
    moments = [np.stack(both) for both in zip(*sums, strict=True)]
    return Snapshot(as_layers(network.parameters()), moments, int(states[0]["step"]), epochs)


def usable_device(device: Any) -> str:
    """The device's name, if torch can compute on it here."""
    allowed = "a device that torch can use here, such as 'cpu', or 'cuda' with an NVIDIA GPU"
    checks.instance("device", device, (str, torch.device), allowed)
    try:
        torch.zeros(1, device=device).cpu()
    except Exception:  # each kind of device has its own way of being absent
        raise ValueError(checks.refusal("device", allowed, device)) from None
    return str(device)
