import math

from evo_lib import text


def test_numbers_read_well_at_every_size():
    values = [1 - 0.955, -0.0, 2 / 3, 999.96, -12345.6, 1.5e-7, 3e15, math.inf, 7]
    shown = ["0.045", "0", "0.6667", "1,000", "-12,346", "1.5e-07", "3e+15", "inf", "7"]
    assert [text.number(value) for value in values] == shown
    assert [text.number(value, 2) for value in (0.126, 99.7, 123.4)] == ["0.13", "100", "123"]


def test_counts():
    assert [text.counted(count, "run") for count in (1, 2000)] == ["1 run", "2,000 runs"]
