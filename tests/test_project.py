"""The project as a whole: its docs, its dependency lists, its public names and its command."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from matplotlib import pyplot
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import evo_lib as evo
from evo_lib.__main__ import main

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
EXAMPLES = {
    name: blocks
    for name, path in PAGES.items()
    if (blocks := re.findall(r"```python\n(.*?)```", path.read_text("utf-8"), re.DOTALL))
}


def read(name):
    return (ROOT / name).read_text("utf-8")


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("page", EXAMPLES)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for block in EXAMPLES[page]:
        exec(compile(block, page, "exec"), names)
    pyplot.close("all")
    assert names["evo"] is evo


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", PAGES[page].read_text("utf-8"))
    assert [link for link in links if not (PAGES[page].parent / link).exists()] == []


@pytest.mark.parametrize("name", evo.__all__)
def test_a_public_name_is_documented(name):
    assert len(getattr(evo, name).__doc__) > 30
    assert f"`{name}" in read("docs/reference.md")


def test_the_dependency_lists_are_in_step():
    wanted = tomllib.loads(read("pyproject.toml"))["project"]["dependencies"]
    _python, *conda, _pip, from_pip = yaml.safe_load(read("environment.yml"))["dependencies"]
    renamed = [line.replace("pytorch-cpu", "torch").replace("-base", "") for line in conda]
    assert {*renamed, *from_pip["pip"]} == {*wanted, "--editable .[dev]"}
    pins = [line.split("==") for line in read("constraints.txt").splitlines() if line[0] != "#"]
    pinned = {canonicalize_name(name): version for name, version in pins}
    for requirement in map(Requirement, wanted):
        assert pinned[requirement.name] in requirement.specifier


def test_importing_loads_nothing_heavy():
    code = "import sys, evo_lib; print({'torch', 'numba', 'pandas', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_command_prints_the_winner_and_its_scores(capsys):
    main(["--seed", "1"])
    objective = evo.NetworkObjective(evo.people())
    best = evo.Search(evo.CLASSIC_SPACE, objective, evo.SteadyState(), seed=1).run(22).best
    printed = capsys.readouterr().out
    for part in "invented", "22 trials", f"{best.error:.4g}", str(best.genome), "recall":
        assert part in printed
    with pytest.raises(SystemExit):
        main(["--mutation-rate", "2"])
    assert "mutation_rate must be" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["operators", "toys", "plots"])
def test_a_public_module_can_be_the_first_name_used(name):
    code = f"from evo_lib import {name}; print({name}.__name__)"
    assert name in subprocess.check_output([sys.executable, "-c", code], text=True)
