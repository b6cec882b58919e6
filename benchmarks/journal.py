"""What a journal costs for each trial and to resume, beside Optuna's journal storage."""

import tempfile
import time
from pathlib import Path

import optuna
import pandas as pd
from optuna.storages.journal import JournalFileBackend, JournalStorage

import evo_lib as evo

TRIALS = 10_000
SPACE = evo.Space({name: range(10) for name in "abcdef"})


def error(params):
    return sum(params.values())


def ours(path, trials):
    search = evo.Search(SPACE, error, evo.SteadyState(), journal=path)
    return len(search.run(trials, progress=False).history)


def optunas(path, trials):
    storage = JournalStorage(JournalFileBackend(str(path))) if path else None
    sampler = optuna.samplers.RandomSampler(0)
    study = optuna.create_study(
        storage=storage, sampler=sampler, study_name="study", load_if_exists=True
    )
    study.optimize(
        lambda trial: error({name: trial.suggest_int(name, 0, 9) for name in SPACE}),
        n_trials=trials - len(study.get_trials(deepcopy=False)),
    )
    return len(study.get_trials(deepcopy=False))


def seconds(run, path, trials):
    started = time.perf_counter()
    assert run(path, trials) == trials
    return time.perf_counter() - started


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    rows = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, run in {"evo_lib": ours, "Optuna": optunas}.items():
            path = Path(folder, name)
            extra = seconds(run, path, TRIALS) - seconds(run, None, TRIALS)
            rows[name] = {
                "journal, ms a trial": 1000 * extra / TRIALS,
                f"resume {TRIALS:,} trials and add one, s": seconds(run, path, TRIALS + 1),
            }
    print(pd.DataFrame(rows).T.to_markdown(floatfmt=".3g"))
