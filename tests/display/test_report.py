import re
from html import escape, unescape

import numpy as np
import pandas as pd
import pytest

import evo_lib as evo

SCRIPT, FORMULA, SUM = ODD = "<script>alert(1)</script>", "$x^$", "=1+1"


def tuned(target, name="Table"):
    """Only the column called SCRIPT matters."""
    rng = np.random.default_rng(0)
    signal = rng.normal(size=200)
    columns = {SUM: rng.choice(ODD, 200), SCRIPT: signal, "noise": rng.normal(size=200)}
    rows = pd.DataFrame(columns | {FORMULA: target(signal + rng.normal(size=200) / 4)})
    return evo.tune(evo.load(rows, FORMULA, name=name), 3, seed=7)


@pytest.fixture(scope="module")
def classes():
    return tuned(lambda signal: np.take(ODD, np.digitize(signal, [-0.5, 0.5])), SCRIPT + " é猫")


@pytest.fixture(scope="module")
def values():
    return tuned(lambda signal: 10 * signal)


def section(report, heading):
    return report.body.split(f"<h3>{heading}")[1].split("<h3>")[0]


def test_the_confusion_matrix_counts_the_models_answers(classes):
    table = section(evo.report(classes), "Confusion matrix")
    cells = np.reshape([unescape(cell) for cell in re.findall(">([^<>]*)</td>", table)], (4, 4))
    expected = pd.crosstab(classes.data.test[FORMULA], classes.model.predict(classes.data.test))
    assert (cells[1:, 1:].astype(int) == expected.loc[cells[1:, 0], cells[0, 1:]]).all(axis=None)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("kind", "pictures"), [("classes", 1), ("values", 2)])
def test_the_page_is_whole_and_keeps_text_as_text(kind, pictures, request, tmp_path):
    result = request.getfixturevalue(kind)
    report = evo.report(result)
    page = report.save(tmp_path / "report.html").read_text("utf-8")
    assert report._repr_html_() in page
    assert "<script" not in page + result._repr_html_()
    for text in (*ODD, result.data.name, result.verdict, result.data.fingerprint, "seed: 7"):
        assert escape(text) in page
    assert f"evo_lib: {evo.__version__}" in page and f"numpy: {np.__version__}" in page
    assert re.findall('(?:src|href)="(.{14})', page) == ["data:image/png"] * pictures
    assert ("Residuals" in page) == (kind == "values")
    assert report.importance.index[0] == SCRIPT
    assert report.importance.iloc[0] > 10 * report.importance.iloc[1:].abs().max()
    assert evo.report(result).body == report.body


def test_bad_arguments_are_refused(values, tmp_path):
    with pytest.raises(TypeError, match=r"result must be the result of evo\.tune"):
        evo.report(values.search)
    report = evo.report(values)
    for path in (None, tmp_path):
        with pytest.raises((TypeError, OSError), match="path must be"):
            report.save(path)
