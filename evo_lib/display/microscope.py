"""One generation under the microscope, as HTML, from what the search recorded."""

from html import escape

from matplotlib.colors import to_hex

from evo_lib import checks
from evo_lib.display import style
from evo_lib.display.record import Turnover, checked_generation, result_of, shades, trials_of
from evo_lib.evolution.space import Genome
from evo_lib.evolution.trial import Trial
from evo_lib.running.history import History
from evo_lib.text import as_written, counted, listing

MOST_ROWS, MOST_REFUSED = 20, 3
MOST_GENES, MOST_NAMED_GENES = 120, 12
OTHER_COLUMNS = 3  # beside the genes: a name, a result and a remark
# Every style is inline, because a notebook that is not trusted loses its style sheets. Text has
# the page's own colour, except on the gene colours, which are light in every theme.
TABLE = "border-collapse:separate;border-spacing:2px;margin:0;font-size:12px;table-layout:auto"
WORDS = "padding:0 3px;text-align:left"
NAME = "padding:0 1px;text-align:center;font-size:10px;line-height:1.1"
GENE = "padding:0 2px;text-align:center;white-space:nowrap;border-radius:3px;color:#111"
MARKS = {
    "": "",
    "unused": ";background-color:#dddddd;color:#555;opacity:0.55",
    "cut": ";border-left:4px solid #009E73",
    "mutated": ";border:2px solid #D55E00;font-weight:bold",
}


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
    if not trials_of(search):
        return Page("<p>No trial has been run.</p>")
    last = max(search.history[-1].generation, search.generation - 1)
    generation = checked_generation(generation, last)
    turnover, table = Turnover.of(search, generation), _Table(search)
    children = [trial for trial in turnover.children if trial.metrics]
    shown = min(children, key=lambda trial: (trial.origin == "repeat", trial.stopped, trial.error))
    if child is not None:
        shown = children[checks.whole("child", child, 0, len(children) - 1)]

    if generation == 0:
        given = sum(trial.origin in ("given", "carried") for trial in children)
        source = f"{given:,} of them given" if given else "drawn at random"
        words = [f"The search starts from {counted(len(children), 'genome')}, {source}."]
        table.members("The starting population", turnover.with_fates(children), {})
    else:
        words = _breeding_in_words(search, shown, len(children)) + _survival_in_words(turnover)
        table.breeding(shown)
        fates = turnover.with_fates(turnover.before)
        table.members("The population before", fates, {False: "<b>leaves</b>"}, shown.parents)
        if len(children) > 1:
            remarks = {True: "<b>joins</b>", False: "does not join"} if turnover.finished else {}
            table.members("The children", turnover.with_fates(children), remarks, are_new=True)
    sentences = f"<b>Generation {generation:,}.</b> {escape(' '.join(words))}"
    rows = f'<table style="{TABLE}">{"".join(table.rows)}</table>'
    return Page(as_written(f'<p style="margin:0 0 6px">{sentences}</p>{rows}'))


def _breeding_in_words(search: History, child: Trial, brood: int) -> list[str]:
    words = [f"{brood:,} children were bred; here is one."] if brood > 1 else []
    parents = list(dict.fromkeys(child.parents))
    if child.origin in ("random", "fill-in"):
        made = "drawn at random as a fill-in" if child.origin == "fill-in" else "drawn at random"
    elif len(parents) > 1:
        made = f"bred from trials {listing(parents[:-1])} and {parents[-1]}"
    else:
        made = f"bred from trial {parents[0]} alone" if parents else "proposed by the strategy"
    name = "It" if child.origin == "repeat" else f"Trial {child.number}"
    words.append(f"{name} was {made} ({child.note})." if child.note else f"{name} was {made}.")
    if child.crossed:
        genes = [style.short(search.space.names[gene]) for gene in child.mutated]
        words.append(f"Mutation changed {listing(genes, 6) or 'nothing'}.")
    if child.refused:
        words.append(f"Before it, the search refused {counted(len(child.refused), 'repeat')}.")
    if child.origin == "repeat":
        words.append(f"It repeats trial {child.number}, so it costs no trial.")
    if child.failed or child.stopped:
        return [*words, "It failed." if child.failed else "It was stopped early."]
    return [*words, f"Its {search.traits.result} is {result_of(search, child)}."]


def _survival_in_words(turnover: Turnover) -> list[str]:
    if not turnover.finished:
        return ["The generation is not finished, so nobody has left yet."]
    joining = sum(stays for _, stays in turnover.with_fates(turnover.children))
    left = sorted(
        trial.number for trial, stays in turnover.with_fates(turnover.before) if not stays
    )
    joins = "It joins the population." if joining else "It does not join the population."
    if len(turnover.children) > 1:
        joins = f"Children that join the population: {joining:,}."
    if len(left) > 1:
        return [joins, f"Members that leave: {len(left):,}."]
    return [joins, f"Trial {left[0]} leaves." if left else "Nobody leaves."]


