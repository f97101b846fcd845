"""Dagster's Celery executor, made to notice what it would otherwise wait for without end."""

import time
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import dagster as dg
from celery import Celery, states
from celery.exceptions import DuplicateTaskNameWarning, TaskRevokedError, WorkerLostError
from dagster._core.events import DagsterEvent
from dagster._core.execution.context.system import PlanOrchestrationContext
from dagster._core.execution.plan.objects import StepFailureData, StepRetryData, UserFailureData
from dagster._core.execution.plan.state import KnownExecutionState
from dagster._core.execution.plan.step import ExecutionStep
from dagster._core.execution.retries import RetryMode
from dagster._utils.error import SerializableErrorInfo
from dagster_celery.core_execution_loop import core_celery_execution_loop
from dagster_celery.executor import CeleryExecutor, _submit_task

from onwing.errors import ClusterError
from onwing.pipelines.cluster.broker import celery_arguments, run_mark
from onwing.pipelines.jobs import SYSTEM_TAG
from onwing.resources.servers import using_redis
from onwing.resources.workers import Roll

ATTEMPTS = 3


class WatchfulExecutor(CeleryExecutor):
    def __init__(self, roll: Roll) -> None:
        super().__init__(RetryMode.ENABLED, **celery_arguments(roll))
        self._roll = roll

    def execute(self, plan_context: PlanOrchestrationContext, execution_plan: Any) -> Iterator[DagsterEvent]:
        steps: list[_Step] = []

        def submit(app: Celery, *arguments: Any) -> _Step:
            steps.append(_Step(self._roll, app, *arguments))
            return steps[-1]

        mark = run_mark(self._roll.folder, plan_context.run_id)
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.touch()
        try:
            yield from core_celery_execution_loop(plan_context, execution_plan, submit)
        finally:
            mark.unlink(missing_ok=True)
            for step in steps:
                step.revoke()


class _Step:
    """One attempt at a step. To Dagster's loop it is Celery's result, but one that always comes."""

    def __init__(
        self,
        roll: Roll,
        app: Celery,
        context: PlanOrchestrationContext,
        step: ExecutionStep,
        queue: str,
        priority: int,
        known: KnownExecutionState,
    ) -> None:
        self._roll, self._app, self._queue, self._context = roll, app, queue, context.for_step(step)
        self._request = context, step, queue, priority, known
        self._attempt = known.get_retry_state().get_attempt_count(step.key) + 1
        system = context.dagster_run.tags.get(SYSTEM_TAG)
        self._name = f"Step {step.key}" + (f" for system {system!r}" if system else "")
        self._task_id: str | None = None
        self._events: list[str] | None = None
        self._is_revoked = False
        self._last_well = time.monotonic()
        self._look()

    def ready(self) -> bool:
        if self._events is None and not self._is_revoked:
            run = self._context.instance.get_run_by_id(self._context.run_id)
            if run is None or run.status != dg.DagsterRunStatus.STARTED:
                raise dg.DagsterExecutionInterruptedError
            self._look()
        return self._events is not None or self._is_revoked

    def get(self) -> list[str]:
        if self._events is None:
            raise TaskRevokedError
        return self._events

    def revoke(self) -> None:
        """Stop the step at once, if it is still going on. The store is safe under a kill."""
        if self._task_id and self._events is None and not self._is_revoked:
            with suppress(ClusterError), using_redis(self._roll.cluster):
                self._app.control.revoke(self._task_id, terminate=True, signal="SIGKILL")
        self._is_revoked = True

    def _look(self) -> None:
        is_overdue = time.monotonic() - self._last_well > self._roll.cluster.patience_seconds
        try:
            with using_redis(self._roll.cluster):
                self._task_id = self._task_id or self._submit()
                task = self._app.backend.get_task_meta(self._task_id)
                has_started = task["status"] == states.STARTED
                if task["status"] in states.READY_STATES:
                    self._app.backend.forget(self._task_id)
                    self._collect(task["result"])
                elif self._is_in_hand(has_started):
                    self._last_well = time.monotonic()
                elif is_overdue and (has_started or self._roll.fit()):
                    self._lose("its worker has gone silent" if has_started else "no worker has taken it")
                elif is_overdue:
                    self._fail(self._roll.why_none())
        except ClusterError as error:
            if is_overdue:
                self._fail(str(error))

    def _submit(self) -> str:
        # Dagster declares its one task anew for each step.
        with warnings.catch_warnings(action="ignore", category=DuplicateTaskNameWarning):
            return _submit_task(self._app, *self._request).id

    def _is_in_hand(self, has_started: bool) -> bool:
        """Say whether a worker has the step, or it may be waiting in the queue for one that is busy."""
        workers = self._roll.fit()
        if any(self._task_id in worker.tasks for worker in workers):
            return True
        if has_started or not any(worker.tasks for worker in workers):
            return False
        with self._app.pool.acquire(block=True) as connection:
            return connection.default_channel.queue_declare(self._queue).message_count > 0

    def _collect(self, result: list[str] | BaseException) -> None:
        if isinstance(result, list):
            self._events = result
        elif isinstance(result, WorkerLostError | TaskRevokedError):
            self._lose("its process was killed, perhaps for want of memory")
        elif isinstance(result, ClusterError):
            self._fail(str(result))
        else:
            self._fail(f"{self._name} stopped in its worker on {type(result).__name__}: {result}")

    def _lose(self, reason: str) -> None:
        if self._attempt == ATTEMPTS:
            self._fail(f"{self._name} was lost {ATTEMPTS} times. The last time, {reason}.")
            return
        self.revoke()
        message = f"{self._name} is tried again: {reason}."
        self._context.log.warning(message)
        retry = StepRetryData(SerializableErrorInfo(message, [], ClusterError.__name__))
        self._events = [dg.serialize_value(DagsterEvent.step_retry_event(self._context, retry))]

    def _fail(self, message: str) -> None:
        self.revoke()
        error = SerializableErrorInfo(message, [], ClusterError.__name__)
        failure = StepFailureData(error, UserFailureData("cluster", message))
        self._events = [dg.serialize_value(DagsterEvent.step_failure_event(self._context, failure))]
