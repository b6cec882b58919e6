"""Genes that exist only when other genes have certain values."""

from collections.abc import Hashable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from evo_lib import checks


class When:
    """A gene that exists only when other genes have certain values.

    `momentum=When(Range(0, 0.99), optimizer="sgd")` leaves momentum out of the params of any other
    optimizer. A condition may list several values, as in `depth=[2, 3]`. All conditions must hold.
    """

    def __init__(self, gene: Any, /, **conditions: Any) -> None:
        if not conditions:
            raise ValueError('When needs a condition, as in When([0, 0.9], optimizer="sgd").')
        if isinstance(gene, When):
            raise TypeError("Give one When all the conditions, instead of one inside another.")
        self.gene, self.conditions = gene, conditions

    def __getattr__(self, name: str) -> Any:
        if name == "gene" or name.startswith("_"):  # pickle asks before there is a gene
            raise AttributeError(name)
        return getattr(self.gene, name)

    def __len__(self) -> int:
        return len(self.gene)

    def __getitem__(self, position: int) -> Any:
        return self.gene[position]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.gene)

    def __repr__(self) -> str:
        conditions = ", ".join(f"{name}={values!r}" for name, values in self.conditions.items())
        return f"When({self.gene}, {conditions})"


class Conditions:
    """The conditions of all the genes of a space, checked and ready to apply to genomes."""

    def __init__(self, genes: Mapping[str, Any]) -> None:
        self._genes, names = list(genes.values()), list(genes)
        # For a gene: each gene that it depends on, with the positions that switch it on.
        self.needs: dict[int, dict[int, list[int]]] = {}
        for at, (name, gene) in enumerate(genes.items()):
            if isinstance(gene, When):
                self.needs[at] = {}
                for other, wanted in gene.conditions.items():
                    checks.choice(f"The gene that {name!r} depends on", other, names)
                    self.needs[at][names.index(other)] = _positions(other, genes[other], wanted)
        try:
            order = list(TopologicalSorter(self.needs).static_order())
        except CycleError as circle:
            named = " and ".join(repr(names[at]) for at in circle.args[1][1:])
            raise ValueError(f"The conditions of {named} go round in a circle.") from None
        self._rules = [
            (at, other, {key(self._genes[other], position) for position in positions})
            for at in order
            for other, positions in self.needs.get(at, {}).items()
        ]

    def present(self, genome: tuple[int, ...]) -> list[bool]:
        """For each gene, whether it exists. One that depends on an absent gene is absent too."""
        present = [True] * len(genome)
        for at, other, wanted in self._rules:
            if not present[other] or key(self._genes[other], genome[other]) not in wanted:
                present[at] = False
        return present


def key(gene: Any, position: int) -> Hashable:
    """Equal for two positions with the same value, which happens only on a fine grid."""
    return gene[position] if gene.fine else position


def _positions(name: str, gene: Any, wanted: Any) -> list[int]:
    """The positions of one value, or of a list of them."""
    if gene.fine and gene.distinct == len(gene):
        raise ValueError(f"No gene can depend on {name!r}, whose values are too many. List them.")
    try:
        return [gene.position(wanted)]
    except ValueError as allowed:
        if isinstance(wanted, str) or not np.iterable(wanted):
            raise ValueError(checks.refusal(f"In When, {name}", str(allowed), wanted)) from None
    return [position for value in wanted for position in _positions(name, gene, value)]
