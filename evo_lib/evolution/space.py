"""The settings that a search may try."""

import itertools
import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from evo_lib import checks
from evo_lib.genes import kinds
from evo_lib.genes.conditions import Conditions, key

Genome = tuple[int, ...]
Params = dict[str, Any]
MOST_COUNTED = 20_000  # genomes that are looked at, one by one, to see which are allowed


class Space:
    """Named genes, such as `Space(width=[8, 16], activation=["tanh", "relu"])`.

    A genome holds one position in each gene, such as (1, 0). Params are the values at those
    positions: {"width": 16, "activation": "tanh"}. A gene is a list of values, a `Range`, a SciPy
    distribution or a `When`. Names that are not identifiers go in a dict: `Space({"a b": [1]})`.
    """

    def __init__(self, genes: Mapping[str, Any] | None = None, /, **named: Any) -> None:
        checks.instance("genes", genes, Mapping | None, "a dict from names to lists of values")
        given = {**(genes or {}), **named}
        if not given:
            raise ValueError("A space needs at least one gene, as in Space(width=[8, 16]).")
        self.genes = {name: kinds.as_gene(name, gene) for name, gene in given.items()}
        self.names = tuple(self.genes)
        self.sizes = tuple(len(gene) for gene in self.genes.values())
        self.ordered = tuple(gene.ordered for gene in self.genes.values())  # numbers, in order
        self.fine = tuple(gene.fine for gene in self.genes.values())  # too many values to list
        self.constraints: tuple[Callable[[Params], Any], ...] = ()
        self._conditions = Conditions(self.genes)
        self.conditional = bool(self._conditions.needs)
        self._only_lists = not self.conditional and not any(self.fine)

    def decode(self, genome: Genome) -> Params:
        """The values at the genome's positions, without the genes that are absent."""
        try:
            genes = zip(self.genes.items(), genome, self.present(genome), strict=True)
            return {name: gene[position] for (name, gene), position, present in genes if present}
        except (TypeError, ValueError, IndexError):
            allowed = f"a position in each of the genes, which have {self.sizes} positions"
            raise ValueError(checks.refusal("genome", allowed, genome)) from None

    def encode(self, params: Mapping[str, Any]) -> Genome:
        """The positions of the given values. An absent gene gets its middle position."""
        if isinstance(params, Mapping) and params.keys() <= self.genes.keys():
            genome = tuple(
                kinds.position(name, gene, params[name]) if name in params else len(gene) // 2
                for name, gene in self.genes.items()
            )
            needed = itertools.compress(self.names, self.present(genome))
            if all(name in params for name in needed):
                return genome
        raise ValueError(checks.refusal("params", f"a dict of {list(self.names)}", params))

    def position(self, name: str, value: Any) -> int:
        """Where a value stands in its gene."""
        return kinds.position(name, self[name], value)

    def present(self, genome: Genome) -> list[bool]:
        """For each gene, whether it exists in this genome. Only a `When` can be absent."""
        return self._conditions.present(genome)

    def setting(self, genome: Genome) -> Hashable:
        """Equal for two genomes that give the same params."""
        if self._only_lists:
            return genome
        genes = zip(self.genes.values(), genome, self.present(genome), strict=True)
        return tuple(key(gene, position) if present else None for gene, position, present in genes)

    def allows(self, genome: Genome) -> bool:
        """Whether the genome meets the constraints that `where` has added."""
        if not self.constraints:
            return True
        params = self.decode(genome)
        try:
            return all(constraint(params) for constraint in self.constraints)
        except KeyError as error:
            error.add_note(f"The constraint got {params}. Read an absent gene with params.get.")
            raise

    def draw(self, rng: np.random.Generator) -> Genome:
        """A random position in each gene."""
        shares = rng.random(len(self.sizes)).tolist()
        return tuple(int(share * size) for share, size in zip(shares, self.sizes, strict=True))

    def sample(self, rng: np.random.Generator) -> Genome:
        """A random genome that is allowed."""
        checks.instance("rng", rng, np.random.Generator, "a generator from np.random.default_rng")
        while True:
            genome = self.draw(rng)
            if self.allows(genome):
                return genome

    def genomes(self) -> Iterator[Genome]:
        """Every genome, allowed or not, with the last gene changing fastest."""
        if any(self.fine):
            raise ValueError("A space with a Range or a distribution has too many genomes to list.")
        return itertools.product(*map(range, self.sizes))

    @cached_property
    def size(self) -> int:
        """The number of settings. If a large space has conditions or constraints, a limit on it."""
        if (self.conditional or self.constraints) and math.prod(self.sizes) <= MOST_COUNTED:
            return len({self.setting(genome) for genome in self.genomes() if self.allows(genome)})
        return math.prod(gene.distinct for gene in self.genes.values())

    def where(self, *constraints: Callable[[Params], Any]) -> "Space":
        """A copy with only the settings for which `constraint(params)` is true."""
        for constraint in constraints:
            checks.instance("a constraint", constraint, Callable, "a function of params")
        space = Space(self.genes)
        space.constraints = self.constraints + constraints
        rng = np.random.default_rng(0)
        if space.size == 0 or not any(space.allows(space.draw(rng)) for _ in range(MOST_COUNTED)):
            raise ValueError(f"No setting meets the constraint, in {MOST_COUNTED:,} random tries.")
        return space

    def narrow(self, /, **genes: Any) -> "Space":
        """A copy in which the named genes keep only the given values."""
        return Space(kinds.narrowed(self.genes, genes)).where(*self.constraints)

    def describe(self) -> dict[str, Any]:
        """The genes as JSON can hold them: text stands in for values such as tuples or classes."""
        return kinds.describe(self.genes)

    @staticmethod
    def from_description(described: Mapping[str, Any]) -> "Space":
        return Space({name: kinds.from_description(gene) for name, gene in described.items()})

    def __getitem__(self, name: str) -> Any:
        if name not in self.genes:
            checks.choice("a gene's name", name, self.names)
        return kinds.values_of(self.genes[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Space) or self.constraints != other.constraints:
            return False
        return repr(self.describe()) == repr(other.describe())  # to ==, 1 and 1.0 are the same

    def __hash__(self) -> int:
        return hash((self.names, self.sizes))

    def __repr__(self) -> str:
        genes = "".join(f"    {name}={gene},\n" for name, gene in self.genes.items())
        text = f"Space(\n{genes}).where(...)" if self.constraints else f"Space(\n{genes})"
        return text if any(self.fine) else f"{text}  # {self.size:,} settings"


def as_space(space: Any) -> Space:
    """The space itself, or the one that a dict of genes describes."""
    checks.instance("space", space, (Space, Mapping), "a Space")
    return space if isinstance(space, Space) else Space(space)
