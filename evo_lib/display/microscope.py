"""One generation under the microscope, as HTML, from what the search recorded."""

from collections.abc import Collection
from html import escape

from matplotlib.colors import to_hex

from evo_lib import checks
from evo_lib.display import style
from evo_lib.evolution.space import Genome, Space
from evo_lib.evolution.trial import Trial
from evo_lib.running.history import History

MOST_ROWS, MOST_REFUSED, MOST_GENES, MOST_NAMED_GENES = 20, 3, 200, 12
# Text takes the page's own colour, except on the gene colours, which are light in every theme.
STYLE = """<style>
.evo-scope {overflow-x: auto; line-height: 1.35}
.evo-scope p {margin: 0 0 6px; max-width: 62em}
.evo-scope table {border-collapse: separate !important; border-spacing: 2px; margin: 0 !important;
  font-size: 12px; table-layout: auto !important; color: inherit}
.evo-scope tr {background: none !important}
.evo-scope :is(td, th) {padding: 0 7px !important; white-space: nowrap; text-align: left !important}
.evo-scope .heading {padding-top: 7px !important; font-weight: 600}
.evo-scope .gene {text-align: center !important; border-radius: 3px}
.evo-scope td.gene {color: #111; min-width: 2.5em}
.evo-scope .many .gene {padding: 0 !important; min-width: 4px; border-radius: 0}
.evo-scope table.many {border-spacing: 1px 2px}
.evo-scope td.unused {background: #8882 !important; color: inherit; opacity: 0.6}
.evo-scope .few .cut {box-shadow: -3px 0 0 var(--jp-ui-font-color0, #000); border-radius: 0}
.evo-scope .mutated {outline: 2px solid #D55E00; outline-offset: -1px}
</style>"""


class Page(str):
    """HTML that shows itself in a notebook."""

    def _repr_html_(self) -> str:
        return str(self)

    def __repr__(self) -> str:
        return "<one generation under the microscope>"


def describe_generation(search: History, generation: int = -1, child: int | None = None) -> Page:
    """Show how a generation was bred and who survived. It is HTML, and shows in a notebook.

    generation: 0 is the start, and -1 the latest.
    child: which of several children to follow from its parents, from 0; by default the best.
    """
    checks.instance("search", search, History, "a Search, or one from Search.open(journal)")
    trials, populations = list(search.history), list(search.populations)
    if not trials:
        return Page("<p>No trial has been run.</p>")
    count = trials[-1].generation + 1
    generation = checks.whole("generation", generation, -count, count - 1) % count
    children = [trial for trial in trials if trial.generation == generation]
    before = populations[generation - 1] if generation else []
    after = populations[generation] if generation < len(populations) else None
    shown = min(children, key=lambda trial: trial.error)
    if child is not None:
        shown = children[checks.whole("child", child, 0, len(children) - 1)]
    numbers = dict.fromkeys(shown.parents)
    parents = [next(trial for trial in trials if trial.number == at) for at in numbers]

    table = _Table(search.space, search.traits.label)
    if generation == 0:
        words = _start_in_words(children, shown if child is None else None)
        table.members("The starting population", children, [], before, after)
    else:
        words = _breeding_in_words(search.space, shown, parents, len(children))
        words += _survival_in_words(before, children, after)
        table.breeding(shown, parents)
        table.members("The population before", before, parents, before, after)
        if len(children) > 1:
            table.members("The children", children, [], before, after)
    sentences = f"<b>Generation {generation:,}.</b> {escape(' '.join(words))}"
    return Page(f'{STYLE}<div class="evo-scope mathjax_ignore"><p>{sentences}</p>{table}</div>')


def _start_in_words(trials: list[Trial], best: Trial | None) -> list[str]:
    given = sum(trial.origin in ("given", "carried") for trial in trials)
    source = f"{given:,} of them given" if given else "drawn at random"
    words = [f"The search starts from {_count(len(trials), 'genome')}, {source}."]
    if best and not best.failed:
        words.append(f"The best is trial {best.number}, with error {best.error:.4g}.")
    return words


def _breeding_in_words(space: Space, child: Trial, parents: list[Trial], brood: int) -> list[str]:
    words = [f"{brood:,} children were tried; here is one."] if brood > 1 else []
    numbers = [parent.number for parent in parents]
    if child.origin in ("random", "fill-in"):
        made = "drawn at random" + " as a fill-in" * (child.origin == "fill-in")
    elif len(numbers) > 1:
        made = f"bred from trials {_listed(numbers)}"
    else:
        made = f"bred from trial {numbers[0]} alone" if numbers else "proposed by the strategy"
    words.append(f"Trial {child.number} was {made}{f' ({child.note})' if child.note else ''}.")
    if child.crossed:
        genes = [style.short(space.names[gene]) for gene in child.mutated]
        words.append(f"Mutation changed {_listed(genes) if genes else 'nothing'}.")
    if child.refused:
        words.append(f"Before it, the search refused {_count(len(child.refused), 'duplicate')}.")
    return [*words, "It failed." if child.failed else f"Its error is {child.error:.4g}."]


