"""One trained network, which predicts for rows that are already encoded."""

from dataclasses import dataclass

import numpy as np

from evo_lib.dataset.encoding import Encoder
from evo_lib.network import Layers, Settings
from evo_lib.training import compiled


@dataclass(frozen=True, eq=False)
class Network:
    """A trained network and its encoding."""

    encoder: Encoder
    settings: Settings
    layers: Layers

    @property
    def weights(self) -> int:
        return sum(layer.size for layer in self.layers)

    @property
    def finite(self) -> bool:
        return bool(np.isfinite(np.concatenate(self.layers, axis=None)).all())

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """For encoded rows: the probability of each class, or the value in the user's units."""
        outputs = compiled.predict(self.layers, self.settings.activation, inputs).astype(float)
        if self.encoder.task == "regression":
            return np.asarray(self.encoder.decode(outputs[:, 0]), float)
        # Classes run down and rows across, because NumPy is slow along a short axis.
        logits = outputs.T
        if self.encoder.task == "binary":  # the one output is class 1's logit, and class 0's is 0
            logits = logits * [[0], [1]]
        odds = np.exp(logits - logits.max(0))
        return (odds / odds.sum(0)).T
