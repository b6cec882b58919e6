"""What must be said beside every score."""

from evo_lib.dataset.table import Dataset
from evo_lib.training.model import Model


def cautions(data: Dataset, model: Model | None = None) -> list[str]:
    """Sentences on leaks, on what was ignored or merged, and on how the model picks a class."""
    weights = model.class_weights if model else None
    if not weights or len(set(weights)) == 1:
        return list(data.cautions)
    if len(weights) == 2:
        rule = f"{data.classes[1]!r} from a probability of {weights[0]:.3g}, not from 0.5"
    else:
        rule = "the class whose probability times its `class_weights` is largest, not the likeliest"
    return [*data.cautions, f"To suit the metric, the model predicts {rule}."]
