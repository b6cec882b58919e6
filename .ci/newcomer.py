"""What a newcomer tries after installing: the README's examples, the data and the workbench."""

import re
import time
from pathlib import Path

import matplotlib

import evo_lib as evo

matplotlib.use("Agg")
readme = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
examples = re.findall(r"```python\n(.*?)```", readme, re.DOTALL)
assert examples
exec("\n".join(examples), {"__name__": "__main__"})

assert evo.people_landscape().space == evo.CLASSIC_SPACE

workbench, deadline = evo.Workbench(), time.monotonic() + 120
while not (workbench.search and workbench.search.stop_reason):
    assert time.monotonic() < deadline, "the workbench's first search did not finish"
    time.sleep(0.1)
print("Workbench:", workbench.search.status)
