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


def without_code(text):
    return re.sub(r"```.*?```", "", text, flags=re.DOTALL)


def anchors(path):
    headings = re.findall(r"^#+ (.*)", without_code(path.read_text("utf-8")), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    text = PAGES[page].read_text("utf-8")
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", without_code(text)):
        target = PAGES[page].parent / (file or page)
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


@pytest.mark.parametrize("name", evo.__all__)
def test_a_public_name_is_documented(name):
    assert len(getattr(evo, name).__doc__) > 30
    assert f"`{name}" in read("docs/reference.md")


PROJECT = tomllib.loads(read("pyproject.toml"))["project"]
COLAB = {
    "ipykernel": "6.17.1",
    "ipython": "7.34.0",
    "ipywidgets": "7.7.1",
    "matplotlib": "3.10.0",
    "numba": "0.61.2",
    "numpy": "2.1.3",
    "pandas": "2.2.3",
    "scikit-learn": "1.6.1",
    "scipy": "1.16.3",
    "torch": "2.11.0",
}


def required_on(lines, system="linux", machine="x86_64", python="3.13", kernel=""):
    """Each package's versions. A later line takes the place of an earlier one."""
    place = {"sys_platform": system, "platform_machine": machine}
    place |= {"python_version": python, "platform_version": kernel}
    return {
        requirement.name: requirement.specifier
        for requirement in map(Requirement, lines)
        if requirement.marker is None or requirement.marker.evaluate(place)
    }


def test_the_dependency_lists_are_in_step():
    wanted = required_on(PROJECT["dependencies"] + PROJECT["optional-dependencies"]["lab"])
    _python, *conda, _pip, from_pip = yaml.safe_load(read("environment.yml"))["dependencies"]
    *too_old_in_conda, _evo_lib = from_pip["pip"]
    renamed = [line.replace("pytorch-cpu", "torch").replace("-base", "") for line in conda]
    assert required_on(renamed + too_old_in_conda) == wanted
    pins = [line.split("==") for line in read("constraints.txt").splitlines() if line[0] != "#"]
    pinned = {canonicalize_name(name): version for name, version in pins}
    assert [name for name, versions in wanted.items() if pinned[name] not in versions] == []


def test_installing_keeps_the_versions_that_colab_has():
    wanted = required_on(PROJECT["dependencies"])
    assert [name for name, version in COLAB.items() if version not in wanted[name]] == []
    assert "jupyterlab" not in wanted


@pytest.mark.parametrize(
    ("place", "has_wheel"),
    [
        (("linux", "x86_64", "3.15", "#1 SMP"), True),
        (("win32", "AMD64", "3.15", "10.0.26100"), True),
        (("darwin", "arm64", "3.15", "Darwin Kernel Version 24.6.0: Mon Jul 14"), True),
        (("darwin", "arm64", "3.14", "Darwin Kernel Version 22.6.0: Wed Jul  5"), True),
        (("darwin", "arm64", "3.15", "Darwin Kernel Version 22.6.0: Wed Jul  5"), False),
        (("darwin", "x86_64", "3.12", "Darwin Kernel Version 24.6.0: Mon Jul 14"), False),
    ],
)
def test_torch_is_required_only_where_it_has_a_wheel(place, has_wheel):
    assert ("torch" in required_on(PROJECT["dependencies"], *place)) == has_wheel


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
