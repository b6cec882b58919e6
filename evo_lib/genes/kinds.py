"""From what a user writes to genes, and from genes to JSON and back."""

from collections.abc import Mapping
from typing import Any

from evo_lib import checks
from evo_lib.genes.choices import Choices, is_number
from evo_lib.genes.conditions import Conditions, When
from evo_lib.genes.ranges import Distribution, Range


def as_gene(name: str, given: Any) -> Any:
    checks.instance("a gene's name", name, str, "text")
    if isinstance(given, When):
        return When(as_gene(name, given.gene), **given.conditions)
    if isinstance(given, Choices | Range | Distribution):
        return given
    if hasattr(given, "ppf") or hasattr(given, "icdf"):
        return Distribution.of(given)
    if type(given) is tuple and len(given) == 2 and all(map(is_number, given)):
        raise ValueError(
            f"Gene {name!r} is the pair {given}, which can mean two things. Write {list(given)} "
            f"for these two values, or evo.Range{given} for every number between them."
        )
    return Choices.of(name, given)


def values_of(gene: Any) -> Any:
    """The gene without its conditions."""
    return gene.gene if isinstance(gene, When) else gene


def narrowed(genes: Mapping[str, Any], parts: Mapping[str, Any]) -> dict[str, Any]:
    """The genes, of which those in `parts` keep only those values. Conditions follow suit."""
    kept = {name: values_of(gene) for name, gene in genes.items()}
    for name, given in parts.items():
        whole = kept[checks.choice("a gene's name", name, kept)]
        part = as_gene(name, list(given) if type(given) is tuple else given)
        if isinstance(part, Choices):
            kept[name] = Choices.of(name, [whole[position(name, whole, x)] for x in part])
        else:
            for end in part[0], part[-1]:
                position(name, whole, end)
            kept[name] = part
    names, narrow = list(genes), dict(kept)
    for at, needs in Conditions(genes).needs.items():
        conditions = {}
        for other, positions in needs.items():
            wanted = [genes[names[other]][position] for position in positions]
            conditions[names[other]] = [x for x in wanted if _holds(kept[names[other]], x)]
        narrow[names[at]] = When(kept[names[at]], **conditions)
    return narrow


def position(name: str, gene: Any, value: Any) -> int:
    try:
        return int(gene.position(value))
    except ValueError as allowed:
        raise ValueError(checks.refusal(name, str(allowed), value)) from None


def _holds(gene: Any, value: Any) -> bool:
    try:
        gene.position(value)
    except ValueError:
        return False
    return True


def describe(genes: Mapping[str, Any]) -> dict[str, Any]:
    names = list(genes)
    described = [gene.describe() for gene in genes.values()]
    shown = [own if isinstance(own, list) else None for own in described]
    for at, needs in Conditions(genes).needs.items():
        conditions = {}
        for other, positions in needs.items():
            values = shown[other] or genes[names[other]]
            conditions[names[other]] = [values[position] for position in positions]
        described[at] = {"gene": described[at], "when": conditions}
    return dict(zip(names, described, strict=True))


def from_description(described: Any) -> Any:
    if isinstance(described, list):
        return described
    if "when" in described:
        return When(from_description(described["gene"]), **described["when"])
    return Range(**described) if "low" in described else Distribution(**described)
