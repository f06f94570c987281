"""Take a wrongly delivered run out of use, or back. Nothing is deleted."""

from datetime import date

from postproc.errors import InputError
from tasks.archive.catalogue import KEY, Catalogue, Delivery
from tasks.archive.models import archived_ensembles
from tasks.base.settings import Settings
from tasks.base.store.formats import edit_record
from tasks.base.store.objects import Objects


def forget(
    settings: Settings,
    store: Objects,
    start: date,
    ensemble: str | None = None,
    *,
    undo: bool = False,
) -> str:
    """Mark one model's run as not to be used. A different run that comes for the start is used.

    Args:
        start: The day that the run is dated.
        ensemble: The model's name. It is needed only if several have a run from that day.
        undo: Put the run back in use.

    Returns:
        What was done, for the operator.
    """
    deliveries = _deliveries_of_run(settings, store, start, ensemble, undo=undo)
    chosen = {(delivery.name, delivery.sha256) for delivery in deliveries}

    def edit(catalogue: Catalogue) -> None:
        for delivery in (d for d in catalogue.deliveries if (d.name, d.sha256) in chosen):
            others = [day for day in delivery.forgotten if day != start]
            delivery.forgotten = others if undo else [*others, start]

    edit_record(store, KEY, Catalogue, edit)
    files = ", ".join(dict.fromkeys(delivery.name for delivery in deliveries))
    run = f"The {deliveries[0].model} run of {start} ({files})"
    if undo:
        return f"{run} is in use again."
    lines = [
        f"{run} is out of use. `--undo` brings it back.",
        "Bulletins that used it stay as they are: withdraw any that is wrong.",
    ]
    if any(delivery.kind == "reforecast" for delivery in deliveries):
        lines.append("It is a reforecast, so run `regimecast train` to learn without it.")
    return "\n".join(lines)


def _deliveries_of_run(
    settings: Settings, store: Objects, start: date, ensemble: str | None, *, undo: bool
) -> list[Delivery]:
    names = {table.id: table.name for table in settings.ensembles}
    if ensemble is not None and ensemble not in names.values():
        listed = ", ".join(names.values()) or "none"
        raise InputError(f"The settings have no ensemble {ensemble!r}", f"They have: {listed}.")
    deliveries = [
        delivery
        for delivery in archived_ensembles(settings, store)
        if start in delivery.starts and ensemble in (None, names[delivery.model])
    ]
    if not deliveries:
        whose = f" of {ensemble}" if ensemble else ""
        raise InputError(f"The archive has no run{whose} from {start}", "Check the day.")
    if undo:
        deliveries = [d for d in deliveries if start in d.forgotten] or deliveries
    else:
        # A file's earlier version may have been right, and must serve if it is delivered again.
        deliveries = list({delivery.slot: delivery for delivery in deliveries}.values())
    if len(models := sorted({names[delivery.model] for delivery in deliveries})) > 1:
        raise InputError(
            f"Several ensembles have a run from {start}: {', '.join(models)}",
            "Name one with --ensemble.",
        )
    return deliveries
