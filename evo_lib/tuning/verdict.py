"""A model's score on the test rows beside those of simpler models, and what that means."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from evo_lib import cores
from evo_lib.dataset.encoding import Encoder
from evo_lib.dataset.table import Dataset
from evo_lib.stopping import checkpoint
from evo_lib.text import format_number
from evo_lib.training import metrics
from evo_lib.training.folds import true_values
from evo_lib.training.intervals import FEWEST_ROWS, Bootstrap
from evo_lib.training.model import Model, chunks

TUNED, CONSTANT = "tuned model", "constant guess"
LINEAR, BOOSTING = "linear model", "gradient boosting"
WORTH_THREADS = 2e6  # encoded inputs; with fewer, threads wait longer than they work


class Verdict:
    """The tuned model and three simpler ones on the test rows. Nothing here feeds back."""

    def __init__(self, data: Dataset, model: Model, metric: str, seed: int) -> None:
        self.data, self.metric, self.truth = data, metric, true_values(data, data.test)
        self.bootstrap = Bootstrap(data.test, data.group, data.time)
        with warnings.catch_warnings(action="ignore"):  # odd test rows count in the score
            tuned = model.predict_proba(data.test) if data.classes else model.predict(data.test)
        guess = _constant(data, metric)
        self.predictions = {
            TUNED: tuned.to_numpy(),
            CONSTANT: np.broadcast_to(guess, tuned.shape),
            **_baselines(data, seed),
        }
        self.decided: dict[str, Any] = dict.fromkeys(self.predictions)
        if data.classes:  # the baselines get the same help with rare classes
            for name, values in self.predictions.items():
                self.decided[name] = metrics.decide(values, model.class_weights)
            positive = data.task == "binary" and metric in metrics.OF_ONE_CLASS
            self.decided[CONSTANT][:] = 1 if positive else guess.argmax()
        self.measures = {
            name: self.bootstrap.scores(self.truth, values, self.decided[name])
            for name, values in self.predictions.items()
        }
        constant = self.measures[CONSTANT]
        for name in constant.index.intersection(["balanced_accuracy", "recall", "auc"]):
            constant.loc[name] = constant.at[name, "score"]  # these owe nothing to luck
        rows = {name: table.loc[metric] for name, table in self.measures.items()}
        self.scores = pd.DataFrame(rows).T.rename_axis(columns=metrics.LABELS[metric])

    def sentences(self) -> list[str]:
        score, low, high = self.scores.loc[TUNED]
        label, rows = metrics.LABELS[self.metric], f"{len(self.truth):,} untouched test rows"
        if self.data.task == "binary" and self.metric in metrics.OF_ONE_CLASS:
            label += f" for the class {self.data.classes[1]!r}"
        if len(self.truth) < FEWEST_ROWS:
            return [
                f"There are too few test rows to judge or compare models: {len(self.truth)}, where "
                f"at least {FEWEST_ROWS} are needed. The scores say next to nothing."
            ]
        if not self.bootstrap.is_possible:
            return [
                f"The {rows} are all of one group, which is too few to judge or compare models."
            ]
        if np.isnan(score):
            return [f"The {label} is undefined on the {rows}, whose targets are all alike."]
        return [
            f"On {rows}, the tuned model's {label} is {format_number(score)} "
            f"(95% interval {format_number(low)} to {format_number(high)}).",
            *self._comparisons(),
            *self._imbalance(),
        ]

    def _comparisons(self) -> list[str]:
        ours, sentences = self._errors(TUNED), []
        for name in self.scores.index.drop(TUNED):
            lead = self._errors(name) - ours
            luck = self.bootstrap.quantile * self.bootstrap.deviation(lead)
            rival = "Gradient boosting" if name == BOOSTING else f"A {name}"
            shown = format_number(self.scores.at[name, "score"])
            if name == CONSTANT and lead[0] <= luck:
                sentences.append(
                    f"It is no better than a constant guess ({shown}), allowing for luck: this "
                    "score does not show that it has learnt anything."
                )
            elif lead[0] < -luck:
                sentences.append(f"{rival} does clearly better ({shown}), so prefer that.")
            elif lead[0] <= 0:
                sentences.append(f"{rival} does at least as well ({shown}), and is simpler.")
            elif lead[0] <= luck:
                sentences.append(f"{rival} does about as well ({shown}): the gap could be luck.")
        return sentences or ["It beats every simpler model by more than luck would explain."]

    def _errors(self, name: str) -> np.ndarray:
        """The error on the test rows, then on resamples of them that are alike for every model."""
        samples = self.bootstrap.samples(self.truth, self.predictions[name], self.decided[name])
        scores = samples.measure(self.metric)
        return scores if self.metric in metrics.LOWER_IS_BETTER else -scores

    def _imbalance(self) -> list[str]:
        if self.metric != "accuracy":
            return []
        shares = np.bincount(self.truth) / len(self.truth)
        accuracy, balanced = self.measures[TUNED]["score"][["accuracy", "balanced_accuracy"]]
        mends_many = 1 - accuracy < 2 / 3 * (1 - shares.max())  # of a constant guess's mistakes
        if mends_many or accuracy - balanced < 0.1:
            return []
        return [
            f"This accuracy mostly reflects imbalance: {shares.max():.1%} of the test rows are "
            f"{self.data.classes[shares.argmax()]!r}, and balanced accuracy is "
            f"{format_number(balanced)}. If the rarer classes matter, tune with "
            "metric='balanced_accuracy' or 'f1'."
        ]


def _constant(data: Dataset, metric: str) -> Any:
    known = true_values(data, data.train)
    if data.classes:
        return np.bincount(known, minlength=len(data.classes)) / len(known)
    return np.median(known) if metric == "mae" else known.mean()


def _baselines(data: Dataset, seed: int) -> dict[str, np.ndarray]:
    """Test predictions of scikit-learn's default models, fitted on the training rows."""
    from sklearn import ensemble, linear_model
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from threadpoolctl import ThreadpoolController

    encoder, targets = Encoder.fit(data, scale=False), true_values(data, data.train)
    if data.classes and len(np.unique(targets)) < 2:
        return {}
    inputs = encoder.inputs(data.train).astype(float)

    def predict(fitted: Any) -> np.ndarray:
        checkpoint()
        questions = encoder.inputs(data.test).astype(float)
        if not data.classes:
            return np.asarray(fitted.predict(questions), float)
        probabilities = np.zeros((len(questions), len(data.classes)))
        probabilities[:, fitted.classes_] = fitted.predict_proba(questions)
        return probabilities

    # To stop early, boosting would give up a tenth of the rows, in a split that ignores groups.
    settings = {"early_stopping": False, "random_state": seed % 2**32}
    if data.classes:
        linear = linear_model.LogisticRegression(max_iter=1000)
        boosting = ensemble.HistGradientBoostingClassifier(**settings)
    else:
        linear = linear_model.Ridge()
        boosting = ensemble.HistGradientBoostingRegressor(**settings)
    threads = cores.available() if inputs.size > WORTH_THREADS else 1
    # BLAS is left alone: its limit holds for the whole process, where a search may rely on it.
    with (
        ThreadpoolController().select(user_api="openmp").limit(limits=threads),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        boosted = predict(boosting.fit(inputs, targets))
        # Scaling in parts and in place saves copies of the rows, so the linear model goes last.
        scaler = StandardScaler(copy=False)
        for part in chunks(len(inputs), encoder):
            scaler.partial_fit(inputs[part])
        linear.fit(scaler.transform(inputs), targets)
        return {LINEAR: predict(make_pipeline(scaler, linear)), BOOSTING: boosted}
