"""Default `tune` against three peers on real tables: python -m benchmarks.tables [FOLDER]

Every contestant gets the same rows and the same columns. The error is the share of test rows
misclassified or, for a regression, the RMSE. Optuna gets the wall time that `tune` took and every
core, and may finish its last trial and refit its winner on top of that.
"""

import argparse
import json
import time
import warnings
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import cross_val_score
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import evo_lib as evo

SHARED = Path(__file__).parents[2] / "shared" / "tables"
SPLITS = (101, 102, 103)
DEFAULT_MLP = {"width": 100, "depth": 1, "alpha": 1e-4, "rate": 1e-3, "early_stopping": False}


def peer_inputs(data):
    """Training and test inputs by scikit-learn's usual recipe, and the raw columns for trees."""
    columns = [data.train[data.features], data.test[data.features]]
    rows = pd.concat(columns, ignore_index=True)
    for name in rows.select_dtypes(["datetime", "datetimetz"]):
        rows[name] = (rows[name] - rows[name].min()).dt.total_seconds()
    categories = [name for name in data.features if data.roles[name] == "category"]
    rows[categories] = rows[categories].astype(str).astype("category")
    raw = rows[: len(data.train)], rows[len(data.train) :]
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), categories),
        remainder=make_pipeline(SimpleImputer(), StandardScaler()),
    )
    return (encoder.fit_transform(raw[0]), encoder.transform(raw[1])), raw


def mlp(data, width, depth, alpha, rate, early_stopping):
    settings = {"alpha": alpha, "learning_rate_init": rate, "early_stopping": early_stopping}
    if data.classes:
        return MLPClassifier([width] * depth, random_state=0, **settings)
    network = MLPRegressor(hidden_layer_sizes=[width] * depth, random_state=0, **settings)
    return TransformedTargetRegressor(network, transformer=StandardScaler())


def optuna_mlp(data, inputs, targets, seconds):
    """The best MLP that TPE finds in the time, starting from scikit-learn's default one."""
    folds = data.folds(4 if len(inputs) < 2000 else 1, 0)
    scoring = "accuracy" if data.classes else "neg_root_mean_squared_error"

    def score(trial):
        model = mlp(
            data,
            trial.suggest_int("width", 16, 256, log=True),
            trial.suggest_int("depth", 1, 3),
            trial.suggest_float("alpha", 1e-6, 10, log=True),
            trial.suggest_float("rate", 1e-4, 1e-1, log=True),
            trial.suggest_categorical("early_stopping", [False, True]),
        )
        jobs = -1 if len(folds) > 1 else 1
        return cross_val_score(
            model, inputs, targets, cv=folds, scoring=scoring, n_jobs=jobs
        ).mean()

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    study.enqueue_trial(DEFAULT_MLP | {"early_stopping": len(folds) == 1})
    study.optimize(score, timeout=seconds, catch=ValueError)
    return mlp(data, **study.best_params), len(study.trials)


def contest(data):
    def error(predicted):
        truth = data.test[data.target].to_numpy()
        if data.classes:
            return np.mean(np.asarray(predicted) != truth)
        return np.sqrt(np.mean((np.asarray(predicted) - truth) ** 2))

    started = time.perf_counter()
    result = evo.tune(data, progress=False)
    seconds = time.perf_counter() - started
    scaled, raw = peer_inputs(data)
    targets = data.train[data.target].to_numpy()
    tuned_mlp, trials = optuna_mlp(data, scaled[0], targets, seconds)
    boosting = HistGradientBoostingClassifier if data.classes else HistGradientBoostingRegressor
    peers = {
        "linear": (LogisticRegression(max_iter=1000) if data.classes else Ridge(), scaled),
        "boosting": (boosting(random_state=0), raw),
        "Optuna MLP": (tuned_mlp, scaled),
    }
    row = {"tune": error(result.model.predict(data.test))}
    for name, (model, (train, test)) in peers.items():
        row[name] = error(model.fit(train, targets).predict(test))
    return row | {"seconds": seconds, "trials": len(result.search.history), "Optuna trials": trials}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=SHARED, help="has expected.json")
    parser.add_argument("--splits", nargs="+", type=int, default=SPLITS)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", module="sklearn")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    contest(evo.people())  # compiles the trainer and starts the peers' worker processes
    rows = {}
    for name, facts in json.loads((options.folder / "expected.json").read_text("utf-8")).items():
        for split in options.splits:
            path, target = options.folder / name, facts["target_position"]
            rows[name, split] = contest(evo.load(path, target, task=facts["task"], seed=split))
    runs = pd.DataFrame(rows).T
    files = runs.groupby(level=0, sort=False).mean()
    contestants = runs.columns[:4]
    ranks = {
        "mean rank, by file": files[contestants].round(10).rank(axis=1).mean(),
        "mean rank, by split": runs[contestants].rank(axis=1).mean(),
    }
    files["best"] = (
        files[contestants]
        .round(10)
        .apply(lambda errors: ", ".join(errors.index[errors == errors.min()]), axis=1)
    )
    print(files.to_markdown(floatfmt=".4g"), end="\n\n")
    print(pd.DataFrame(ranks).T.to_markdown(floatfmt=".2f"))


if __name__ == "__main__":
    main()
