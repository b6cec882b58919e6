import numpy as np
import pytest

import evo_lib as evo
from evo_lib.experiments.toys import LeadingOnes, OneMax, Rastrigin, Trap


@pytest.mark.parametrize("toy", [OneMax(8), LeadingOnes(8), Trap(8), Rastrigin(2)], ids=repr)
def test_exactly_one_setting_has_the_stated_optimum(toy):
    errors = np.array([toy(toy.space.decode(genome)) for genome in toy.space.genomes()])
    assert errors.min() == toy.optimum
    assert (errors == toy.optimum).sum() == 1


def test_textbook_values():
    params = OneMax(8).space.decode((1, 1, 1, 1, 1, 0, 1, 0))
    assert (OneMax(8)(params), LeadingOnes(8)(params), Trap(8)(params)) == (2, 3, 3)
    assert Rastrigin()({"x": 1.0, "y": 0.5}) == pytest.approx(1 + 20.25)


def test_the_trap_leads_away_from_its_optimum():
    trap = Trap(4)
    errors = [trap(trap.space.decode((1,) * ones + (0,) * (4 - ones))) for ones in range(5)]
    assert errors == [1, 2, 3, 4, 0]


def test_a_journal_tells_toys_apart(tmp_path):
    journal, space = tmp_path / "run.jsonl", Trap(8).space
    evo.Search(space, Trap(8, block=4), evo.RandomSearch(), journal=journal).run(3)
    with pytest.raises(ValueError, match="block=2"):
        evo.Search(space, Trap(8, block=2), evo.RandomSearch(), journal=journal)


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda: OneMax(0), "bits"),
        (lambda: LeadingOnes("8"), "bits"),
        (lambda: OneMax(10**9), "bits"),
        (lambda: Trap(10), "multiple of block=4"),
        (lambda: Trap(8, 0), "block"),
        (lambda: Rastrigin(0.1), "steps"),
        (lambda: OneMax()({"width": 2}), r"OneMax\(bits=20\).space"),
    ],
)
def test_bad_arguments_are_named(call, named):
    with pytest.raises((TypeError, ValueError), match=named):
        call()


@pytest.mark.parametrize("toy", [evo.toys.Sphere(5), evo.toys.Rastrigin(None, 3)], ids=repr)
def test_toys_on_ranges(toy):
    assert all(toy.space.fine) and toy(toy.best_params) == toy.optimum == 0
    assert toy(dict.fromkeys(toy.space, 2.0)) == pytest.approx(4 * toy.dimensions)
    assert eval(repr(toy), vars(evo.toys)) == toy
