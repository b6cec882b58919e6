"""The microscope tells what the search recorded."""

import math
import re
from dataclasses import dataclass

import pytest

import evo_lib as evo
from evo_lib.text import format_number

SPACE = evo.Space(a=range(5), b=range(5), c=range(5), kind=["p", "q"])


@dataclass(frozen=True)
class BareGenomes(evo.Strategy):
    def breed(self, search, rng):
        while True:
            yield search.space.sample(rng)


def total(params):
    return math.nan if params["a"] == 4 else params["a"] + params["b"] + params["c"]


def rows(page):
    """Each row of the table as a list of (class, text)."""
    cell = r'<td(?: class="([^"]*)")?[^>]*>(.*?)</td>'
    found = (re.findall(cell, row) for row in re.findall("<tr [^>]*>(.*?)</tr>", page))
    return [[(mark, re.sub("<.*?>", "", text)) for mark, text in row] for row in found if row]


@pytest.mark.parametrize(
    "kind",
    [
        *(evo.SteadyState, evo.Generational, evo.Regularized, evo.HillClimb),
        *(evo.NSGA2, evo.Guided, evo.RandomSearch, BareGenomes),
    ],
)
def test_every_generation_agrees_with_the_record(kind):
    search = evo.Search(SPACE, total, kind(population_size=6), 2).run(generations=8)
    assert "starts from 6 genomes" in evo.describe_generation(search, 0)
    for generation in range(1, 9):
        child = search.brood(generation)[0]
        table = rows(evo.describe_generation(search, generation, child=0))
        (own,) = [row for row in table if row[0][1] == f"child: trial {child.number}"]
        assert [text for _, text in own[1:5]] == [str(value) for value in child.params.values()]
        assert [at for at in range(4) if "mutated" in own[1 + at][0]] == list(child.mutated)
        assert own[5][1] == ("failed" if child.failed else format_number(child.error))
        named = {row[0][1] for row in table if row[0][1].startswith("parent")}
        assert named == {f"parent: trial {number}" for number in child.parents}
        assert sum(row[0][1] == "repeat" for row in table) == min(3, len(child.refused))
        left = list(search.populations[generation - 1])
        for member in search.populations[generation]:
            if member.generation < generation:
                left.remove(member)
        leaving = [row[0][1] for row in table if "leaves" in row[-1][1]]
        assert sorted(leaving) == sorted(f"trial {trial.number}" for trial in left)


def test_the_classic_cut_and_a_fill_in_are_shown_also_from_a_journal(tmp_path):
    strategy, journal = evo.SteadyState(2, mutation_rate=0), tmp_path / "run.jsonl"
    search = evo.Search(SPACE, total, strategy, 1, journal=journal).run(12)
    pages = [evo.describe_generation(search, generation) for generation in range(11)]
    (crossover,) = [row for row in rows(pages[1]) if row[0][1] == "crossover"]
    assert ["cut" in mark for mark, _ in crossover[1:5]] == [False, False, True, False]
    assert any("as a fill-in" in page and "refused" in page for page in pages)
    assert evo.describe_generation(evo.Search.open(journal)) == pages[-1]


def test_a_generation_of_repeats_absent_genes_and_scores():
    space = evo.Space(kind=["p", "q"], a=evo.When(evo.Range(0, 1), kind="p"))
    objective = evo.maximize(lambda params: 7 if params["kind"] == "q" else params["a"])
    search = evo.Search(space, objective, evo.Generational(6, 0.0)).run(generations=9)
    page = evo.describe_generation(search)
    assert "Generation 9." in page and "costs no trial" in page and "Its score is 7" in page
    assert [text for _, text in rows(page)[-1][1:3]] == ["q", "–"]
    assert "<style" not in page  # which a notebook that is not trusted would drop


def test_the_forecast_of_a_stopped_trial_is_not_shown_as_its_result():
    search = evo.Search(SPACE, total, evo.SteadyState(3), 1).run(4)
    child = search.history[-1]
    child.stopped, child.error = True, 0.123
    page = evo.describe_generation(search)
    assert "It was stopped early." in page and ">stopped<" in page and "0.123" not in page


def test_an_unfinished_generation_of_many_genes_stays_short():
    problem = evo.toys.OneMax(1000)
    search = evo.Search(problem.space, problem, evo.Generational(60))
    assert "No trial" in evo.describe_generation(search)
    page = evo.describe_generation(search.run(100))
    assert "not finished" in page and "leaves" not in page and len(rows(page)) < 60


@pytest.mark.parametrize("genes", [1, 20])
def test_hostile_text_stays_text(genes):
    space = evo.Space({f'"><i>$x^${at}': ["<script>", '"><i>', 1] for at in range(genes)})
    page = evo.describe_generation(evo.Search(space, len, evo.SteadyState(2)).run(3))
    assert "<script" not in page and "<i>" not in page and ("&lt;script&gt;" in page or genes > 12)
    assert "mathjax_ignore" in page


@pytest.mark.parametrize(
    "options", [{"generation": 3}, {"generation": "1"}, {"child": 1}, {"search": None}]
)
def test_a_bad_argument_is_named(options):
    search = evo.Search(SPACE, total, evo.SteadyState()).run(12)
    with pytest.raises((TypeError, ValueError), match=f"{next(iter(options))} must be"):
        evo.describe_generation(**{"search": search} | options)
