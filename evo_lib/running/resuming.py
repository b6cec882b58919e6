"""Going on from a journal, after making sure that it is this search's."""

from typing import Any

from evo_lib.running import records
from evo_lib.running.evaluation import Evaluation
from evo_lib.running.history import History
from evo_lib.running.journal import Journal
from evo_lib.running.sameness import differences, refuse_other


def resume(
    search: History, journal: Journal, options: dict[str, Any], check: Evaluation | None
) -> None:
    """Fill the search from the journal, or begin the journal.

    options: what else, besides the space, the strategy and the seed, must not have changed.
    check: evaluates a trial again, to check the objective. None takes the objective on trust.
    """
    header, recorded = records.header(search, options), journal.load()
    if recorded is None:
        journal.add(header)
        return
    name = repr(str(journal.path))
    changed = differences(records.conditions(journal.header), records.conditions(header))
    if not changed and not all(search.space.allows(trial.genome) for trial in recorded.history):
        changed = "it has trials that break the space's constraint"
    if changed:
        raise ValueError(
            f"{name} is another search's journal: {changed}. "
            "To carry its results into a new search, pass it as start= with a new journal."
        )
    # The journal knows a value such as a tuple or a class only by its text.
    members = [member for group in recorded.populations for member in group]
    repeats = [repeat for group in recorded.repeats.values() for repeat in group]
    for trial in recorded.history + repeats + [one for one in members if one.origin == "repeat"]:
        trial.params = search.space.decode(trial.genome)
    if check:
        # A trial that trained on from its parent cannot be run again without the parent's folder.
        trials = [
            one for one in recorded.history if not (search.strategy.continues and one.parents)
        ]
        way_on = "Give this search a new journal."
        refuse_other(search.objective, recorded.identity, trials, name, way_on, check)
    if journal.header["version"] < records.VERSION or (search.identity and not recorded.identity):
        journal.add(header)
    search.populations, search.repeats = recorded.populations, recorded.repeats
    search.retests = recorded.retests
    for trial in recorded.history:
        search.keep(trial)
