"""The one way in which a function becomes a Prefect task."""

import logging
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from prefect import Task, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State, TaskRun
from prefect.context import FlowRunContext
from prefect.utilities.annotations import opaque
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_chain, wait_fixed

from tasks.base import clock
from tasks.base.redaction import secrets_hidden
from tasks.base.store.objects import StoreUnavailable

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
RETRY_SECONDS = [5.0, 30.0]

log = logging.getLogger(__name__)


def step(
    name: str, function: Callable[Arguments, Result], **options: Any
) -> Callable[Arguments, Result]:
    """A function that runs as a task within a flow run, and as a plain call with no server.

    Either way it is tried again after a store outage.
    """
    task = as_task(name, function, **options)
    retrying = Retrying(
        retry=retry_if_exception_type(StoreUnavailable),
        stop=stop_after_attempt(1 + task.retries),
        wait=wait_chain(*map(wait_fixed, RETRY_SECONDS)),
        sleep=lambda seconds: clock.sleep(seconds),
        before_sleep=lambda attempt: log.warning("The store is away, so trying again to %s", name),
        reraise=True,
    )

    def run(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        if FlowRunContext.get():
            # Prefect would search all of a bulletin's numbers for futures, which takes seconds.
            unsearched: Any = map(opaque, arguments)
            return task(*unsearched, **keywords)
        return retrying(task.fn, *arguments, **keywords)

    return run


def as_task(
    name: str, function: Callable[Arguments, Result], **options: Any
) -> Task[Arguments, Result]:
    """All state is in the store, so Prefect neither caches nor keeps a result."""
    defaults: dict[str, Any] = {
        "task_run_name": name.replace("{", "{{").replace("}", "}}"),
        "retries": len(RETRY_SECONDS),
        "retry_delay_seconds": RETRY_SECONDS,
        "retry_condition_fn": _store_was_unavailable,
    }

    @wraps(function)
    def run(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        with secrets_hidden():
            return function(*arguments, **keywords)

    return task(name=name, cache_policy=NO_CACHE, persist_result=False, **defaults | options)(run)


def _store_was_unavailable(task: Task, run: TaskRun, state: State) -> bool:
    """Bad input and bugs fail again, and providers are asked again by those who wait for them."""
    if passing := isinstance(state.data, StoreUnavailable):
        log.warning("%s", state.data)
    return passing
