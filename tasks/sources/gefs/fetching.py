"""Fetch pieces of GEFS runs, and archive each as soon as it is whole."""

import logging
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import partial

import numpy as np

from postproc.errors import ServiceError
from tasks.archive.catalogue import Delivery
from tasks.archive.gridded import write_gridded
from tasks.archive.intake import intake
from tasks.base.store.objects import Objects
from tasks.sources.buckets.gaps import known_gaps, note_gaps
from tasks.sources.buckets.transfer import in_parallel
from tasks.sources.gefs.fields import FetchedField, FieldFetcher, Missing
from tasks.sources.gefs.layout import LEADS, VERSION, VERSION_PROCESS, FieldId
from tasks.sources.gefs.plans import Piece

# Week 3 and the index's filter reach this lead. A member that lacks more days up to it is no use.
LAST_NEEDED_LEAD, MAX_MISSING_DAYS = 31, 3
# Stop after this many empty pieces in a row: the address or the layout is probably wrong.
MAX_EMPTY_PIECES = 8
REFORECASTS = "GEFS reforecasts from NOAA"

# Stores the fields of a piece's usable members.
Keep = Callable[[Objects, Piece, dict[FieldId, FetchedField]], None]

log = logging.getLogger(__name__)


def fetch_pieces(
    store: Objects,
    fetcher: FieldFetcher,
    title: str,
    pieces: Sequence[Piece],
    connections: int,
    keep: Keep,
) -> Generator[tuple[Piece, dict[str, str]], None, None]:
    """Yields each piece once it is archived, and why any members were left out, by gap name.

    Raises:
        Unreachable: If NOAA is. What has been archived by then is kept.
    """
    jobs = (partial(fetcher.fetch, field) for piece in pieces for field in piece.fields())
    count = sum(len(piece.members) * len(LEADS[piece.kind]) for piece in pieces)
    with closing(in_parallel(title, fetcher.client, jobs, count, connections)) as results:
        for piece in pieces:
            outcomes = {wanted: next(results) for wanted in piece.fields()}
            reasons = _unusable_members(outcomes)
            fields = {
                wanted: field
                for wanted, field in outcomes.items()
                if isinstance(field, FetchedField) and wanted.member not in reasons
            }
            if fields:
                keep(store, piece, fields)
            yield piece, {piece.gap_name(member): reason for member, reason in reasons.items()}


def fetch_reforecasts(
    store: Objects,
    fetcher: FieldFetcher,
    title: str,
    pieces: Sequence[Piece],
    connections: int,
    *,
    keep: Keep,
    has_any: bool,
) -> None:
    """Archive what NOAA has of them, and note the rest as gaps.

    Args:
        has_any: Some have been archived before, so the address is right.

    Raises:
        ServiceError: If NOAA cannot be reached, or nothing is where it should be.
    """
    old_gaps = known_gaps(store, recent_only=False)
    # Record gaps only after something has arrived: with a wrong address, all would be missing.
    left_out: dict[str, str] = {}
    empty_pieces = 0
    with closing(fetch_pieces(store, fetcher, title, pieces, connections, keep)) as archived:
        for piece, reasons in archived:
            left_out |= reasons
            if len(reasons) < len(piece.members):
                has_any, empty_pieces = True, 0
                _note_left_out(store, left_out)
                left_out = {}
            elif reasons.keys() - old_gaps:
                empty_pieces += 1
            if empty_pieces == MAX_EMPTY_PIECES:
                break
    if left_out and (empty_pieces == MAX_EMPTY_PIECES or not has_any):
        raise nothing_there(*next(iter(left_out.items())))
    _note_left_out(store, left_out)


def _note_left_out(store: Objects, reasons: dict[str, str]) -> None:
    for name, reason in reasons.items():
        log.info("%s is left out (%s)", name, reason)
    note_gaps(store, reasons)


def nothing_there(subject: str, reason: str) -> ServiceError:
    return ServiceError(
        f"{subject} could not be had ({reason})",
        "Run `regimecast doctor`, and check the settings that begin with `gefs` in [providers].",
    )


def _unusable_members(outcomes: dict[FieldId, FetchedField | Missing]) -> dict[int, str]:
    missing: dict[int, list[str]] = {}
    for wanted, outcome in outcomes.items():
        if isinstance(outcome, Missing):
            log.debug("GEFS lacks the %s: %s", wanted, outcome.reason)
            if wanted.lead <= LAST_NEEDED_LEAD:
                missing.setdefault(wanted.member, []).append(f"day {wanted.lead}: {outcome.reason}")
    return {member: days[0] for member, days in missing.items() if len(days) > MAX_MISSING_DAYS}


def admit(store: Objects, piece: Piece, fields: dict[FieldId, FetchedField]) -> None:
    """Make them a delivery in the archive."""
    members = sorted({wanted.member for wanted in fields})
    processes = np.array([field.process for field in fields.values()])
    # Reforecasts are of version 12 by their address. A live run of another is known by its process.
    is_known_version = piece.kind == "reforecast" or (processes == VERSION_PROCESS).all()
    delivery = Delivery(
        name=f"{piece}, members {' '.join(map(str, members))}",
        source="gefs",
        kind=piece.kind,
        cycle=VERSION if is_known_version else None,
        members=members,
    )
    arrays = {
        "day": np.full(len(fields), np.datetime64(piece.start)),
        "member": np.array([wanted.member for wanted in fields]),
        "lead": np.array([wanted.lead for wanted in fields]),
        "process": processes,
        "values": np.array([field.values for field in fields.values()]),
    }
    with intake(store) as arrivals:
        write_gridded(path := arrivals.scratch / "fields", piece.variable, arrays)
        arrivals.examine(path, delivery, again=True)
