import dagster as dg
from sqlalchemy import text

from onwing.pipelines import run_logs

RUN = "0a1b2c3d-0000-4000-8000-0123456789ab"


def level(connecting):
    with connecting as connection:
        return connection.execute(text("PRAGMA synchronous")).scalar()


def test_only_a_runs_own_log_waits_for_the_end(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(run_logs, "sync_file", synced.append)
    with dg.DagsterInstance.local_temp(str(tmp_path), {"telemetry": {"enabled": False}}) as instance:
        logs = instance.event_log_storage
        with run_logs.synced_at_end():
            assert level(logs.run_connection(RUN)) == 0
            assert level(logs.index_connection()) and level(instance.run_storage.connect())
            assert not synced
        assert [path.name for path in synced] == [f"{RUN}.db"]
        assert level(logs.run_connection(RUN))
