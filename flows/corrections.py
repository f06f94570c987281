"""What an operator does when something wrong has got in or out."""

from datetime import date

from prefect import flow

from flows.jobs import report_crash, running_job
from flows.publication import tell_readers
from flows.runs import name_run, show_bulletin, show_result, warn
from flows.steps import step
from tasks.archive.forgetting import forget
from tasks.base.store.kinds import WITHDRAWAL
from tasks.bulletin.published import read_bulletin
from tasks.bulletin.withdrawal import withdraw
from tasks.releases.index import read_releases, roll_back
from tasks.releases.summary import describe_rollback
from tasks.site import update_site


@flow(name="withdraw", on_crashed=[report_crash])
def withdraw_flow(start: date, reason: str, config: str | None = None) -> str:
    """Tell readers not to use a bulletin. It stays published, with the notice beside it.

    Args:
        start: The bulletin's start.
        reason: Why it should not be used. Readers see this.
        config: The settings file.
    """
    with running_job("withdraw", config) as service:
        settings, store = service.settings, service.store
        name_run(f"withdraw {start}")
        step("withdraw", withdraw)(store, start, reason)
        warn("site", step("draw the site", update_site)(settings, store, [start]))
        tell_readers(service)
        if bulletin := read_bulletin(store, start):
            show_bulletin(service, bulletin)
        return f"Withdrawn: {store.location(WITHDRAWAL.key(start=start))}"


@flow(name="forget", on_crashed=[report_crash])
def forget_flow(
    start: date, ensemble: str = "", undo: bool = False, config: str | None = None
) -> str:
    """Take a wrongly delivered run out of use. Bulletins that used it stay as they are.

    Args:
        start: The day that the run is dated.
        ensemble: Its model's name, if several have a run from that day.
        undo: Put the run back in use.
        config: The settings file.
    """
    with running_job("forget", config) as service:
        name_run(f"forget {start}{', undone' if undo else ''}")
        model = ensemble.strip() or None
        result = step("forget", forget)(service.settings, service.store, start, model, undo=undo)
        show_result(service, "forget", f"The run of {start}", result)
        return result


@flow(name="rollback", on_crashed=[report_crash])
def rollback_flow(release: str = "", config: str | None = None) -> str:
    """Undo the last training, or go back to a release. Published bulletins stay as they are.

    Args:
        release: The id of the release to make current. Without one, the last training is undone.
        config: The settings file.
    """
    with running_job("rollback", config) as service:
        # A retry after a lost reply would go back a second time.
        rollback = step("roll back", roll_back, retries=0)(service.store, release.strip() or None)
        releases = read_releases(service.store)
        name_run(f"rollback to {releases.current().id}")
        result = describe_rollback(rollback, releases)
        show_result(service, "release", "The releases after a rollback", result)
        return result
