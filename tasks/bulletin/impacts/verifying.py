"""Record what the impact series did, and correct the record when a series is corrected.

A ledger holds a digest of the values that each bulletin was last compared with, so a bulletin is
read again only when one of its days is new or has changed.
"""

from collections.abc import Sequence
from datetime import date
from functools import cache
from hashlib import sha256
from typing import TypeVar

import numpy as np
import pandas as pd

from postproc.errors import InputError
from postproc.impacts.anomalies import period_mean
from postproc.impacts.terciles import tercile
from postproc.quality.series import could_be_normal, disagreement
from postproc.trajectories.paths import LAST_LEAD
from tasks.base import clock
from tasks.base.settings import Settings
from tasks.base.store.formats import Record, read_record
from tasks.base.store.objects import Damaged, Objects
from tasks.bulletin.impact_schema import (
    ImpactOutcome,
    ImpactPeriodOutcome,
    Outcome,
    TercileForecast,
)
from tasks.bulletin.impacts.series import Series, read_copy, read_series, save_copies
from tasks.bulletin.parts import TERCILES
from tasks.bulletin.published import (
    bulletin_key,
    edit_index,
    note_verification,
    read_index,
    require_bulletin,
)
from tasks.bulletin.schema import Bulletin, BulletinIndex, Listing, Verification

KEY = "impacts/compared.json"
AnyOutcome = TypeVar("AnyOutcome", bound=Outcome)


class Compared(Record):
    digests: dict[date, str] = {}  # by start


def verify_impacts(
    settings: Settings, store: Objects, last_day: date, rewritten: Sequence[date] = ()
) -> tuple[list[date], list[str]]:
    """Give outcomes, from the values up to `last_day`, to the bulletins that have a verification.

    Args:
        rewritten: Starts whose verification was just written, and may lack earlier outcomes.

    Returns:
        The starts that gained or changed an outcome, and what is wrong with the series, in words.
    """
    if not (all_series := read_series(settings, store)):
        return [], []
    save_copies(store, all_series)
    sound = _SoundSeries(store, all_series, last_day)
    ledger, faults = read_record(store, KEY, Compared), sound.faults
    digests = {b.start: sound.digest(b) for b in read_index(store).bulletins if b.verified_weeks}
    changed = {}
    for start, digest in sorted(digests.items()):
        if ledger.digests.get(start) == digest and start not in rewritten:
            continue
        try:
            if verification := _write_outcomes(store, start, sound):
                changed[start] = verification
        except Damaged as error:
            faults.append(str(error))
            del digests[start]

    def mark(index: BulletinIndex) -> None:
        for listing in (listing for listing in index.bulletins if listing.start in changed):
            note_verification(listing, changed[listing.start])

    if changed:
        edit_index(store, mark)
    if digests != ledger.digests:
        store.write(KEY, Compared(digests=digests).encode())
    return list(changed), faults


class _SoundSeries:
    """The series whose values can be trusted up to a day, and the `faults` of the others."""

    def __init__(self, store: Objects, all_series: list[Series], last_day: date) -> None:
        self._store = store
        self._by_id: dict[str, pd.Series] = {}
        self._by_name: dict[str, pd.Series] = {}
        self._successor = cache(self._find_successor)
        self.faults: list[str] = []
        for series in all_series:
            name = series.impact.name
            try:
                checked = series.until(last_day)
            except InputError as error:
                self.faults.append(f"The outcomes of {name} have to wait. {error}")
            else:
                self._by_id[series.id] = self._by_name[name] = checked.values
                self.faults += filter(None, [series.lateness(last_day), *checked.notes()])
        self._table = pd.DataFrame(self._by_id)

    def digest(self, listing: Listing) -> str:
        """It changes with any value that could be an outcome of this bulletin."""
        days = pd.date_range(listing.start, periods=LAST_LEAD + 1)
        values = self._table.reindex(days).to_numpy(float)
        return sha256(repr(list(self._by_id)).encode() + values.tobytes()).hexdigest()[:16]

    def forecast_by(self, bulletin: Bulletin) -> dict[str, pd.Series]:
        """By the bulletin's name for it, each series that still holds what was forecast."""
        found = {
            series.name: self._by_id[identifier]
            for series in bulletin.impact_series
            if (identifier := series.id if series.id in self._by_id else self._successor(series.id))
        }
        if not bulletin.impact_series:
            # Bulletins of version 0.1 have only the names.
            found = dict(self._by_name)
        for impact in (impact for impact in bulletin.impacts if impact.name in found):
            past = found[impact.name][: pd.Timestamp(bulletin.start)]
            if not could_be_normal(past, (impact.lower_limit + impact.upper_limit) / 2):
                del found[impact.name]
                self.faults.append(
                    f"{impact.name} is not verified for {bulletin.start}: the limits that were "
                    "published lie outside its values. Check its file, column and unit."
                )
        return found

    def _find_successor(self, identifier: str) -> str | None:
        """The id of a series with the very values that this one had: it was renamed or moved."""
        copy = read_copy(self._store, identifier)
        return next((i for i, v in self._by_id.items() if disagreement(copy, v) == 0), None)


def _write_outcomes(store: Objects, start: date, sound: _SoundSeries) -> Verification | None:
    """Returns the verification if it changed."""
    bulletin = require_bulletin(store, start)
    values = sound.forecast_by(bulletin)
    key = bulletin_key(start, "verification.json")
    changed: list[Verification] = []

    def change(content: bytes | None) -> bytes | None:
        changed.clear()
        if content is None:
            return None
        before = Verification.decode(content, key)
        if (after := _with_outcomes(before, bulletin, values)) == before:
            return None
        changed.append(after)
        return after.encode()

    store.update(key, change)
    return changed[0] if changed else None


def _with_outcomes(
    before: Verification, bulletin: Bulletin, values: dict[str, pd.Series]
) -> Verification:
    old_weeks = {outcome.name: outcome for outcome in before.impacts}
    old_periods = {(outcome.series, outcome.period): outcome for outcome in before.impact_periods}
    weeks = [
        _outcome(ImpactOutcome, f, values.get(f.name), old_weeks.get(f.name))
        for f in bulletin.impacts
    ]
    periods = [
        _outcome(
            ImpactPeriodOutcome, f, values.get(f.series), old_periods.get((f.series, f.period))
        )
        for f in bulletin.impact_periods
    ]
    known = {"impacts": [*filter(None, weeks)], "impact_periods": [*filter(None, periods)]}
    return before.model_copy(update=known)


def _outcome(
    kind: type[AnyOutcome],
    forecast: TercileForecast,
    values: pd.Series | None,
    old: AnyOutcome | None,
) -> AnyOutcome | None:
    """The period's outcome. An old one stands while the series lacks any of its days.

    There is none if quality control has left one out.
    """
    mean = None if values is None else period_mean(values, forecast.first_day, forecast.last_day)
    if mean is None or (old and old.mean == mean):
        return old
    if np.isnan(mean):
        return None
    now = clock.now().replace(microsecond=0)
    limits = np.array([forecast.lower_limit, forecast.upper_limit])
    return kind.model_validate(
        forecast.model_dump(include={"name", "week", "series", "period"})
        | {"verified_at": old.verified_at if old else now, "revised_at": now if old else None}
        | {"mean": mean, "tercile": TERCILES[tercile(np.array(mean), limits)]}
    )
