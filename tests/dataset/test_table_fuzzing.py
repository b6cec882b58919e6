"""Damaged tables must load or be refused by us, quickly and in little memory."""

import gzip
import io
import random
import traceback
import tracemalloc
import zipfile

import numpy as np
import pandas as pd

import evo_lib as evo
from evo_lib.dataset.encoding import Encoder
from evo_lib.dataset.people import draw_people

ROWS = draw_people(14).assign(day=pd.date_range("2024-01-09", periods=14), rate=np.arange(14) / 8)
ROWS["at"] = [f"2024-03-{n + 9} {n}:30+02:00" for n in range(14)]
ROWS["wait"] = [f"{n}:15" for n in range(14)]
PIECES = [bytes([byte]) for byte in b",;\t \n\r\"'#.-%\0\xff9e"] + [
    *(b"NA", b"1e999", b"9" * 400, b"1,234", b"01/02/2024", b"0000-99-99", b"\xff\xfe", b"true"),
    *(b"\n\n", b"Total", b"# ", b"9999-12-31 23:59:59.123456789", b"\xe2\x80\xa8", b"  " * 500),
]
ARFF = "@relation r\n@attribute y {a,b}\n@attribute x real\n@data\n" + "a,1.5\nb,2\nb,?\n" * 5
OTHER_KINDS = [ROWS.to_parquet(), gzip.compress(ROWS.to_csv().encode(), mtime=0), ARFF.encode()]


def damage(content, rng):
    for _ in range(rng.choice([1, 1, 2, 5, 20])):
        start = rng.randrange(len(content) + 1)
        end = start + rng.choice([0, 0, 1, 1, 3, 40, 400])
        piece = rng.choice([b"", rng.choice(PIECES), content[start:end] * 2, rng.randbytes(1)])
        content = content[:start] + piece + content[end:]
    return content


def damaged_table(rng, workbook):
    if rng.random() < 0.1:
        return damage(rng.choice(OTHER_KINDS), rng)
    if rng.random() < 0.95:
        options = {"sep": rng.choice(",;\t "), "decimal": rng.choice("..,"), "index": False}
        return damage(ROWS.to_csv(header=rng.random() < 0.7, **options).encode(), rng)
    with zipfile.ZipFile(workbook) as old, zipfile.ZipFile(content := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, damage(old.read(name), rng) if "sheet1" in name else old.read(name))
    return content.getvalue()


def use(content, encoder):
    try:
        assert np.isfinite(encoder.inputs(content)).all()
    finally:
        data = evo.load(content, 0)
        own = Encoder.fit(data)
        assert data._repr_html_()
        assert np.isfinite(own.inputs(data.test)).all()
        assert np.isfinite(own.targets(data.train)).all()


def test_damaged_tables(fuzz_rounds):
    ROWS.to_excel(workbook := io.BytesIO(), index=False)
    encoder = Encoder.fit(evo.load(workbook.getvalue(), 0))
    for seed in range(fuzz_rounds // 3):
        content = damaged_table(random.Random(seed), workbook)
        if seed % 30 == 29:  # tracing is slow
            tracemalloc.start()
        try:
            use(content, encoder)
        except ValueError as error:
            for refusal in filter(
                None, (error, None if error.__suppress_context__ else error.__context__)
            ):
                origin = traceback.extract_tb(refusal.__traceback__)[-1]
                assert "evo_lib" in origin.filename and origin.line.startswith(
                    ("raise ValueError", "raise OptionError")
                ), seed
        finally:
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        assert peak < 50e6, seed


def test_a_small_packed_file_takes_little_memory():
    packed = gzip.compress(ROWS.to_csv().encode())
    evo.read_table(packed)  # imports
    tracemalloc.start()
    try:
        assert len(evo.read_table(packed)) == len(ROWS)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()
