"""A model as a torch module."""

from itertools import accumulate
from typing import Any

import torch

from evo_lib.network import to_module


class AverageModule(torch.nn.Module):
    """From `model.encode(rows)` to class probabilities, or to values in the target's units."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.task, self.shares = model.task, model.shares
        self.networks = torch.nn.ModuleList(
            to_module(network.layers, network.settings.activation) for network in model.networks
        )
        edges = [0, *accumulate(encoder.width for encoder in model.encoders)]
        positions = [model.encoders.index(network.encoder) for network in model.networks]
        self.columns = [edges[at : at + 2] for at in positions]
        self.units = [(one.encoder.centre, one.encoder.spread) for one in model.networks]

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        parts = []
        members = zip(self.networks, self.shares, self.columns, self.units, strict=True)
        for network, share, (start, end), (centre, spread) in members:
            outputs = network(inputs[..., start:end])
            if self.task == "regression":
                parts.append(share * (centre + spread * outputs[..., 0]))
            elif self.task == "binary":
                parts.append(share * torch.cat([-outputs, outputs], dim=-1).sigmoid())
            else:
                parts.append(share * outputs.softmax(dim=-1))
        return torch.stack(parts).sum(dim=0)
