"""Encodings, archives, Parquet, ARFF, workbooks and Arrow-backed frames."""

import bz2
import datetime
import gzip
import io
import lzma
import pickle
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

import evo_lib as evo
from evo_lib.dataset.reading import sources
from evo_lib.dataset.reading.options import OptionError

ROWS = pd.DataFrame({"size": np.arange(12) / 4, "town": ["Oslo", "Lima"] * 6, "n": range(12)})
CSV = ROWS.to_csv(index=False).encode()


def zipped(**files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def workbook(rows, change=lambda book: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book)
    book.save(content := io.BytesIO())
    return content.getvalue()


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", "город цена Москва Казань"),
        ("cp1253", "πόλη τιμή Αθήνα Πάτρα"),
        ("cp1254", "şehir satış İstanbul Muğla"),
        ("cp1255", "עיר מחיר חיפה אילת"),
        ("cp1256", "مدينة سعر القاهرة دبي"),
        ("gbk", "城市 价格 北京 上海"),
        ("cp932", "商品 価格 りんご みかん"),
        ("cp949", "도시 가격 서울 부산"),
        ("cp1252", "año tamaño España Perú"),
        ("cp1252", "town £ Leeds York"),
        ("cp1252", "site °C north south"),
        ("cp1252", "ville prix(€) Orléans Nîmes"),
        ("utf-16-le", "town price Oslo Lima"),
        ("utf-8", "città 価格 Łódź 🙂"),
    ],
)
def test_text_is_decoded(encoding, words):
    first, second, *labels = words.split()
    text = f"{first},{second}\n" + "".join(f"{labels[n % 2]},{n}.5\n" for n in range(40))
    frame = evo.read_table(text.encode(encoding))
    assert [*frame, *frame[first][:2]] == words.split()


def test_a_target_in_garbled_letters_is_refused_with_the_option():
    content = ("miasto;płeć\n" + "Łódź;kobieta\nKraków;mężczyzna\n" * 9).encode("cp1250")
    with pytest.raises(ValueError, match="If letters look wrong, pass an encoding="):
        evo.load(content, "płeć")
    assert evo.load(content, "płeć", encoding="cp1250").classes == ("kobieta", "mężczyzna")


def test_a_letter_at_the_end_of_a_long_file_is_decoded():
    for encoding in ("utf-8", "cp1252"):
        frame = evo.read_table(CSV + b"1,Oslo,2\n" * 30_000 + "1,Köln,2".encode(encoding))
        assert frame["town"].iloc[-1] == "Köln"


@pytest.mark.parametrize(
    "content",
    [gzip.compress(CSV), bz2.compress(CSV), lzma.compress(CSV), zipped(a=CSV), ROWS.to_parquet()],
    ids=["gzip", "bzip2", "xz", "zip", "parquet"],
)
def test_packed_files(content):
    pd.testing.assert_frame_equal(evo.read_table(content), ROWS)
    with pytest.raises(ValueError, match="cannot be opened"):
        evo.read_table(content[:20] + content[-4:])


def test_an_archive_must_hold_one_file_of_a_bounded_size(monkeypatch):
    with pytest.raises(ValueError, match="holds 2 files"):
        evo.read_table(zipped(a=CSV, b=CSV))
    monkeypatch.setattr(sources, "LARGEST_FILE", 1000)
    with pytest.raises(ValueError, match="more than 1,000 bytes"):
        evo.read_table(gzip.compress(CSV * 100))


def test_arff():
    head = "% Plots\n@RELATION r\n@attribute soil {1,2}\n@attribute 'dry mass' real\n@data\n"
    frame = evo.read_table(f"{head}1,0.5\n2,?\n?,2\n".encode())
    expected = pd.DataFrame({"soil": ["1", "2", np.nan], "dry mass": [0.5, np.nan, 2]})
    pd.testing.assert_frame_equal(frame, expected)
    with pytest.raises(ValueError, match="as ARFF: String attributes"):
        evo.read_table(f"{head.replace('real', 'string')}1,a\n".encode())


def test_a_workbook_is_read_as_it_is_seen():
    def change(book):
        book.active.merge_cells("A2:A4")
        book.active["XFD900000"].font = openpyxl.styles.Font(bold=True)
        hidden = book.create_sheet("lookup")
        hidden.sheet_state = "hidden"
        for n in range(50):
            hidden.append([n, n % 7, n % 3])

    rows = [["north", datetime.time(n, 30), datetime.timedelta(n, 60)] for n in range(3)]
    content = workbook([["region", "start", "wait"], *rows], change)
    frame = evo.read_table(content)
    assert frame["region"].tolist() == ["north"] * 3
    assert frame["start"].dt.total_seconds().tolist() == [1800, 5400, 9000]
    assert frame["wait"].dt.total_seconds().tolist() == [60, 86_460, 172_860]
    assert len(evo.read_table(content, sheet="lookup")) == 50


def test_a_workbook_without_cells_is_refused():
    with pytest.raises(ValueError, match="sheet 'Sheet' is empty"):
        evo.read_table(workbook([]))


def test_a_model_reads_the_sheet_that_it_was_trained_on():
    def add(book):
        book.create_sheet("small").append(["a", "y"])
        for n in range(10):
            book["small"].append([n / 2, n % 2])

    content = workbook([["b", "c"], *([n / 2, n] for n in range(30))], add)
    model = evo.NetworkObjective(evo.load(content, "y", sheet="small"), 1).fit({"epochs": 1})
    assert len(model.predict(content)) == 10


def test_arrow_columns_read_as_numpy_columns_do():
    rows = ROWS.assign(
        day=pd.date_range("2024", periods=12, unit="us"), n=[np.nan, *range(11)], on=ROWS.n > 3
    )
    for backend in ("pyarrow", "numpy_nullable"):
        found = evo.read_table(rows.convert_dtypes(dtype_backend=backend))
        pd.testing.assert_frame_equal(found, evo.read_table(rows))


def test_an_error_names_its_option_and_survives_pickling():
    with pytest.raises(OptionError) as caught:
        evo.read_table(b"a,b\n01/02/2024,1\n03/04/2024,2")
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.option == "dayfirst" and "=" not in error.problem
    assert str(error) == f"{error.problem} Pass dayfirst=True or dayfirst=False."
