"""Stored files: written atomically, versioned, and free of pickle."""

import io
import json
import os
import uuid
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from evo_lib import checks

T = TypeVar("T")
PathLike = str | os.PathLike[str]
LARGEST_ARCHIVE = 2**30  # bytes once unpacked, so that a small file cannot fill the memory


def as_path(path: PathLike, name: str = "path") -> Path:
    checks.instance(name, path, (str, os.PathLike), "a file path")
    if Path(path).is_dir():
        raise IsADirectoryError(checks.refusal(name, "a file rather than a folder", str(path)))
    return Path(path).expanduser()


def bundled(name: str) -> Path:
    """A file of `data/`, which is inside the package in a wheel and beside it in a checkout."""
    package = Path(__file__).parent
    return (package if (package / "data").is_dir() else package.parent) / "data" / name


def write_atomically(path: PathLike, content: bytes) -> Path:
    """Write the whole file, or leave the one that was there untouched."""
    path = as_path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as file:
            file.write(content)
            if path.exists():  # waiting for the disk is slow, and needed only to protect that one
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)
    return path


def check_format(header: Any, kind: str, version: int) -> None:
    if not isinstance(header, dict) or header.get("format") != f"evo_lib {kind}":
        raise ValueError(f"it is not an evo_lib {kind}")
    if checks.whole("its version", header.get("version"), 1) > version:
        raise ValueError(
            f"it has the newer format {header['version']}, and this evo_lib reads up to format "
            f"{version}; upgrade evo_lib"
        )


def save_archive(
    path: PathLike, kind: str, version: int, header: Mapping[str, Any], arrays: Mapping[str, Any]
) -> Path:
    """Write a NumPy `.npz` archive of the arrays and a JSON header."""
    text = json.dumps({"format": f"evo_lib {kind}", "version": version, **header})
    buffer = io.BytesIO()
    stored_header = np.frombuffer(text.encode(), np.uint8)
    np.savez_compressed(buffer, header=stored_header, **arrays)
    return write_atomically(path, buffer.getvalue())


def load_archive(
    path: PathLike,
    kind: str,
    version: int,
    build: Callable[[dict[str, Any], dict[str, np.ndarray]], T],
) -> T:
    """Return `build(header, arrays)`, which raises whatever it likes at contents it rejects."""
    with as_path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > LARGEST_ARCHIVE:
                    raise ValueError(f"it unpacks to more than {LARGEST_ARCHIVE:,} bytes")
                # Reading an entry to its end is what makes zipfile verify its checksum.
                arrays = {}
                for entry in archive.infolist():
                    if entry.compress_size > os.fstat(file.fileno()).st_size:
                        raise zipfile.BadZipFile("an entry is longer than the file")
                    content = archive.open(entry).read(entry.file_size + 1)
                    arrays[entry.filename.removesuffix(".npy")] = np.load(io.BytesIO(content))
            header = json.loads(arrays.pop("header").tobytes())
            check_format(header, kind, version)
            return build(header, arrays)
        except Exception as error:  # damage surfaces from zipfile, zlib, json and numpy alike
            cause = error if type(error) is ValueError else f"it is damaged or no {kind} ({error})"
            raise ValueError(f"Cannot open {os.fspath(path)!r}: {cause}.") from None


def save_table(frame: Any, path: PathLike) -> Path:
    """Write a DataFrame as CSV whose text a spreadsheet will not run as formulas."""

    def as_text(cell: object) -> object:
        risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{cell}" if risky else cell

    table = frame.map(as_text).rename(columns=as_text)
    return write_atomically(path, table.to_csv(index=False).encode("utf-8-sig"))
