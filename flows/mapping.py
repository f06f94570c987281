"""Independent pieces of work as mapped tasks: on a Dask cluster if one is named, else here."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from flows.runs import current_run
from flows.steps import as_task, step
from postproc.errors import InputError, ServiceError
from tasks.base.progress import track
from tasks.base.settings import Settings

Item = TypeVar("Item")
Result = TypeVar("Result")
CLUSTER_SECONDS = 60


def map_step(
    name: str,
    function: Callable[[Settings, Item], Result],
    settings: Settings,
    items: Sequence[Item],
) -> list[Result]:
    """Call a module-level function on each item, and return the results in order.

    It may run on another machine, which has the store and nothing else of this one.
    """
    run_name = f"{name} {{number}} of {len(items)}"
    # Prefect and Dask search plain arguments for futures, and rebuild them. A partial is opaque.
    calls: list[dict[str, Any]] = [
        {"number": number, "call": partial(function, settings, item)}
        for number, item in enumerate(items, start=1)
    ]
    if not (calls and (address := settings.operation.dask_address)):
        run_here = step(name, _call, task_run_name=run_name)
        return [run_here(**call) for call in calls]
    if current_run() is None:
        raise InputError(
            "operation.dask_address is set, and its workers need a Prefect server to report to",
            "Set PREFECT_API_URL to an address that they can reach, or remove the setting.",
        )
    from prefect_dask import DaskTaskRunner

    with DaskTaskRunner(address=address, client_kwargs={"timeout": CLUSTER_SECONDS}) as runner:
        try:
            runner.client.wait_for_workers(1, CLUSTER_SECONDS)
        except OSError as error:
            raise ServiceError(
                f"No Dask worker answers at {address}: {error}",
                "Start the scheduler and its workers, or remove `operation.dask_address` to work "
                "on this machine.",
            ) from None
        except ValueError as error:
            raise InputError(
                f"operation.dask_address: {error}", "Write it as tcp://host:8786."
            ) from None
        task = as_task(name, _call, task_run_name=run_name)
        futures = [runner.submit(task, call) for call in calls]
        return [f.result() for f in track(futures, "Waiting for", lambda future: name)]


def _call(number: int, call: Callable[[], Result]) -> Result:
    return call()
