"""EvolutionSearchCV against RandomizedSearchCV: the same space, folds and budget.

    python -m benchmarks.search_cv

The table has the best cross-validated score, which both maximise, and the winner's score on rows
that neither saw, each a mean over the seeds. Scores are accuracy, or R2 for regression.
"""

import warnings

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.model_selection import RandomizedSearchCV, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.parallel import Parallel, delayed

import evo_lib as evo

SEEDS, BUDGET, FOLDS, MOST_ROWS = 8, 40, 3, 450
SCALERS = {"scale": [StandardScaler(), MinMaxScaler()]}
KERNEL = SCALERS | {
    "model__C": np.geomspace(1e-3, 1e3, 25),
    "model__gamma": np.geomspace(1e-5, 10, 25),
    "model__kernel": ["rbf", "sigmoid"],
}
TREE = {
    "model__max_depth": range(1, 16),
    "model__min_samples_leaf": range(1, 41),
    "model__max_features": np.linspace(0.1, 1, 10),
    "model__splitter": ["best", "random"],
}
NEIGHBOURS = SCALERS | {
    "model__n_neighbors": range(1, 61),
    "model__weights": ["uniform", "distance"],
    "model__p": [1, 2],
}
TASKS = {
    "breast cancer, SVC": (datasets.load_breast_cancer, SVC(), KERNEL),
    "digits, SVC": (datasets.load_digits, SVC(), KERNEL),
    "diabetes, SVR": (datasets.load_diabetes, SVR(), KERNEL),
    "digits, tree": (datasets.load_digits, DecisionTreeClassifier(random_state=0), TREE),
    "diabetes, tree": (datasets.load_diabetes, DecisionTreeRegressor(random_state=0), TREE),
    "wine, neighbours": (datasets.load_wine, KNeighborsClassifier(), NEIGHBOURS),
}


def contest(task, seed):
    warnings.simplefilter("ignore")
    load, model, space = TASKS[task]
    X, y = load(return_X_y=True)
    rows = min(MOST_ROWS, int(0.7 * len(y)))
    X, X_test, y, y_test = train_test_split(X, y, train_size=rows, random_state=seed)
    pipeline = Pipeline([("scale", "passthrough"), ("model", model)])
    options, row = {"cv": FOLDS, "random_state": seed}, {"task": task}
    for name, search in {
        "evolution": evo.EvolutionSearchCV(pipeline, space, budget=BUDGET, **options),
        "randomized": RandomizedSearchCV(pipeline, space, n_iter=BUDGET, **options),
    }.items():
        row[f"CV, {name}"] = search.fit(X, y).best_score_
        row[f"test, {name}"] = search.score(X_test, y_test)
    return row


def main(n_jobs=-1):
    contests = (delayed(contest)(task, seed) for task in TASKS for seed in range(SEEDS))
    runs = pd.DataFrame(Parallel(n_jobs)(contests)).set_index("task").sort_index(axis=1)
    table = pd.concat([runs.groupby("task", sort=False).mean(), runs.mean().to_frame("mean").T])
    print(table.to_markdown(floatfmt=".4f"), end="\n\n")
    for kind in "CV", "test":
        lead = (runs[f"{kind}, evolution"] - runs[f"{kind}, randomized"]).round(10)
        print(
            f"{kind}: evolution leads by {lead.mean():.4f} (standard error {lead.sem():.4f}), with "
            f"{sum(lead > 0)} wins, {sum(lead == 0)} ties and {sum(lead < 0)} losses."
        )


if __name__ == "__main__":
    main()
