"""What runs inside a worker process: receiving a function, calling it, and reporting back."""

import os
import pickle
import signal
import threading
import time
import traceback
from typing import Any

import cloudpickle

from evo_lib import cores
from evo_lib.running.shipping import Parcel, unpack

_received: dict[str, Any] = {}  # the latest functions that this worker was sent, by their keys
_receiving = threading.Lock()


def end_with(parent: int) -> None:
    """End this process when that one ends, even if that one was killed and could not say so."""
    import psutil

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, who knows what to end

    def watch() -> None:
        while (found := psutil.Process().parent()) and found.pid == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def receive(key: str, parcel: Parcel) -> None:
    with _receiving:
        if key not in _received:
            _received[key] = unpack(parcel)
        for old in list(_received)[:-2]:
            del _received[old]


def call(key: str, parcel: Parcel | None, share: int, argument: bytes, ticket: str) -> bytes | None:
    """The pickled result or exception, or None if this worker lacks the function.

    The ticket differs for each call, or dask would answer a repeated call from its memory.
    """
    if parcel is None and key not in _received:
        return None
    try:
        if parcel is not None:
            receive(key, parcel)
        result = cores.call_with(share, _received[key], pickle.loads(argument))
        return cloudpickle.dumps((result, None))
    except (Exception, SystemExit) as error:
        return cloudpickle.dumps((None, (_packed(error), traceback.format_exc())))


def reply(answer: bytes) -> Any:
    """Back home: the result of `call`, or its exception raised again."""
    result, failure = pickle.loads(answer)
    if failure is None:
        return result
    error, trace = failure
    raise error from WorkerTraceback(f"\n{trace}")


class WorkerTraceback(Exception):
    """Shows where in the worker an exception was raised."""


def _packed(error: BaseException) -> Any:
    """Something that unpickles to the exception, or else to one with its text."""
    for candidate in error, _WithoutInit(error):
        try:
            if str(pickle.loads(cloudpickle.dumps(candidate))) == str(error):
                return candidate
        except Exception:
            continue
    text = RuntimeError(f"{type(error).__name__}: {error}")
    for note in getattr(error, "__notes__", ()):
        text.add_note(note)
    return text


class _WithoutInit:
    """pickle calls an exception's `__init__` with its message, which many do not expect."""

    def __init__(self, error: BaseException) -> None:
        self.error = error

    def __reduce__(self) -> Any:
        return _rebuilt, (type(self.error), self.error.args, vars(self.error))


def _rebuilt(kind: type[BaseException], arguments: tuple, attributes: dict[str, Any]) -> Any:
    error = kind.__new__(kind, *arguments)
    vars(error).update(attributes)
    return error
