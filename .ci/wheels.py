"""Say what `make lab` can install from wheels alone on each system. Needs `pip install uv`.

It only resolves versions, so it runs on any machine. It does not show that they work.
"""

import itertools
import os
import subprocess
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from packaging.requirements import Requirement
from uv import find_uv_bin

ROOT = Path(__file__).parents[1]
PYTHONS = "3.11", "3.12", "3.13", "3.14", "3.15"
# uv's name for the system, sys.platform, platform.machine(), and the version of macOS.
SYSTEMS = {
    "Linux, x86-64": ("x86_64-manylinux_2_28", "linux", "x86_64", 0),
    "Linux, ARM": ("aarch64-manylinux_2_28", "linux", "aarch64", 0),
    "Windows, x86-64": ("x86_64-pc-windows-msvc", "win32", "AMD64", 0),
    "macOS 15, Apple Silicon": ("aarch64-apple-darwin", "darwin", "arm64", 15),
    "macOS 13, Apple Silicon": ("aarch64-apple-darwin", "darwin", "arm64", 13),
    "macOS 13, Intel": ("x86_64-apple-darwin", "darwin", "x86_64", 13),
}
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
WANTED = list(map(Requirement, PROJECT["dependencies"] + PROJECT["optional-dependencies"]["lab"]))


def resolve(system: str, python: str) -> str:
    target, platform, machine, macos = SYSTEMS[system]
    place = {"sys_platform": platform, "platform_machine": machine, "python_version": python}
    place["platform_version"] = f"Darwin Kernel Version {macos + 9}.0"  # which uv cannot be told
    wanted = [one for one in WANTED if one.marker is None or one.marker.evaluate(place)]
    command = [find_uv_bin(), "pip", "compile", "-", "--quiet", "--system-certs"]
    command += ["--only-binary=:all:", "--prerelease=disallow"]
    command += [f"--python-platform={target}", f"--python-version={python}"]
    answer = subprocess.run(
        command,
        input="\n".join(f"{one.name}{one.specifier}" for one in wanted),
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": f"{macos}.0"},
        capture_output=True,
        text=True,
    )
    if answer.returncode:
        return "FAILS. " + " ".join(answer.stderr.split())
    return "all" if "\ntorch==" in answer.stdout else "all but torch"


if __name__ == "__main__":
    cases = list(itertools.product(SYSTEMS, PYTHONS))
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda case: resolve(*case), cases)
        for (system, python), result in zip(cases, results, strict=True):
            print(f"{system:25} Python {python}: {result}", flush=True)
