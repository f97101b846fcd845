"""Database URLs. No message quotes one that may hold a password."""

from contextlib import suppress

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

FILE_KINDS = ("sqlite", "duckdb")
_KINDS = ("postgresql", "oracle", *FILE_KINDS)
_EXAMPLES = "postgresql://user@host/database, oracle://user@host/service, sqlite:///fleet.db or duckdb:///fleet.duckdb"


def parse_url(text: str) -> URL:
    """Return a URL whose ``drivername`` is the kind of database, with any password in ``password``."""
    url = None
    # The parser's own errors quote the text, so they must not become the context of ours.
    with suppress(ArgumentError, ValueError):
        url = make_url(text.strip())
    kind = url and url.get_backend_name().lower()
    kind = "postgresql" if kind == "postgres" else kind
    if url is None or kind not in _KINDS:
        raise ValueError(f"it is not a URL such as {_EXAMPLES}")
    url = url.set(drivername=kind)
    if kind in FILE_KINDS:
        if url.host or url.username or url.query or not url.database:
            raise ValueError(f"write {kind}:///relative/path or {kind}:////absolute/path, with no options")
        return url
    # The rest of a password that holds an @ would pass for the host or the database.
    if text.count("@") > (url.username is not None):
        raise ValueError("it should have user:password before its one @; write any other @ as %40")
    for key, values in url.normalized_query.items():
        if key.lower() == "password":
            url = url.difference_update_query([key]).set(password=values[-1])
        elif any(word in key.lower() for word in ("password", "secret", "pwd")):
            raise ValueError("one of its options is a secret, which fleet.toml must not hold")
    return url


def without_password(url: URL) -> str:
    return URL.create(
        url.drivername, url.username, None, url.host, url.port, url.database, url.query
    ).render_as_string()
