"""Running scikit-learn's OpenMP learners from several threads of our own."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sklearn.utils.parallel import _get_threadpool_controller

_LOCK = threading.RLock()


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold OpenMP to the calling thread, and let one caller in at a time.

    Histogram boosting resets the process's warning filters while it bins, and the search for
    neighbours sets and restores the number of BLAS's threads, so two callers would race.
    """
    with _LOCK, _get_threadpool_controller().select(user_api="openmp").limit(limits=1):
        yield
