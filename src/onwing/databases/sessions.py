"""Opening each database once for a piece of work, and starting that work again if one goes away."""

import importlib
import re
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from typing import Any, TypeVar

import tenacity

from onwing.databases.base import Database, Interrupted, Login
from onwing.errors import InputError
from onwing.progress import log
from onwing.settings.urls import without_password

Result = TypeVar("Result")

SECONDS_BETWEEN_ATTEMPTS = (1, 4, 15)

# A driver is imported only when its kind of database is read.
_KINDS = {"postgresql": "Postgres", "sqlite": "Sqlite", "duckdb": "Duck", "oracle": "Oracle"}


class Session:
    """Open connections, and what has been learned through them, which holds as long as their snapshots do."""

    def __init__(self) -> None:
        self._databases: dict[Login, Database] = {}
        self._known: dict[Hashable, Any] = {}

    def once(self, key: Hashable, find: Callable[[], Result]) -> Result:
        if key not in self._known:
            self._known[key] = find()
        return self._known[key]

    @contextmanager
    def using(self, login: Login, what: str) -> Iterator[Database]:
        """Give the database, and name it and ``what`` is being read in any error."""
        name = _KINDS[login.url.drivername]
        kind = getattr(importlib.import_module(f"onwing.databases.{name.lower()}"), name)
        is_new = login not in self._databases
        database = self._databases.setdefault(login, kind(login, ExitStack()))
        errors: tuple[type[Exception], ...] = (InputError, *database.errors)
        try:
            if is_new:
                database.open()
            yield database
        except errors as error:
            passing = isinstance(error, Interrupted) or database.may_pass(error)
            message = f"{what} cannot be read from {without_password(login.url)}: {_plainly(error)}"
            if is_new and re.search("password|credential", message, re.IGNORECASE):
                message += f" Set the password in the environment variable {login.variable}."
            raise (Interrupted if passing else InputError)(message) from None

    def close(self) -> None:
        for database in self._databases.values():
            # A connection that has dropped may complain of being closed.
            with suppress(*database.errors):
                database.closing.close()


_current: ContextVar[Session] = ContextVar("session")


@contextmanager
def session() -> Iterator[Session]:
    """Give the session of the work that :func:`persistently` is doing, or else one for this block alone."""
    if shared := _current.get(None):
        yield shared
        return
    own = Session()
    try:
        yield own
    finally:
        own.close()


def persistently(work: Callable[[], Result]) -> Result:
    """Do some work on one snapshot of each database, and do all of it again if a connection drops.

    Resuming instead would join rows of two moments, under checksums that describe only the first.
    """

    def attempt() -> Result:
        with session() as shared:
            token = _current.set(shared)
            try:
                return work()
            finally:
                _current.reset(token)

    def announce(state: tenacity.RetryCallState) -> None:
        error = state.outcome and state.outcome.exception()
        log.warning("%s Starting again in %g s.", error, state.upcoming_sleep)

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(Interrupted),
        wait=tenacity.wait_chain(*map(tenacity.wait_fixed, SECONDS_BETWEEN_ATTEMPTS)),
        stop=tenacity.stop_after_attempt(len(SECONDS_BETWEEN_ATTEMPTS) + 1),
        before_sleep=announce,
        reraise=True,
    )(attempt)


def _plainly(error: Exception) -> str:
    """Return a driver's message on one line, without its prefixes or its copy of the query."""
    message = re.split(r"\n(?:LINE \d+:|\s*Query was:|query:|Help:)", str(error))[0]
    message = re.sub(r"^[A-Z_]+: |\[(?:libpq|SQLite)\] |Failed to prepare query: |ERROR: ", "", message)
    message = " ".join(message.split()) or "the connection was lost"
    return message if message.endswith((".", "?", '"..." }')) else f"{message}."