class _Table:
    """Rows of coloured genes, each with a name before it and a result and a remark after it."""

    def __init__(self, search: History) -> None:
        self.search, names = search, search.space.names
        self.named, self.width = len(names) <= MOST_NAMED_GENES, min(len(names), MOST_GENES)
        self.cell = GENE if self.named else f"padding:0 {max(1, 110 // self.width)}px"
        head = _words(f"genes 1 to {self.width} of {len(names):,}", self.width)
        if self.named:
            labels = [escape(style.short(name, 20)).replace("_", "_<wbr>") for name in names]
            head = "".join(f'<td style="{NAME}">{label}</td>' for label in labels)
        self.rows: list[str] = []
        result = search.traits.result
        self.add(
            _words(""), head, _words(f"recorded {result}" if search.traits.recorded else result)
        )

    def add(self, *cells: str) -> None:
        self.rows.append(f'<tr style="background-color:transparent">{"".join(cells)}</tr>')

    def breeding(self, child: Trial) -> None:
        self.add(_words("<b>How the child was made</b>", self.width + OTHER_COLUMNS))
        parents = [self.search.trial(number) for number in dict.fromkeys(child.parents)]
        donors = child.donors if len(parents) > 1 else ()
        for at, parent in enumerate(parents):
            unused = {gene: "unused" for gene, donor in enumerate(donors) if donor != at}
            remark = "gives its colours" if donors else ""
            self.row(f"parent: trial {parent.number}", parent.genome, parent, remark, unused)
        if child.crossed and len(parents) > 1:
            cuts = {at: "cut" for at in range(1, len(donors)) if donors[at] != donors[at - 1]}
            self.row("crossover", child.crossed, None, "green bar: a cut" if cuts else "", cuts)
        for genome in child.refused[:MOST_REFUSED]:
            self.row(
                "<s>repeat</s>", genome, None, "refused", dict.fromkeys(range(self.width), "unused")
            )
        mutated = dict.fromkeys(child.mutated, "mutated")
        remark = "red frame: mutated" if mutated else ""
        self.row(f"<b>child: trial {child.number}</b>", child.genome, child, remark, mutated)

    def members(
        self,
        heading: str,
        fates: list[tuple[Trial, bool]],
        remarks: dict[bool, str],  # for those that stay, and those that do not
        parents: tuple[int, ...] = (),
        are_new: bool = False,
    ) -> None:
        self.add(_words(f"<b>{heading}</b>", self.width + OTHER_COLUMNS))
        fates = sorted(fates, key=lambda fate: fate[0].error)

        def dullness(fate: tuple[Trial, bool]) -> tuple[bool, bool]:
            """A long list keeps the parents first, then children who join or members who leave."""
            trial, stays = fate
            return trial.number not in parents, stays != are_new

        telling = sorted(fates, key=dullness)[:MOST_ROWS]
        for trial, stays in sorted(telling, key=lambda fate: fate[0].error):
            role = "repeat" if are_new and trial.origin == "repeat" else ""
            role = "parent" if trial.number in parents else role
            remark = ", ".join(filter(None, [role, remarks.get(stays)]))
            mutated = dict.fromkeys(trial.mutated if are_new else (), "mutated")
            self.row(f"trial {trial.number}", trial.genome, trial, remark, mutated)
        if len(fates) > MOST_ROWS:
            self.add(_words(f"and {len(fates) - MOST_ROWS:,} more"))

    def row(
        self, name: str, genome: Genome, trial: Trial | None, remark: str, marks: dict[int, str]
    ) -> None:
        space, cells = self.search.space, []
        params, colours = space.decode(genome), style.GENE_COLOURS(shades(space, genome))
        for at, gene in enumerate(space.names[:MOST_GENES]):
            mark = marks.get(at, "") if gene in params else "unused"
            look = f"{self.cell};background-color:{to_hex(colours[at])}{MARKS[mark]}"
            text = escape(style.short(params.get(gene, "–"), 14)) if self.named else ""
            cells.append(f'<td class="{mark}" style="{look}">{text}</td>')
        self.add(
            _words(name),
            *cells,
            _words(result_of(self.search, trial) if trial else ""),
            _words(remark),
        )


def _words(html: str, columns: int = 1) -> str:
    return f'<td colspan="{columns}" style="{WORDS}">{html}</td>'
