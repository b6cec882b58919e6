"""Turn readable rows into a network's inputs, and its outputs back into the user's terms."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from evo_lib.dataset.reading import read_table
from evo_lib.dataset.table import Dataset


@dataclass(frozen=True)
class Encoder:
    """The encoding of one table, fitted on training rows only."""

    target: str
    task: str
    classes: tuple[Any, ...]
    columns: dict[str, Any]
    centre: float = 0.0
    spread: float = 1.0

    @classmethod
    def fit(cls, data: Dataset, rows: Any = None, scale: bool = True) -> "Encoder":
        frame = data.train if rows is None else data.train.iloc[rows]
        columns: dict[str, Any] = {}
        for name, role in data.roles.items():
            cells = frame[name]
            if role == "category":
                columns[name] = {"levels": sorted(cells.dropna().unique().tolist())}
            else:
                columns[name] = {
                    "centre": float(cells.mean()) if scale else 0.0,
                    "spread": float(cells.std(ddof=0) or 1) if scale else 1.0,
                }
        if data.classes:
            return cls(data.target, data.task, data.classes, columns)
        values = frame[data.target]
        return cls(
            data.target,
            data.task,
            (),
            columns,
            float(values.mean()),
            float(values.std(ddof=0) or 1),
        )

    @property
    def features(self) -> list[str]:
        return list(self.columns)

    @property
    def width(self) -> int:
        return sum(len(column.get("levels", [0])) for column in self.columns.values())

    @property
    def outputs(self) -> int:
        return len(self.classes) if self.task == "multiclass" else 1

    def read(self, source: Any) -> pd.DataFrame:
        return read_table(source)

    def inputs(self, source: Any) -> np.ndarray:
        frame, parts = self.read(source), []
        for name, column in self.columns.items():
            if "levels" in column:
                parts += [frame[name] == level for level in column["levels"]]
            else:
                parts.append(((frame[name] - column["centre"]) / column["spread"]).fillna(0))
        return np.ascontiguousarray(np.column_stack(parts), np.float32)

    def targets(self, source: Any) -> np.ndarray:
        cells = self.read(source)[self.target]
        if self.classes:
            return pd.Index(self.classes).get_indexer(cells).astype(np.float32)
        return ((cells - self.centre) / self.spread).to_numpy(np.float32)

    def decode(self, values: Any) -> Any:
        if self.classes:
            return pd.Series(self.classes).to_numpy()[np.asarray(values).astype(int)]
        return np.asarray(values, float) * self.spread + self.centre

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Encoder":
        return cls(**{**stored, "classes": tuple(stored["classes"])})