def _survival_in_words(
    before: list[Trial], children: list[Trial], after: list[Trial] | None
) -> list[str]:
    if after is None:
        return ["The generation is not finished, so nobody has left yet."]
    joined = len(set(children) & set(after))
    left = sorted(trial.number for trial in set(before) - set(after))
    joins = "It joins" if joined else "It does not join"
    if len(children) > 1:
        joins = f"Of the children, {joined:,} join{'s' * (joined == 1)}"
    leaves = f"trial {left[0]} leaves" if len(left) == 1 else f"trials {_listed(left)} leave"
    return [f"{joins} the population, and {leaves if left else 'nobody leaves'}."]


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _listed(items: Collection[object]) -> str:
    names = [str(item) for item in items]
    if len(names) > 6:
        names[5:] = [f"{len(names) - 5:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


class _Table:
    """Rows of coloured genes, each with a name before it and an error and a remark after it."""

    def __init__(self, space: Space, label: str) -> None:
        self.space, self.named = space, len(space.names) <= MOST_NAMED_GENES
        names = [escape(style.short(name, 16)) for name in space.names]
        head = "".join(f'<th class="gene">{name}</th>' for name in names)
        if not self.named:
            shown = min(len(names), MOST_GENES)
            head = f'<th colspan="{shown}">genes 1 to {shown} of {len(names):,}</th>'
        error = "recorded error" if "recorded" in label else "error"
        self.rows = [f'<tr><th></th>{head}<th title="{escape(label)}">{error}</th><th></th></tr>']

    def breeding(self, child: Trial, parents: list[Trial]) -> None:
        self.heading(f"How trial {child.number} was made")
        donors = child.donors if len(parents) > 1 else ()
        for at, parent in enumerate(parents):
            unused = {gene: "unused" for gene, donor in enumerate(donors) if donor != at}
            remark = "gives what is coloured" if donors else ""
            self.row(f"parent: trial {parent.number}", parent.genome, parent, remark, unused)
        if child.crossed and len(parents) > 1:
            cuts = {at: "cut" for at in range(1, len(donors)) if donors[at] != donors[at - 1]}
            remark = "a bar marks a cut" if cuts and self.named else ""
            self.row("crossover", child.crossed, None, remark, cuts)
        for genome in child.refused[:MOST_REFUSED]:
            unused = dict.fromkeys(range(len(genome)), "unused")
            self.row("<s>duplicate</s>", genome, None, "refused: tried before", unused)
        self.more(len(child.refused) - MOST_REFUSED)
        mutated = dict.fromkeys(child.mutated, "mutated")
        remark = "mutations are outlined" * bool(mutated)
        self.row(f"<b>child: trial {child.number}</b>", child.genome, child, remark, mutated)

    def members(
        self,
        heading: str,
        trials: list[Trial],
        parents: list[Trial],
        before: list[Trial],
        after: list[Trial] | None,
    ) -> None:
        self.heading(heading)
        members, survivors = set(before), set(trials if after is None else after)
        if not members.issuperset(trials):
            trials = sorted(trials, key=lambda trial: trial.error)
        staying = survivors & members
        # In a long list, the rows that tell the story come before the merely good ones.
        telling = sorted(trials, key=lambda one: (one not in parents, one in staying))
        shown = set(telling[:MOST_ROWS])
        for trial in filter(shown.__contains__, trials):
            remarks = ["parent"] * (trial in parents)
            if trial not in survivors:
                remarks.append("<b>leaves</b>" if trial in members else "does not join")
            elif members and after is not None and trial not in members:
                remarks.append("<b>joins</b>")
            mutated = {} if trial in members else dict.fromkeys(trial.mutated, "mutated")
            self.row(f"trial {trial.number}", trial.genome, trial, ", ".join(remarks), mutated)
        self.more(len(trials) - MOST_ROWS)

    def heading(self, text: str) -> None:
        self.rows.append(f'<tr><td class="heading" colspan="{MOST_GENES}">{text}</td></tr>')

    def more(self, count: int) -> None:
        if count > 0:
            self.rows.append(f"<tr><td>and {count:,} more</td></tr>")

    def row(
        self, name: str, genome: Genome, trial: Trial | None, remark: str, marks: dict[int, str]
    ) -> None:
        cells = [
            self.cell(gene, at, marks.get(gene, "")) for gene, at in enumerate(genome[:MOST_GENES])
        ]
        error = "" if trial is None else "failed" if trial.failed else f"{trial.error:.4g}"
        self.rows.append(
            f"<tr><td>{name}</td>{''.join(cells)}<td>{error}</td><td>{remark}</td></tr>"
        )

    def cell(self, gene: int, position: int, mark: str) -> str:
        name = self.space.names[gene]
        values = self.space.genes[name]
        colour = to_hex(style.GENE_COLOURS(position / max(len(values) - 1, 1)))
        value = escape(style.short(values[position], 14))
        text = (f"<b>{value}</b>" if mark == "mutated" else value) if self.named else ""
        title = "" if self.named else f' title="{escape(style.short(name))} = {value}"'
        return f'<td class="gene {mark}" style="background:{colour}"{title}>{text}</td>'

    def __str__(self) -> str:
        return f'<table class="{"few" if self.named else "many"}">{"".join(self.rows)}</table>'
