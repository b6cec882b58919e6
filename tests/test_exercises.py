"""Each exercise's check passes right answers, and gives wrong ones a hint and no traceback.

An answer is written as an edit to the solution: (text in it, what a student wrote instead, words
that the check must print).
"""

import io
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path

import nbformat
import pytest

SOLUTIONS = Path(__file__).parents[1] / "notebooks" / "solutions"
ANSWERS = {
    "01.1": [("20 + 30", "30", "first population"), ("20 + 30", "20 * 31", "one generation")],
    "01.2": [
        ("mutation_rate=0", "mutation_rate=1", "only 0 of 10"),
        ("population_size=10", "population_size=2", "10 or more"),
        ("Generational", "SteadyState", "use evo.Generational"),
    ],
    "02.1": [
        ("(1 - 1 / size)", "1 / size", "too few"),
        ("0.5 * (1 - 1 / size)", "(1 - 1 / size)", "too many"),
        ("(1 - 1 / size)", "0.9", "too many"),
    ],
    "02.2": [
        ("tuple(child)", "tuple(rng.integers(2, size=6))", "but the parents have"),
        ("tuple(child)", "first if rng.random() < 0.5 else second", "2 of 64"),
        ("< 0.5", "< 0.3", "not half"),
        ("tuple(child)", "child", "Correct."),
        ("rng.random() < 0.5", "rng.randrange(2)", "Use rng.integers"),
        ("list(first)", "first", "A tuple cannot be changed"),
        ("return tuple(child)", "print(end='')", "end with `return`"),
        ("second[gene]", "secnd[gene]", "Check the spelling"),
    ],
    "02.3": [
        ("rng.random() < rate", "True", "100% of genes moved"),
        ("rng.random() < rate", "rng.random() < 0.2", "at rate 0.7"),
        ("1 if rng.random() < 0.5 else -1", "1", "equally likely"),
        ("min(max(child[gene] + step, 0), size - 1)", "child[gene] + step", "left its list"),
        ("min(max(child[gene] + step, 0), size - 1)", "(child[gene] + step) % size", "other end"),
        ("size - 1", "size", "left its list"),
        ("1 if rng.random() < 0.5 else -1", "rng.randint(-1, 1)", "Use rng.integers"),
        ("1 if rng.random() < 0.5 else -1", "rng.choice([-1, 1])", "Correct."),
        ("tuple(child)", "child", "Correct."),
    ],
    "03.1": [
        ("1 - (1 - 1 / members) ** size", "size / members", "not 40%"),
        ("1 - (1 - 1 / members) ** size", "(1 - 1 / members) ** size", "not 66%"),
        ("**", "^", "In this line: return 1 -"),
    ],
    "03.2": [
        ("// 4", "// 2", "you chose"),
        ("max(1, len(population) // 4)", "5", "of 40 places"),
        ("range(count)", "range(quarter)", "count was 300"),
        ("rng.integers(quarter)", "_ % quarter", "draw them with rng"),
        ("// 4)", "/ 4)\n    population = population[:quarter]", "Divide with //"),
        ("rng.integers", "rng.randrange", "Use rng.integers"),
    ],
    "03.3": [
        (
            "first if rng.random() < 0.5 else second",
            "first if start % 8 else second",
            "1 of the 16",
        ),
        ("parent[start : start + 4]", "parent[:4]", "not from one parent"),
        ("child += parent[start : start + 4]", "child.append(parent[start])", "child has 4"),
        ("tuple(child)", "child", "Correct."),
    ],
    "04.1": [
        ("ceil", "floor", "only 94.996%"),
        ("math.ceil", "", "whole number"),
        ("math.ceil(", "201 + math.ceil(", "fewer than 500"),
    ],
    "04.2": [
        ("budget=100", "budget=10", "bred only 0 children"),
        ("budget=100", "budget=20", "Generational starts with 20"),
        ("budget=100", "generations=30", "one strategy got 40"),
        ("landscape, strategy", "landscape, evo.SteadyState()", "that the function is given"),
    ],
    "04.3": [
        ("0.3", "1.0", "not enough"),
        (
            "evo.operators.redraw(parent.genome, search.space, 0.3, rng)",
            "parent.genome",
            "not equal",
        ),
        ("yield", "return", "yields children"),
        ("parent.genome", "parent", "Use trial.genome"),
    ],
    "05.1": [
        (".max(axis=1)", "", "best player of each contest"),
        ("axis=1", "axis=0", "best player of each contest"),
        (" / questions", "", "not a share"),
        (".mean()", "", "one number"),
    ],
    "05.2": [
        ('.metrics["fresh_error"]', ".error", "its error on the fresh rows"),
        ("search.best", "search.history[-1]", "choose the winner"),
        ('.metrics["fresh_error"]', '["fresh_error"]', "This is a trial"),
    ],
    "05.3": [
        ("1.96", "1", "900 rows give"),
        ("0.01", "0.02", "± 0.0200"),
        ("** 2", "** 0", "at least 1"),
        ("1.96", "2", "Correct."),
    ],
    "06.1": [
        ("error < lowest", "error <= lowest", "you kept (2, 8)"),
        ("            lowest = error", "        lowest = error", "another point dominates"),
        ("return kept", "return kept[:1]", "four points"),
        ("(size, error))", "[size, error])", "Correct."),
    ],
    "06.2": [
        ("<= 500", "> 500", "must fail"),
        ("<= 500", "<= 300", "its usual error"),
        ('float("nan")', "1.0", "must fail"),
        ('metrics["weights"]', 'params["width"]', "must fail"),
        ('metrics["weights"]', "metrics", "This is a dict"),
    ],
    "06.3": [("0.25", "0.35", "dominated"), ("0.25", "0.18", "no point beats the middle")],
    "07.1": [
        ('drop="income"', 'drop=["income", "age"]', "keep age"),
        ('target="sex", drop="income"', 'target="income"', "must still be sex"),
        ("return ", "", "end with `return`"),
    ],
    "07.2": [
        (', metric="auc"', "", "Look at `metric`"),
        (", ensemble=False", "", "Look at `ensemble`"),
    ],
    "08.1": [
        ("measure(trial.params)", "0", "you told 0"),
        ("search.ask()", "search.ask()[:1]", "Tell each trial"),
        ("for trial in search.ask():\n    ", "trial = search.ask()\n", "one by one"),
        ("measure(trial.params)", "measure(trial)", "trial.params"),
    ],
    "08.2": [
        ('evo.When(evo.Range(0, 0.99), optimizer="sgd")', "evo.Range(0, 0.99)", "sgd alone"),
        ("evo.Range(0, 0.99)", "[0, 0.99]", "only 2 values"),
        ('optimizer="sgd"', 'optimizer="adam"', "sgd alone"),
    ],
    "09.1": [
        ("0.02]", "0.02][::-1]", "Start with a large rate"),
        ("0.02]", "0.02]\nrates = [0.09] * 10", "Start with a large rate"),
        (", 0.02]", "]", "ten rates"),
    ],
    "09.2": [
        ("rates[::-1]", "rates", "round 0 first"),
        ("while", "if", "8 rounds, not 2"),
        (
            "rates[::-1]",
            "[one[0].params['rate'] for one in search.populations]",
            "winner's parents",
        ),
    ],
    "10.1": [
        ("1 / 2", "1 / 3", "two failures"),
        ("step / 1.5 ** (1 / 2)", "step - 0.25", "a step of 0.01"),
        ("step * 1.5", "step / 1.5", "a success must"),
    ],
    "10.2": [
        ("replace=False", "replace=True", "three different members"),
        ("weight * (first - second)", "weight * first - second", "only the difference"),
        ("rng.choice(len(population), 3, replace=False)", "[0, 1, 2]", "at random"),
    ],
}


