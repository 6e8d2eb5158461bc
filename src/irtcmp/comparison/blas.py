"""Keep BLAS to one thread while any job runs."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module

from threadpoolctl import ThreadpoolController


@cache
def _thread_pools() -> ThreadpoolController:
    import_module("scipy.linalg")  # It has a BLAS of its own, which is found only once loaded.
    return ThreadpoolController()


class _BlasLimit:
    """BLAS's own threads would escape `jobs`, and their number changes a sum's last digits.

    The limit holds for the whole process, so it is lifted only when the last thread leaves.
    """

    def __init__(self) -> None:
        self._lock, self._users, self._undo = threading.Lock(), 0, ExitStack()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._undo.enter_context(_thread_pools().limit(limits=1))
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._undo.close()


ONE_BLAS_THREAD = _BlasLimit()
