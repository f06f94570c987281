"""The one way in which a function becomes a Prefect task."""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from prefect import Task, task
from prefect.cache_policies import NO_CACHE

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def step(
    name: str, function: Callable[Arguments, Result], **options: Any
) -> Task[Arguments, Result]:
    """All state is in the store, so Prefect neither caches nor keeps a result."""
    return task(name=name, cache_policy=NO_CACHE, persist_result=False, **options)(function)
