"""Independent pieces of work as mapped tasks."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from flows.steps import step
from tasks.settings import Settings

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_step(
    name: str,
    function: Callable[[Settings, Item], Result],
    settings: Settings,
    items: Sequence[Item],
) -> list[Result]:
    """Call a module-level function on each item, and return the results in order.

    It may run on another machine, which has the store and nothing else of this one.
    """
    return [step(name, function)(settings, item) for item in items]
