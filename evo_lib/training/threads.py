"""Sharing a few long jobs evenly among the cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from typing import Any

from evo_lib import cores
from evo_lib.stopping import checkpoint


def side_by_side(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    """The function's result for each item, from all the available cores."""

    def job(item: Any) -> Iterator[Any]:
        yield function(item)

    return [result for (result,) in take_turns(map(job, items), cores.available())]


def take_turns(jobs: Iterable[Iterator[Any]], threads: int) -> list[list[Any]]:
    """Run the generators to their ends, and return what each yielded other than None.

    A job goes to the back of the queue whenever it yields, so five jobs keep two threads busy.
    """
    waiting: deque[tuple[Iterator[Any], list[Any]]] = deque((job, []) for job in jobs)
    results, threads = [found for _, found in waiting], min(threads, len(waiting))
    failed = False

    def work() -> None:
        nonlocal failed
        try:
            while not failed:
                try:
                    job, found = turn = waiting.popleft()
                except IndexError:
                    return
                checkpoint()
                with suppress(StopIteration):
                    if (result := next(job)) is not None:
                        found.append(result)
                    waiting.append(turn)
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
