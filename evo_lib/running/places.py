"""The places where a call can run: on a thread, in a process of our own, or on an executor."""

import atexit
import math
import os
import time
import uuid
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cloudpickle

from evo_lib import cores
from evo_lib.running import remote, shipping
from evo_lib.stopping import stop_when

THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
IDLE_SECONDS = 60  # after which a process of our own ends
AGAIN = object()  # in place of a result: the call did not run, and must be started again
_idle: list[tuple[dict[str, str], Any]] = []  # processes to use again, with their environments
atexit.register(_idle.clear)  # later, loky could no longer clean up after them


@dataclass
class Call:
    argument: Any
    future: Future[Any] = field(default_factory=Future)
    started: float = math.inf  # a worker's own start is not counted against a timeout
    abandoned: bool = False
    process: Any = None

    def start_clock(self) -> None:
        self.started = time.monotonic()


class Threads:
    """Calls on threads. An abandoned one ends at its next `stopping.checkpoint`, if it has any."""

    def __init__(self, function: Callable[[Any], Any], share: int, executor: Executor) -> None:
        self.function, self.share, self.executor = function, share, executor

    def start(self, call: Call) -> None:
        call.future = self.executor.submit(copy_context().run, self._run, call)

    def _run(self, call: Call) -> Any:
        call.start_clock()
        with stop_when(lambda: call.abandoned):
            return cores.call_with(self.share, self.function, call.argument)

    def result(self, call: Call) -> Any:
        return call.future.result()

    def abandon(self, call: Call) -> None:
        call.abandoned = True


class Elsewhere:
    """Calls on the user's executor of processes, or on a cluster. They cannot be ended early."""

    def __init__(self, function: Callable[[Any], Any], share: int, executor: Any = None) -> None:
        self.function, self.share, self.executor = function, share, executor
        self.key = uuid.uuid4().hex
        self._lacking = 0  # how many calls found their worker without the function

    @cached_property
    def parcel(self) -> shipping.Parcel:
        return shipping.pack(self.function)

    def start(self, call: Call) -> None:
        # An executor cannot address a worker. So the function and its data ride along only after
        # a worker has answered that it lacks them.
        parcel = self.parcel if self._lacking else None
        self._lacking = max(self._lacking - 1, 0)
        call.start_clock()
        self._submit(call, self.executor, parcel)

    def _submit(self, call: Call, executor: Executor, parcel: shipping.Parcel | None) -> None:
        argument, ticket = cloudpickle.dumps(call.argument), uuid.uuid4().hex
        call.future = executor.submit(remote.call, self.key, parcel, self.share, argument, ticket)

    def result(self, call: Call) -> Any:
        answer = call.future.result()
        if answer is None:
            self._lacking += 1
            return AGAIN
        return remote.reply(answer)

    def abandon(self, call: Call) -> None:
        call.abandoned = True


class Processes(Elsewhere):
    """Calls in processes of our own. Each is an executor by itself, so it can die or be killed
    without harm to the others, and we know which call it was running.
    """

    def __init__(self, function: Callable[[Any], Any], share: int) -> None:
        super().__init__(function, share)
        self.environment = {**os.environ, **dict.fromkeys(THREAD_LIMITS, str(share))}
        # loky would take torch and the data for a leak, and keep restarting the worker.
        self.environment["LOKY_MAX_MEMORY_LEAK_SIZE"] = "1e18"
        self._ready: list[Any] = []  # processes that have the function, and nothing to do

    def start(self, call: Call) -> None:
        parcel = self.parcel
        try:
            if self._ready:
                call.process = self._ready.pop()
                self._submit(call, call.process, None)
                call.start_clock()
            else:
                call.process = self._idle_or_new()
                call.future = call.process.submit(remote.receive, self.key, parcel)
        except BrokenExecutor:  # that process died while it had nothing to do
            self.start(call)

    def result(self, call: Call) -> Any:
        if error := call.future.exception():
            self.abandon(call)
            raise error
        answer = call.future.result()
        if answer is None and call.started < math.inf:  # it was idle for so long that it ended
            _idle.append((self.environment, call.process))
            return AGAIN
        self._ready.append(call.process)
        return AGAIN if answer is None else remote.reply(answer)

    def abandon(self, call: Call) -> None:
        call.process.shutdown(kill_workers=True)

    def release(self) -> None:
        """Keep the processes for the next run, which spares it importing the libraries again."""
        _idle.extend((self.environment, process) for process in self._ready)

    def _idle_or_new(self) -> Any:
        from loky import ProcessPoolExecutor

        while _idle:
            environment, process = _idle.pop()
            if environment == self.environment and not process.submit(int).exception():
                return process
            process.shutdown(wait=False)
        watch = {"initializer": remote.end_with, "initargs": (os.getpid(),)}
        return ProcessPoolExecutor(1, timeout=IDLE_SECONDS, env=self.environment, **watch)
