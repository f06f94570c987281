"""Record what the impact series did, once a week's regimes are verified and its values have come.

A series may lag the analysis by months, so each has its own list of the starts that it has settled.
"""

from collections import defaultdict
from datetime import date, timedelta

import numpy as np

from postproc.errors import InputError
from postproc.impacts.normal import week_means
from postproc.impacts.response import tercile
from postproc.names import MAIN_WEEK, week_leads
from tasks.base import clock
from tasks.base.settings import Settings
from tasks.base.store.formats import Record, edit_record, read_record
from tasks.base.store.objects import Objects
from tasks.bulletin import schema
from tasks.bulletin.impacts.series import impacts_in_use, read_impact
from tasks.bulletin.parts import TERCILES
from tasks.bulletin.published import bulletin_key, edit_index, read_bulletin, read_index

KEY = "impacts/settled.json"
LEADS = week_leads(MAIN_WEEK)


class Settled(Record):
    starts: dict[str, list[date]] = {}  # by the series' name


def verify_impacts(settings: Settings, store: Objects) -> list[str]:
    """Returns the series that could not be read, in words."""
    if not (impacts := impacts_in_use(settings)):
        return []
    verified = {b.start for b in read_index(store).bulletins if MAIN_WEEK in b.verified_weeks}
    settled = read_record(store, KEY, Settled).starts
    means: dict[date, dict[str, float]] = defaultdict(dict)
    faults = []
    for impact in impacts:
        if not (starts := sorted(verified.difference(settled.get(impact.name, ())))):
            continue
        try:
            series = read_impact(settings, impact, starts[-1] + timedelta(LEADS[-1]))
        except InputError as error:
            faults.append(f"An impact's outcomes have to wait. {error}")
            continue
        values = week_means(series, np.array(starts, "datetime64[D]") + LEADS[0])
        for start, mean in zip(starts, values.tolist(), strict=True):
            if np.isfinite(mean):
                means[start][impact.name] = mean
    if means:
        _settle(store, means)
    return faults


def _settle(store: Objects, means: dict[date, dict[str, float]]) -> None:
    names = {start: _write(store, start, own) for start, own in sorted(means.items())}

    def mark(index: schema.BulletinIndex) -> None:
        for listing in (listing for listing in index.bulletins if listing.start in names):
            listing.verified_impacts = sorted({*listing.verified_impacts, *names[listing.start]})

    def remember(settled: Settled) -> None:
        for name in sorted({name for own in means.values() for name in own}):
            new = (start for start, own in means.items() if name in own)
            settled.starts[name] = sorted({*settled.starts.get(name, ()), *new})

    edit_index(store, mark)
    edit_record(store, KEY, Settled, remember)


def _write(store: Objects, start: date, means: dict[str, float]) -> list[str]:
    """Returns the names that the bulletin had a forecast for."""
    bulletin = read_bulletin(store, start)
    impacts = bulletin.impacts if bulletin else []
    new = {i.name: _outcome(i, means[i.name]) for i in impacts if i.name in means}
    key = bulletin_key(start, "verification.json")

    def change(content: bytes | None) -> bytes | None:
        if content is None:
            return None
        verification = schema.Verification.decode(content, key)
        outcomes = new | {outcome.name: outcome for outcome in verification.impacts}
        verification.impacts = [outcomes[i.name] for i in impacts if i.name in outcomes]
        return verification.encode()

    if new:
        store.update(key, change)
    return list(new)


def _outcome(impact: schema.Impact, mean: float) -> schema.ImpactOutcome:
    limits = np.array([impact.lower_limit, impact.upper_limit])
    return schema.ImpactOutcome(
        name=impact.name,
        week=impact.week,
        verified_at=clock.now().replace(microsecond=0),
        mean=float(f"{mean:.9g}"),
        tercile=TERCILES[tercile(np.array(mean), limits)],
    )
