"""Reaching a cluster's Redis and PostgreSQL. Their passwords stay in the environment."""

import importlib.util
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING
from urllib.parse import quote, urlsplit

from onwing.errors import ClusterError
from onwing.settings.cluster import HISTORY_PASSWORD, REDIS_PASSWORD, Cluster

if TYPE_CHECKING:
    from redis import Redis

# How long one request to either server may take.
TIMEOUT_SECONDS = 5


def require_extra() -> None:
    if not all(map(importlib.util.find_spec, ("dagster_celery", "dagster_postgres", "redis"))):
        raise ClusterError(
            "fleet.toml has [cluster], which needs the extra `cluster`. "
            "In onwing's checkout: pip install '.[cluster]'"
        )


def redis_url(cluster: Cluster) -> str:
    """Return the broker's URL with its password. TLS always verifies the server."""
    url = urlsplit(cluster.redis)
    if password := os.environ.get(REDIS_PASSWORD):
        host = url.netloc.rpartition("@")[2]
        url = url._replace(netloc=f"{url.username or ''}:{quote(password, safe='')}@{host}")
    if url.scheme == "rediss":
        url = url._replace(query=f"ssl_cert_reqs=required&{url.query}".rstrip("&"))
    return url.geturl()


def connect_redis(cluster: Cluster) -> "Redis":
    from redis import Redis

    return Redis.from_url(
        redis_url(cluster), socket_timeout=TIMEOUT_SECONDS, socket_connect_timeout=TIMEOUT_SECONDS
    )


@contextmanager
def using_redis(cluster: Cluster) -> Iterator[None]:
    from kombu.exceptions import OperationalError
    from redis import AuthenticationError, RedisError

    try:
        yield
    except AuthenticationError:
        raise ClusterError(
            f"Redis at {cluster.redis} refuses the login. Set its password in {REDIS_PASSWORD}."
        ) from None
    except (RedisError, OperationalError) as error:
        raise ClusterError(f"Redis at {cluster.redis} cannot be reached: {error}") from None


def postgres_url(cluster: Cluster, schema: str = "") -> str:
    """Return the history's URL with its password, as Dagster takes it."""
    from onwing.settings.urls import parse_url

    url = parse_url(cluster.postgres)
    query = {"connect_timeout": str(TIMEOUT_SECONDS), **url.query}
    if schema:
        query["options"] = f"{query.get('options', '')} -csearch_path={schema}".strip()
    url = url.set("postgresql+psycopg2", password=os.environ.get(HISTORY_PASSWORD) or None, query=query)
    return url.render_as_string(hide_password=False)


def ask_postgres(cluster: Cluster, statement: str = "SELECT 1") -> None:
    """Run a statement, or say plainly why it cannot be."""
    import sqlalchemy

    try:
        with sqlalchemy.create_engine(
            postgres_url(cluster), poolclass=sqlalchemy.NullPool
        ).begin() as database:
            database.exec_driver_sql(statement)
    except sqlalchemy.exc.DBAPIError as error:
        reason = str(error.orig).strip().splitlines()[0]
        hint = f"\nSet its password in {HISTORY_PASSWORD}." if "password" in reason else ""
        raise ClusterError(f"PostgreSQL at {cluster.postgres} cannot be used: {reason}{hint}") from None
