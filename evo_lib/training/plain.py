"""The plain torch trainer: slow, easy to read, and the judge of the compiled one."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from evo_lib import checks
from evo_lib.network import Layers, Settings, from_module, to_module
from evo_lib.training.compiled import batch_order

LOSSES = {
    "binary": lambda logits, y: functional.binary_cross_entropy_with_logits(logits[:, 0], y),
    "multiclass": lambda logits, y: functional.cross_entropy(logits, y.long()),
    "regression": lambda values, y: functional.mse_loss(values[:, 0], y),
}


def train(
    layers: Layers,
    inputs: np.ndarray,
    targets: np.ndarray,
    task: str,
    settings: Settings,
    seed: int,
    stops: Sequence[int],
    device: str = "cpu",
) -> Iterator[Layers | None]:
    """Yield the layers after each of the rising epochs in `stops`, and None at pauses between."""
    network = to_module(layers, settings.activation).to(device)
    x, y = torch.tensor(inputs, device=device), torch.tensor(targets, device=device)
    optimizer = (torch.optim.Adam if settings.optimizer == "adam" else torch.optim.SGD)(
        network.parameters(), lr=settings.learning_rate, weight_decay=settings.weight_decay
    )
    batch_size = min(settings.batch_size, len(x))
    steps = settings.epochs * math.ceil(len(x) / batch_size)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: 1 - settings.fall * step / steps
    )
    for epoch in range(stops[-1]):
        order = torch.from_numpy(batch_order(len(x), seed, epoch)).to(device)
        for batch in order.split(batch_size):
            optimizer.zero_grad()
            loss = LOSSES[task](network(x[batch]), y[batch])
            loss.backward()
            optimizer.step()
            schedule.step()
            yield None
        if epoch + 1 in stops:
            yield from_module(network)


def usable_device(device: Any) -> str:
    """The device's name, if torch can compute on it here."""
    allowed = "a device that torch can use here, such as 'cpu', or 'cuda' with an NVIDIA GPU"
    checks.instance("device", device, (str, torch.device), allowed)
    try:
        torch.zeros(1, device=device).cpu()
    except Exception:  # each kind of device has its own way of being absent
        raise ValueError(checks.refusal("device", allowed, device)) from None
    return str(device)
