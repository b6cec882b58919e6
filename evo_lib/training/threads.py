"""Sharing a few long jobs evenly among the cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any

from evo_lib import cores
from evo_lib.stopping import checkpoint


def side_by_side(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    """The function's result for each item, from all the available cores."""

    def job(item: Any) -> Iterator[Any]:
        yield function(item)

    return take_turns([job(item) for item in items], cores.available())


def take_turns(jobs: Sequence[Iterator[Any]], threads: int) -> list[Any]:
    """Run each generator until it yields something other than None, and return those results.

    A job goes to the back of the queue whenever it yields None, so five jobs keep two threads busy.
    """
    waiting, threads = deque(enumerate(jobs)), min(threads, len(jobs))
    results: list[Any] = [None] * len(jobs)
    failed = False

    def work() -> None:
        nonlocal failed
        try:
            while not failed:
                try:
                    number, job = waiting.popleft()
                except IndexError:
                    return
                checkpoint()
                results[number] = next(job)
                if results[number] is None:
                    waiting.append((number, job))
        except BaseException:
            failed = True
            raise

    if threads <= 1:
        work()
        return results
    with ThreadPoolExecutor(threads - 1) as pool:
        helpers = [pool.submit(copy_context().run, work) for _ in range(threads - 1)]
        work()
        for helper in helpers:
            helper.result()
    return results
