"""Rebuild what is lost or damaged in the archive, from the deliveries and the user's files."""

import logging
from collections.abc import Iterable
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from postproc.errors import InputError
from tasks.archive.analyses import ExaminedAnalysis, empty_year
from tasks.archive.catalogue import KEY, Catalogue, Delivery, read_catalogue
from tasks.archive.deliveries import delivery_file, local_copy, lost_deliveries
from tasks.archive.drivers import ExaminedDriver
from tasks.archive.local_paths import as_one_file
from tasks.base.store.folder import Folder
from tasks.base.store.formats import edit_record, encode_arrays, fault_of
from tasks.base.store.kinds import ANALYSIS_YEAR, DRIVER, RELEASES
from tasks.base.store.objects import Objects

log = logging.getLogger(__name__)


def merged_keys(catalogue: Catalogue) -> dict[str, list[Delivery]]:
    """The keys of the analysis years and driver series, each with the deliveries merged into it."""
    keys: dict[str, list[Delivery]] = {}
    for delivery in catalogue.deliveries:
        if delivery.driver:
            keys.setdefault(DRIVER.key(driver=delivery.driver), []).append(delivery)
        elif delivery.kind == "analysis":
            for year in range(delivery.starts[0].year, delivery.starts[-1].year + 1):
                for variable in delivery.fields:
                    key = ANALYSIS_YEAR.key(variable=variable, year=year)
                    keys.setdefault(key, []).append(delivery)
    return keys


def repair_archive(store: Objects) -> list[str]:
    """Restore lost deliveries from local files, and merge lost years and drivers again.

    What a provider can deliver again is left for its source, which sees that it is lacking.

    Returns:
        A message for each object that could not be rebuilt whole, with its remedy.
    """
    catalogue = read_catalogue(store)
    if not catalogue.deliveries and store.keys(RELEASES.folder()):
        log.warning("%s", store.missing(KEY))
    for delivery in lost_deliveries(store, catalogue):
        if path := local_copy(delivery):
            log.warning("Restoring %s from %s", delivery.key, path)
            with as_one_file(path) as file:
                store.upload(delivery.key, file)
    lost = {key: parts for key, parts in merged_keys(catalogue).items() if fault_of(store, key)}
    if not lost:
        return []
    needed = {id(delivery) for parts in lost.values() for delivery in parts}
    with TemporaryDirectory(prefix="regimecast-") as folder:
        rebuilt = Folder(Path(folder) / "store")
        rebuilt.write(KEY, catalogue.encode())
        deliveries = [delivery for delivery in catalogue.deliveries if id(delivery) in needed]
        merged = _merge_again(store, deliveries, rebuilt, Path(folder))
        faults = [_restore(store, key, parts, rebuilt, merged) for key, parts in lost.items()]
    return [fault for fault in faults if fault]


def _merge_again(
    store: Objects, deliveries: list[Delivery], target: Objects, scratch: Path
) -> list[Delivery]:
    """Admit these deliveries to another store. Returns those that could be read."""
    newest, merged = {delivery.slot: delivery for delivery in deliveries}, []
    previous: dict[str, Delivery] = {}
    for original in deliveries:
        delivery = original.model_copy()
        try:
            if delivery.is_kept:
                with delivery_file(store, delivery) as path:
                    if delivery.driver:
                        ExaminedDriver(path, delivery, previous.get(delivery.driver)).admit(target)
                        previous[delivery.driver] = delivery
                    else:
                        ExaminedAnalysis(path, delivery, scratch).admit(target)
            elif delivery.source == "files" and newest[delivery.slot] is original:
                ExaminedAnalysis(Path(delivery.name), delivery, scratch).admit(target)
            else:
                continue
        except InputError as fault:
            log.info("Rebuilding without %s: %s", delivery.name, fault)
        else:
            merged.append(delivery)
    return merged


def _restore(
    store: Objects, key: str, parts: list[Delivery], rebuilt: Objects, merged: list[Delivery]
) -> str | None:
    """Put one rebuilt object in its place. Returns a message if some of its days are lost."""
    content, lacking = rebuilt.read(key), []
    if parts[0].driver:
        readable = {delivery.sha256 for delivery in merged}
        _strike_out(store, [delivery for delivery in parts if delivery.sha256 not in readable])
        if content is None:
            return fault_of(store, key)
    else:
        files = [delivery for delivery in parts if delivery.source == "files"]
        lacking = [d for d in files if not _is_covered(d, int(Path(key).stem), merged)]
        if content is None and lacking:
            return f"{fault_of(store, key)} Its days came from {lacking[-1].name}."
        _strike_out(store, [delivery for delivery in parts if delivery.source == "simulated"])
        content = content or encode_arrays(empty_year(Path(key).parent.name))
    store.write(key, content)
    message = f"{key} was lost or damaged, and is rebuilt"
    if lacking:
        message += (
            f" without the days that {lacking[-1].name} no longer holds. Restore that file, or "
            "restore the object from a backup"
        )
    log.warning("%s.", message)
    return f"{message}." if lacking else None


def _is_covered(delivery: Delivery, year: int, merged: list[Delivery]) -> bool:
    """Whether both ends of a delivery's span within a year lie in one that was read again."""
    ends = max(delivery.starts[0], date(year, 1, 1)), min(delivery.starts[-1], date(year, 12, 31))
    spans = [other.starts for other in merged if other.kind == "analysis"]
    return all(any(span[0] <= day <= span[-1] for span in spans) for day in ends)


def _strike_out(store: Objects, deliveries: Iterable[Delivery]) -> None:
    """Take deliveries off the catalogue, so that their source delivers them again."""
    gone = {(delivery.name, delivery.sha256) for delivery in deliveries}

    def edit(catalogue: Catalogue) -> None:
        catalogue.deliveries = [d for d in catalogue.deliveries if (d.name, d.sha256) not in gone]

    if gone:
        edit_record(store, KEY, Catalogue, edit)
