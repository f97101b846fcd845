"""A command's runs on the workers: several at once, with their progress shown here."""

import logging
import multiprocessing
import os
import signal
import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, wait
from typing import Any

import dagster as dg
from celery.platforms import set_pdeathsig
from dagster_postgres.utils import DagsterPostgresException
from sqlalchemy.exc import DBAPIError

from onwing.errors import ClusterError
from onwing.fleet import Fleet
from onwing.pipelines.jobs import SYSTEM_TAG
from onwing.progress import log
from onwing.resources.workers import Roll
from onwing.settings.cluster import Cluster

# By this a command finds its own runs. The UI hides a tag with this prefix.
_COMMAND_TAG = ".dagster/onwing_command"

# In a child process, what its parent wants run.
_chains: list[Callable[[], list[str]]] = []


def _adopt(chains: Sequence[Callable[[], list[str]]]) -> None:
    """The child ends with its parent, and leaves the terminal's Ctrl+C to it."""
    set_pdeathsig("SIGKILL")
    os.setpgrp()
    _chains.extend(chains)


def _run_chain(number: int) -> list[str]:
    return _chains[number]()


class OnWorkers:
    """Like :class:`onwing.pipelines.launch.InProcess`. It waits a while for a first worker."""

    def __init__(self, fleet: Fleet, cluster: Cluster, instance: dg.DagsterInstance) -> None:
        self._roll, self._instance = Roll(fleet.folder, cluster), instance
        self._tags = {_COMMAND_TAG: uuid.uuid4().hex}
        self._cursors: dict[str, str] = {}
        self._ended: set[str] = set()
        # While PostgreSQL is away, Dagster would print each of its retries.
        logging.getLogger().addHandler(logging.NullHandler())
        self._await_worker()

    def execute(self, job: str, system: str | None, tags: dict[str, str], **options: Any) -> Any:
        arguments = {"folder": str(self._roll.folder), "job": job}
        rebuilt = dg.build_reconstructable_job("onwing.pipelines.assembly", "job_for", None, arguments)
        tags = tags | self._tags | ({} if system is None else {SYSTEM_TAG: system})
        return dg.execute_job(rebuilt, self._instance, tags=tags, **options)

    def all_of(self, chains: Sequence[Callable[[], list[str]]]) -> list[str]:
        """Run the chains side by side. Ctrl+C, or SIGTERM, cancels their runs and kills their steps."""
        if not chains:
            return []
        at_once = min(len(chains), self._roll.cluster.systems_at_once)
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            # Two runs on threads would deadlock in Dagster's logging.
            with ProcessPoolExecutor(at_once, multiprocessing.get_context("fork"), _adopt, (chains,)) as pool:
                futures = [pool.submit(_run_chain, number) for number in range(len(chains))]
                try:
                    self._follow(futures, self._show_progress)
                except BaseException:
                    self._follow([future for future in futures if not future.cancel()], self._cancel)
                    raise
            return [problem for future in futures for problem in future.result()]
        except (DagsterPostgresException, DBAPIError):
            raise ClusterError(
                f"PostgreSQL at {self._roll.cluster.postgres} stopped answering, so the run has ended."
            ) from None
        finally:
            signal.signal(signal.SIGTERM, before)

    def _await_worker(self) -> None:
        deadline = time.monotonic() + self._roll.cluster.patience_seconds
        if not self._roll.fit():
            log.info("Waiting up to %s for a worker.", self._roll.cluster.patience)
        while not self._roll.fit():
            if time.monotonic() > deadline:
                raise ClusterError(self._roll.why_none())
            time.sleep(0.25)
        for remark in self._roll.unfit():
            log.warning("%s", remark)

    def _follow(self, futures: list[Future], act: Callable[[dg.DagsterRun], None]) -> None:
        is_going = True
        while is_going:
            is_going = bool(wait(futures, timeout=1).not_done)
            for run in reversed(self._instance.get_runs(dg.RunsFilter(tags=self._tags))):
                if run.run_id not in self._ended:
                    act(run)
                if run.is_finished:
                    self._ended.add(run.run_id)

    def _show_progress(self, run: dg.DagsterRun) -> None:
        found = self._instance.get_records_for_run(run.run_id, self._cursors.get(run.run_id))
        self._cursors[run.run_id] = found.cursor
        system, entries = run.tags.get(SYSTEM_TAG), (record.event_log_entry for record in found.records)
        # The errors are Dagster's own, about the steps that it leaves out after a failure.
        for line in (e.user_message for e in entries if not e.is_dagster_event and e.level != logging.ERROR):
            # An indented line goes on from its stage's, which another system's may have followed.
            log.info("%s", f"  {system}: {line.lstrip()}" if system and line.startswith(" ") else line)

    def _cancel(self, run: dg.DagsterRun) -> None:
        if run.status == dg.DagsterRunStatus.STARTED:
            self._instance.report_run_canceling(run, "The command that started this run was interrupted.")
