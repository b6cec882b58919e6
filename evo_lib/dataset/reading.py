"""Read a table as people save them."""

from typing import Any

import pandas as pd


def read_table(source: Any) -> pd.DataFrame:
    """Read a table."""
    if isinstance(source, pd.DataFrame):
        return source
    if str(source).endswith(".txt"):
        frame = pd.read_csv(source, sep="\t", comment="#", header=None)
        return frame.rename(columns=lambda position: f"column {position}")
    return pd.read_csv(source)
