"""Runs tasks on any `concurrent.futures.Executor`, without oversubscribing threads."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager

from .errors import UnsupportedInput, require

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def cores() -> int:
    """Those that this process may use."""
    return os.process_cpu_count() or 1


def _start_worker(threads: int) -> None:
    import multiprocessing
    import threading

    from threadpoolctl import threadpool_limits

    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(threads)))  # for libraries that load later
    threadpool_limits(threads)

    def leave_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=leave_with_parent, daemon=True).start()


@contextmanager
def pool(workers: int, scheduler: str | None = None) -> Iterator[tuple[Executor | None, int]]:
    """A Dask cluster, local processes, or None for this process alone; and how many tasks to keep in flight."""
    if scheduler:
        address = {"scheduler_file": scheduler} if os.path.isfile(scheduler) else {"address": scheduler}
        try:
            client = require("distributed", "dask").Client(**address)
        except (OSError, ValueError) as error:
            raise UnsupportedInput("scheduler", f"cannot reach the Dask scheduler {scheduler}: {error}") from error
        with client:
            yield client.get_executor(pure=False), 2000
    elif workers > 1:
        import multiprocessing

        # A forked OpenMP runtime can hang, so workers start afresh.
        executor = ProcessPoolExecutor(
            workers, multiprocessing.get_context("spawn"), _start_worker, (max(cores() // workers, 1),)
        )
        try:
            yield executor, 2 * workers
        finally:
            executor.shutdown(wait=False, cancel_futures=True)
    else:
        yield None, 1


def run_tasks[Task, Answer](
    function: Callable[[Task], Answer],
    tasks: Iterable[Task],
    executor: Executor | None,
    window: int,
    ordered: bool = True,
) -> Iterator[Answer]:
    """Answers in the tasks' order, or as they finish. At most `window` tasks are held at a time."""
    if executor is None:
        yield from map(function, tasks)
        return
    running: deque[Future[Answer]] = deque()

    def take() -> Answer:
        future = running[0] if ordered else next(iter(wait(running, return_when=FIRST_COMPLETED).done))
        running.remove(future)
        return future.result()

    for task in tasks:
        running.append(executor.submit(function, task))
        if len(running) >= window:
            yield take()
    while running:
        yield take()
