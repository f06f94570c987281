"""Find every lost or damaged object in the store. Nothing is written."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date
from functools import partial

from postproc.errors import InputError
from tasks.archive import catalogue
from tasks.archive.deliveries import lost_deliveries
from tasks.archive.local_paths import file_digest
from tasks.archive.repair import merged_keys
from tasks.base.store import kinds
from tasks.base.store.formats import JUDGED_TYPES, fault_of
from tasks.base.store.kinds import is_disposable, kind_of
from tasks.base.store.objects import Damaged, Objects
from tasks.bulletin.published import members_key, read_index, read_series_paths, read_trajectories
from tasks.bulletin.schema import Bulletin, Listing
from tasks.releases.index import read_releases
from tasks.releases.stored import release_keys
from tasks.site import damaged_files
from tasks.sources.source import Undecided

# A full archive is too large to read in a check. Each delivery is also hashed before it is used.
HASHED_BYTES = 500 * 10**6
READERS = 8
MOST_NAMED = 10


def check_objects(store: Objects) -> str:
    """`doctor`'s check of the stored objects.

    Raises:
        InputError: With each lost or damaged object and its remedy.
        Undecided: If all of those are made again by themselves.
    """
    faults = find_damage(store)
    messages = sorted(faults.items(), key=lambda fault: is_disposable(fault[0]))
    lines = [f"{len(faults)} lost or damaged.", *(text for _, text in messages[:MOST_NAMED])]
    if len(faults) > MOST_NAMED:
        lines.append(f"The other {len(faults) - MOST_NAMED} are shown once these are mended.")
    if not faults:
        return "none is lost or damaged."
    raise (Undecided if all(map(is_disposable, faults)) else InputError)("\n       ".join(lines))


def find_damage(store: Objects) -> dict[str, str]:
    """By key, a message that names the object and gives its remedy."""
    judged = [kind for kind in kinds.KINDS if kind.suffix in JUDGED_TYPES and not kind.is_bulky]
    folders = {kind.pattern.split("/")[0] for kind in judged}
    present = {key for folder in folders for key in store.keys(f"{folder}/")}
    keys = {key for key in present if kind_of(key) in judged}
    lists: tuple[Callable[[Objects, set[str]], Iterator[str]], ...]
    lists = (_published_keys, _release_keys, _archive_keys)
    for expected in lists:
        # A damaged list is itself named below.
        with suppress(Damaged):
            keys.update(expected(store, present))
    with ThreadPoolExecutor(READERS) as pool:
        faults = dict(zip(keys, pool.map(partial(fault_of, store), keys), strict=True))
        listings = read_index(store).bulletins
        for found in pool.map(partial(_path_faults, store, present), listings):
            faults |= found
    with suppress(Damaged):
        faults |= _delivery_faults(store)
    for key in damaged_files(store):
        faults[key] = str(store.missing(key) if store.read(key) is None else Damaged.at(key))
    return {key: fault for key, fault in sorted(faults.items()) if fault}


def _path_faults(store: Objects, present: set[str], listing: Listing) -> dict[str, str]:
    """The faults of a bulletin's paths, and its ensemble's members if they are lost."""
    faults = {}

    def require(kind: kinds.Kind, read: Callable[[Objects, date], object]) -> None:
        key = kind.key(start=listing.start)
        try:
            if read(store, listing.start) is None:
                raise store.missing(key)
        except Damaged as fault:
            faults[key] = str(fault)

    if listing.has_trajectories:
        require(kinds.TRAJECTORIES, read_trajectories)
    with suppress(Damaged):
        content = store.read(key := kinds.BULLETIN.key(start=listing.start)) or b""
        bulletin, members = Bulletin.decode(content, key), members_key(listing.start, content)
        if bulletin.series_file:
            require(kinds.SERIES_PATHS, read_series_paths)
        if bulletin.ensemble and members not in present:
            faults[members] = str(store.missing(members))
    return faults


def _published_keys(store: Objects, present: set[str]) -> Iterator[str]:
    if listings := read_index(store).bulletins:
        yield from (kinds.INDEX.key(), kinds.LATEST.key())
    for listing in listings:
        yield kinds.BULLETIN.key(start=listing.start)
        yield kinds.DEFINITION.key(definition=listing.index_definition)
        if listing.verified_weeks or listing.verified_impacts:
            yield kinds.VERIFICATION.key(start=listing.start)
        if listing.verified_weeks and listing.has_trajectories:
            yield kinds.OBSERVED.key()
        if listing.withdrawn:
            yield kinds.WITHDRAWAL.key(start=listing.start)


def _release_keys(store: Objects, present: set[str]) -> Iterator[str]:
    if any(map(kinds.MANIFEST.fields, present)):
        yield kinds.RELEASES.key()
    for release in read_releases(store).promoted():
        yield from release_keys(release.id, release.definition)
        yield kinds.ERRORS.key(release=release.id)


def _archive_keys(store: Objects, present: set[str]) -> Iterator[str]:
    if kinds.ANALYSIS_YEAR in map(kind_of, present):
        yield kinds.CATALOGUE.key()
    yield from merged_keys(catalogue.read_catalogue(store))


def _delivery_faults(store: Objects) -> dict[str, str]:
    """All deliveries that are lost, and the newest ones that no longer match their hash."""
    listed = catalogue.read_catalogue(store)
    faults = {
        delivery.key: f"{delivery.name}: {store.missing(delivery.key)}"
        for delivery in lost_deliveries(store, listed)
    }
    hashed = 0
    for delivery in reversed(listed.deliveries):
        if delivery.is_kept and delivery.key not in faults and hashed < HASHED_BYTES:
            with store.as_file(delivery.key) as path:
                hashed += path.stat().st_size
                if file_digest(path) != delivery.sha256:
                    faults[delivery.key] = f"{delivery.name}: {Damaged.at(delivery.key)}"
    return faults