def execute(source, variables, folder):
    """Run code from a file, as a kernel does, so that `check` can quote a line of it."""
    file = folder / f"cell_{len(list(folder.iterdir()))}.py"
    file.write_text(source, encoding="utf-8")
    with redirect_stdout(io.StringIO()) as printed:
        exec(compile(source, file, "exec"), variables)
    return printed.getvalue()


@cache
def parts(lesson):
    """A solution notebook's other code, its answers and its checks."""
    (path,) = SOLUTIONS.glob(f"{lesson}_*.ipynb")
    cells = [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]
    answers = [cell.source for cell in cells if "answer" in cell.metadata.get("tags", [])]
    checks = [cell.source for cell in cells if cell.source.startswith("# Check")]
    rest = [cell.source for cell in cells if cell.source not in answers + checks]
    return "\n".join(rest), answers, checks


@pytest.mark.parametrize("exercise", ANSWERS)
def test_the_check_tells_right_from_wrong(exercise, tmp_path):
    lesson, number = exercise.split(".")
    rest, answers, checks = parts(lesson)
    solution, check = answers[int(number) - 1], checks[int(number) - 1]
    variables = {"__name__": "__main__"}
    execute(rest, variables, tmp_path)
    assert execute(f"{solution}\n{check}", variables, tmp_path) == "Correct.\n"
    for right, instead, words in ANSWERS[exercise]:
        assert right in solution
        printed = execute(f"{solution.replace(right, instead)}\n{check}", variables, tmp_path)
        assert words in printed, (instead, printed)
        assert printed.startswith("Not yet: ") == (words != "Correct."), (instead, printed)
        assert len(printed.splitlines()) <= 4, (instead, printed)


def test_every_exercise_has_two_wrong_answers_above():
    for path in SOLUTIONS.glob("*.ipynb"):
        lesson = path.name[:2]
        for number in range(1, len(parts(lesson)[2]) + 1):
            wrong = [words for *_, words in ANSWERS[f"{lesson}.{number}"] if words != "Correct."]
            assert len(wrong) >= 2
