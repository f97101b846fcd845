"""Dagster's history in PostgreSQL."""

import os
from pathlib import Path

import dagster as dg
import yaml

from onwing.errors import ClusterError, StoreError
from onwing.pipelines.jobs import SYSTEM_TAG
from onwing.resources.servers import ask_postgres, postgres_url
from onwing.settings import SETTINGS_FILE
from onwing.settings.cluster import Cluster
from onwing.store.files import write_text

# Runs with --as-of have a schema of their own, so that the UI never shows their results as current.
_AS_OF_SCHEMA = "onwing_as_of"
_URL, _AS_OF_URL = "ONWING_HISTORY_URL", "ONWING_AS_OF_HISTORY_URL"
_OWNER = "onwing/fleet"


def export_urls(cluster: Cluster) -> None:
    """Dagster shows its settings, and sends them to workers. So they only name these variables."""
    os.environ.update({_URL: postgres_url(cluster), _AS_OF_URL: postgres_url(cluster, _AS_OF_SCHEMA)})


def cluster_home(home: Path, cluster: Cluster, as_of: bool = False) -> Path:
    """Return a folder with the settings of ``home``, but for the storage and the queue."""
    ask_postgres(cluster, f"CREATE SCHEMA IF NOT EXISTS {_AS_OF_SCHEMA}" if as_of else "SELECT 1")
    export_urls(cluster)
    try:
        settings = dict(yaml.safe_load((home / "dagster.yaml").read_bytes()) or {})
    except (yaml.YAMLError, TypeError, ValueError):
        raise StoreError(f"{home / 'dagster.yaml'} is damaged. Delete it to get this release's.") from None
    settings["storage"] = {"postgres": {"postgres_url": {"env": _AS_OF_URL if as_of else _URL}}}
    # A run only hands out steps. The other places keep a scoring run from waiting.
    systems = {"key": SYSTEM_TAG, "limit": cluster.systems_at_once}
    runs = {"max_concurrent_runs": cluster.systems_at_once + 2, "tag_concurrency_limits": [systems]}
    settings["concurrency"] = {"runs": runs}
    (home / "cluster").mkdir(exist_ok=True)
    header = "# Written afresh from ../dagster.yaml and fleet.toml. Edit those.\n"
    write_text(home / "cluster" / "dagster.yaml", header + yaml.safe_dump(settings))
    return home / "cluster"


def claim(instance: dg.DagsterInstance, folder: Path, cluster: Cluster) -> None:
    """Two fleets in one history would launch and fail each other's runs. A fleet that moved keeps its own."""
    owner = instance.run_storage.get_cursor_values({_OWNER}).get(_OWNER)
    if owner == str(folder.resolve()):
        return
    if owner and Path(owner, SETTINGS_FILE).exists():
        raise ClusterError(
            f"{cluster.postgres} keeps the history of the fleet in {owner}. Give each fleet its own database."
        )
    instance.run_storage.set_cursor_values({_OWNER: str(folder.resolve())})
