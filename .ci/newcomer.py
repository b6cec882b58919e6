"""What a newcomer tries after installing: the README's examples, the data and the workbench."""

import re
from pathlib import Path

import matplotlib

import evo_lib as evo

matplotlib.use("Agg")
readme = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
examples = re.findall(r"```python\n(.*?)```", readme, re.DOTALL)
assert examples
exec("\n".join(examples), {"__name__": "__main__"})

assert evo.people_landscape().space == evo.CLASSIC_SPACE

search = evo.Workbench().wait()
assert len(search.history) == 60, search.status
print("Workbench:", search.status)
