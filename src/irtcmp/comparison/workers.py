"""Other processes to work in: this machine's, or those of a Dask cluster."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from typing import Any, NamedTuple

import cloudpickle

from irtcmp.errors import InputError

_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMEXPR")}
_CONNECT_SECONDS = 10


class Workers(NamedTuple):
    """`capacity` gives how many tasks can run at once just now."""

    executor: Executor
    capacity: Callable[[], int]


@contextmanager
def local_workers(count: int) -> Iterator[Workers]:
    """Fresh processes of one thread each. They end with the block, or with this process."""
    from loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(count, initializer=_serve, initargs=(os.getpid(),), env=_ONE_THREAD)
    try:
        yield Workers(pool, lambda: count)
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def dask_workers(address: str) -> Iterator[Workers]:
    """The workers of a running scheduler. They need irtcmp, but no file and no plugin file."""
    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise InputError("a scheduler needs Dask: pip install distributed") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        executor = _Sealed(client.get_executor(pure=False))
        yield Workers(executor, lambda: sum(client.nthreads().values()))


class _Sealed(Executor):
    """Sends each call and its result as bytes, which the scheduler passes on without opening.

    cloudpickle puts the classes of a plugin file into them by value.
    """

    def __init__(self, inner: Executor) -> None:
        self._inner = inner

    def submit(self, function: Callable[..., Any], /, *args: Any, **options: Any) -> Future[Any]:
        outer: Future[Any] = Future()
        inner = self._inner.submit(_open_and_call, cloudpickle.dumps((function, args, options)))

        def deliver(done: Future[bytes]) -> None:
            if outer.set_running_or_notify_cancel():
                try:
                    outer.set_result(cloudpickle.loads(done.result()))
                except Exception as error:
                    outer.set_exception(error)

        outer.add_done_callback(lambda _: inner.cancel())
        inner.add_done_callback(deliver)
        return outer


def _open_and_call(sealed: bytes) -> bytes:
    function, args, options = cloudpickle.loads(sealed)
    return cloudpickle.dumps(function(*args, **options))


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
