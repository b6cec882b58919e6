"""Calling one function on many arguments: here, on threads, in processes or on a cluster."""

import itertools
import pickle
import time
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from contextvars import copy_context
from copy import deepcopy
from functools import cached_property
from typing import Any, TypeVar

from evo_lib import checks, cores
from evo_lib.evolution.space import Params
from evo_lib.evolution.trial import as_metrics
from evo_lib.stopping import checkpoint, stop_when

T = TypeVar("T")
MOST_WORKERS = 1024
THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
_received: dict[str, Callable[[Any], Any]] = {}  # in a worker: the latest functions it was sent


class Evaluation:
    """An objective that returns its metrics and seconds, and whose errors name the params."""

    def __init__(self, objective: Callable[[Params], Any] | None) -> None:
        if objective is None:
            raise ValueError("This search has no objective. Give it one, or use ask and tell.")
        self.objective = objective
        self.releases_gil = getattr(objective, "releases_gil", False)

    def __call__(self, params: Params) -> tuple[dict[str, Any], float]:
        own = {name: deepcopy(x) if type(x) in (list, dict) else x for name, x in params.items()}
        started = time.perf_counter()
        try:
            return as_metrics(self.objective(own)), time.perf_counter() - started
        except Exception as error:
            error.add_note(f"The objective was called with {params}.")
            raise


class Workers:
    """`with Workers(function, workers) as pool:`, and then `pool.map(items)` as often as needed.

    `workers` is a number (-1 for every core), an executor or a dask client. A number means threads
    if `function.releases_gil`, and otherwise spawned processes, which are kept for the next use.
    """

    def __init__(self, function: Callable[[Any], Any], workers: Any = 1) -> None:
        self.function = function
        self.executor: Any = workers.get_executor() if hasattr(workers, "get_executor") else workers
        self._own = not isinstance(self.executor, Executor)
        if self._own:
            name = "workers, unless it is an executor or -1 for every core,"
            every = isinstance(workers, int) and workers == -1
            self.count = (
                cores.available() if every else checks.whole(name, workers, 1, MOST_WORKERS)
            )
            self.executor = None
        elif hasattr(self.executor, "_client"):  # no standard way to ask an executor for its size
            self.count = sum(self.executor._client.nthreads().values()) or 1
        else:
            self.count = getattr(self.executor, "_max_workers", None) or cores.available()
        self._running: dict[Future[Any], Any] = {}
        self._key = uuid.uuid4().hex
        self._undelivered = self._closed = False

    def __enter__(self) -> "Workers":
        if self._own and self.count > 1:
            if getattr(self.function, "releases_gil", False):
                self.executor = ThreadPoolExecutor(self.count)
            else:
                from loky import get_reusable_executor

                limits = dict.fromkeys(THREAD_LIMITS, str(self._share))
                # loky would take torch and the data for a leak, and keep restarting the worker.
                limits["LOKY_MAX_MEMORY_LEAK_SIZE"] = "1e18"
                self.executor = get_reusable_executor(self.count, timeout=60, env=limits)
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True
        busy = [future for future in self._running if not (future.cancel() or future.done())]
        if self._own and isinstance(self.executor, ThreadPoolExecutor):
            self.executor.shutdown(wait=False)
        elif self._own and busy:
            self.executor.shutdown(kill_workers=True)

    def warn_if_idle(self, children: int) -> None:
        if children < self.count:
            warnings.warn(
                f"{self.count - children} of {self.count} workers will sit idle after the starting "
                f"population, because the strategy breeds {children} at a time. "
                f"Give it children={self.count}.",
                stacklevel=3,
            )

    def map(
        self, items: Iterable[T], argument: Callable[[T], Any] = lambda item: item
    ) -> Iterator[tuple[T, Any]]:
        """Yield each item with `function(argument(item))`, in the order in which they finish.

        If a call raises, the calls already under way are yielded first, so no work is lost.
        """
        if self.executor is None:
            for item in items:
                checkpoint()
                yield item, self.function(argument(item))
            return
        waiting, running = iter(items), self._running
        failure: Exception | None = None
        while True:
            try:
                for item in itertools.islice(waiting, 0 if failure else self.count - len(running)):
                    running[self._submit(argument(item))] = item
            except BrokenExecutor as error:
                failure = error
            if not running:
                break
            for future in wait(running, timeout=0.05, return_when=FIRST_COMPLETED).done:
                item = running.pop(future)
                try:
                    received, result = future.result()
                except Exception as error:
                    failure = failure or error
                    continue
                if received is None:
                    self._undelivered = True
                    waiting = itertools.chain([item], waiting)
                else:
                    self._undelivered &= not received
                    yield item, result
            checkpoint()
        if isinstance(failure, BrokenExecutor):
            raise RuntimeError(
                "A worker died: it crashed, ran out of memory or was killed. "
                "Finished trials are kept, and a search can be run again to go on."
            ) from failure
        if failure:
            raise failure

    @cached_property
    def _share(self) -> int:
        return max(1, cores.available() // self.count)

    @cached_property
    def _parcel(self) -> bytes:
        import cloudpickle  # unlike pickle, it can send a function from a notebook cell

        try:
            return bytes(cloudpickle.dumps(self.function))
        except Exception as error:
            raise TypeError(
                f"The objective cannot be sent to worker processes ({error}). Make that object "
                "inside the objective, or pass a ThreadPoolExecutor as workers."
            ) from error

    def _submit(self, argument: Any) -> Future[Any]:
        future: Future[Any]
        if isinstance(self.executor, ThreadPoolExecutor):
            future = self.executor.submit(copy_context().run, self._call_here, argument)
        else:
            # Executors cannot address a worker, so the function and its data ride along only from
            # when a worker reports that it lacks them until one reports having received them.
            parcel = self._parcel if self._undelivered else None
            ticket = uuid.uuid4().hex  # dask would answer a repeated call from its memory
            future = self.executor.submit(_call, self._key, parcel, self._share, argument, ticket)
        return future

    def _call_here(self, argument: Any) -> tuple[bool, Any]:
        with stop_when(lambda: self._closed):
            return False, cores.call_with(self._share, self.function, argument)


def _call(
    key: str, parcel: bytes | None, share: int, argument: Any, ticket: str
) -> tuple[Any, Any]:
    """In a worker: whether the function arrived just now (None if it lacks it), and the result."""
    function = _received.get(key)
    fresh = function is None
    if function is None:
        if parcel is None:
            return None, None
        function = _received[key] = pickle.loads(parcel)
        for old in list(_received)[:-2]:
            _received.pop(old, None)
    return fresh, cores.call_with(share, function, argument)
