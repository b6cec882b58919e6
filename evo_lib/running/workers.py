"""Calling one function on many arguments: here, on threads, in processes or on a cluster."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, ThreadPoolExecutor, wait
from typing import Any, TypeVar

from evo_lib import checks, cores
from evo_lib.running.places import AGAIN, Call, Elsewhere, Processes, Threads
from evo_lib.stopping import checkpoint

T = TypeVar("T")
MOST_WORKERS = 1024
GLANCE = 0.05  # seconds between two looks at the clock and at requests to stop


class WorkerDied(RuntimeError):
    """A worker crashed, ran out of memory or was killed."""


class TookTooLong(TimeoutError):
    """A call ran past the timeout."""


def _raise(argument: Any, error: Exception, seconds: float) -> Any:
    raise error


class Workers:
    """`with Workers(function, workers) as pool:`, and then `pool.map(items)` as often as needed.

    workers: a number (-1 for every core), an executor or a dask client. A number means threads if
        `function.releases_gil`, and otherwise processes. One worker is this thread itself, unless
        there is a timeout.
    timeout: the seconds that one call may take.
    lost: `lost(argument, error, seconds)` gives the result of a call that took too long or whose
        worker died. By default the error is raised.
    """

    def __init__(
        self,
        function: Callable[[Any], Any],
        workers: Any = 1,
        timeout: float | None = None,
        lost: Callable[[Any, Exception, float], Any] = _raise,
    ) -> None:
        self.function, self.lost = function, lost
        self.timeout = math.inf if timeout is None else checks.number("timeout", timeout, 0.001)
        given = workers.get_executor() if hasattr(workers, "get_executor") else workers
        self.executor: Any = given if isinstance(given, Executor) else None
        self.count = _count(given)
        self._place: Any = None
        self._running: dict[Any, tuple[Any, Call]] = {}  # future -> its item and its call
        self._stuck: list[Call] = []  # abandoned calls that still hold one of the user's workers

    def __enter__(self) -> "Workers":
        if self.executor is None and self.count == 1 and self.timeout == math.inf:
            return self
        share = max(1, cores.available() // self.count)
        if isinstance(self.executor, ThreadPoolExecutor):
            self._place = Threads(self.function, share, self.executor)
        elif self.executor:
            self._place = Elsewhere(self.function, share, self.executor)
        elif getattr(self.function, "releases_gil", False):
            # It makes a thread only when none is free, so abandoned calls hold nobody up.
            self._place = Threads(self.function, share, ThreadPoolExecutor(MOST_WORKERS))
        else:
            self._place = Processes(self.function, share)
        return self

    def __exit__(self, *_: object) -> None:
        for _item, call in self._running.values():
            call.future.cancel()
            self._place.abandon(call)
        if isinstance(self._place, Processes):
            self._place.release()
        elif self._place and self.executor is None:
            self._place.executor.shutdown(wait=False)

    def map(
        self, items: Iterable[T], argument: Callable[[T], Any] = lambda item: item
    ) -> Iterator[tuple[T, Any]]:
        """Yield each item with `function(argument(item))`, in the order in which they finish."""
        waiting = iter(items)
        return self.feed(lambda: next(waiting, None), argument)

    def feed(
        self, next_item: Callable[[], T | None], argument: Callable[[T], Any]
    ) -> Iterator[tuple[T, Any]]:
        """The same for items that become due as results come. None means that none is due now.

        If a call raises, the calls already under way are yielded first, so no work is lost.
        """
        if self._place is None:
            while (item := next_item()) is not None:
                checkpoint()
                yield item, self.function(argument(item))
            return
        failure, item = None, None
        while True:
            self._stuck = [call for call in self._stuck if not call.future.done()]
            while failure is None and len(self._running) < self.count:
                item = next_item() if item is None else item
                if item is None or len(self._running) + len(self._stuck) >= self.count:
                    break
                self._start(item, argument(item))
                item = None
            if not self._running and (failure or item is None):
                break
            held = [call.future for call in self._stuck]
            wait([*self._running, *held], GLANCE, FIRST_COMPLETED)
            for future, (finished, call) in list(self._running.items()):
                if future.done() or time.monotonic() - call.started > self.timeout:
                    try:
                        result = self._end(call)
                    except Exception as error:
                        failure = failure or error
                        continue
                    if result is not AGAIN:
                        yield finished, result
                    elif failure is None:
                        self._start(finished, call.argument)
            checkpoint()
        if failure:
            raise failure

    def _start(self, item: Any, argument: Any) -> None:
        call = Call(argument)
        self._place.start(call)
        self._running[call.future] = item, call

    def _end(self, call: Call) -> Any:
        """The result of a call that is done or overdue."""
        del self._running[call.future]
        seconds = max(time.monotonic() - call.started, 0)
        if not call.future.done():
            self._place.abandon(call)
            if self.executor:
                self._stuck.append(call)
            return self.lost(call.argument, TookTooLong(f"it ran for {self.timeout:g} s"), seconds)
        trouble = call.future.exception()
        # dask's KilledWorker comes after it has tried the call on other workers too.
        if isinstance(trouble, BrokenExecutor) or type(trouble).__name__ == "KilledWorker":
            self._place.abandon(call)
            died = WorkerDied(
                f"A worker died during {str(call.argument)[:1000]}: it crashed, ran out of memory "
                "or was killed. Finished trials are kept, and a search can be run again to go on."
            )
            # A broken executor of the user's fails all its calls, the innocent ones too.
            is_to_blame = call.started < math.inf and not (
                self.executor and isinstance(trouble, BrokenExecutor)
            )
            if not is_to_blame:
                raise died from trouble
            return self.lost(call.argument, died, seconds)
        return self._place.result(call)


def _count(workers: Any) -> int:
    """How many calls can run at once. There is no standard way to ask an executor for that."""
    if hasattr(workers, "_client"):
        return sum(workers._client.nthreads().values()) or 1
    if isinstance(workers, Executor):
        return getattr(workers, "_max_workers", None) or cores.available()
    if isinstance(workers, int) and workers == -1:
        return cores.available()
    name = "workers, unless it is an executor or -1 for every core,"
    return checks.whole(name, workers, 1, MOST_WORKERS)
