"""Give each member of the regime paths a value of every series on every day.

A member's regimes are a stretch of the record, and its series are their anomalies on those same
days. So persistence, skewness and the ties between series are the observed ones. The stretch is
then moved by what differs today: the member's regimes, and the series' recent past.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from postproc.calendar import DAY, as_date, calendar_day, calendar_offset
from postproc.errors import InsufficientData
from postproc.impacts.anomalies import Anomalies, stretches
from postproc.impacts.level import WEEK_AHEAD
from postproc.impacts.model import WEEK_MIDDLES, SeriesModel
from postproc.impacts.normal import weekday
from postproc.impacts.replay import Replay
from postproc.impacts.shrinkage import TINY
from postproc.impacts.ties import Stretches, restored_ties
from postproc.trajectories.agreement import FIRST_LEAD
from postproc.trajectories.analogues import WINDOW_DAYS
from postproc.trajectories.paths import LEADS, MEMBERS, Trajectories

# However short or broken the record, the members come from at least so many different stretches.
MIN_STRETCHES = 250


@dataclass(frozen=True, eq=False)
class SeriesPaths:
    """One series at one start. Another forecast may `replace` its `anomaly` and `replay`."""

    model: SeriesModel
    known: Anomalies  # the values that were due at the start
    start: np.datetime64
    anomaly: np.ndarray  # member, lead
    climatology_anomaly: np.ndarray  # the same, knowing the level and nothing of the weather
    replay: Replay  # the claimed skill is read off this

    @property
    def age(self) -> int:
        """Days from the newest value to the start."""
        return _age(self.known, self.start)

    @cached_property
    def forecast(self) -> np.ndarray:
        return self.values(self.anomaly)

    @cached_property
    def climatology(self) -> np.ndarray:
        return self.values(self.climatology_anomaly)

    def values(self, anomaly: np.ndarray) -> np.ndarray:
        """(member, lead) anomalies in the series' unit; NaN on weekdays that it never has."""
        values = self.known.to_values(anomaly[None], np.array([self.start]), self.age)[0]
        has_day = self.model.normal.weekdays[weekday(self.start + LEADS)]
        return np.where(has_day, values, np.nan).astype(np.float32)


def draw_paths(
    series: Mapping[str, tuple[SeriesModel, Anomalies]],
    start: np.datetime64,
    trajectories: Trajectories | None,
) -> dict[str, SeriesPaths]:
    """The paths of series that `require_stretches` has passed. They never vary."""
    analogue_days = trajectories.analogue_days if trajectories else None
    drawn = {
        name: Stretches(model, _member_starts(model, known, start, analogue_days))
        for name, (model, known) in series.items()
    }
    return {
        name: _paths(drawn[name], series[name][1], start, trajectories, tie)
        for name, tie in restored_ties(drawn)
    }


def require_stretches(model: SeriesModel, known: Anomalies, start: np.datetime64) -> None:
    """Raise InsufficientData unless the record has stretches to draw this start's paths from."""
    if len(_usable_starts(model, known, start)) < MIN_STRETCHES:
        raise InsufficientData("it has too few unbroken stretches of nine weeks")


def _paths(
    drawn: Stretches,
    known: Anomalies,
    start: np.datetime64,
    trajectories: Trajectories | None,
    tie: np.ndarray | float,
) -> SeriesPaths:
    model, past, age = drawn.model, drawn.model.past, _age(known, start)
    persistence, gains = model.persistence, model.persistence.gains_by_lead(age)
    weather = past.observed(drawn.starts, age) + tie
    from_regimes: np.ndarray | float = 0.0
    if trajectories and model.response.slopes.any():
        usual, forecast = (
            model.response.effect(start + LEADS, index.values)
            for index in (trajectories.climatology, trajectories.forecast)
        )
        # This is about zero where the stretch is the member's own.
        weather += usual - np.nan_to_num(
            stretches(model.regime_effect, past.first_day, drawn.starts)
        )
        from_regimes = _regime_change(model, forecast - usual, age)
    weather = _centred(weather)
    weather += _level_errors(weather, model, known, age, unexplained=1 - gains.sum(axis=0))
    own_recent = _centred(np.nan_to_num(past.recent(drawn.starts - age * DAY)))
    from_past = persistence.expected(known.recent(np.array([known.last_day]))[0], age)
    return SeriesPaths(
        model,
        known,
        start,
        anomaly=weather - own_recent @ gains + from_past + from_regimes,
        climatology_anomaly=weather + persistence.expected(persistence.usual_recent, age),
        replay=model.replay_record(age),
    )


def _regime_change(model: SeriesModel, change: np.ndarray, age: int) -> np.ndarray:
    """The (member, lead) effect of the forecast regimes, beyond what the recent past tells."""
    change = change - change[:, :1] * model.carried(age)
    doubt = np.interp(LEADS, [FIRST_LEAD, WEEK_MIDDLES[0]], [0, 1 - model.regime_weight])
    return change - doubt * change.mean(axis=0)


def _level_errors(
    weather: np.ndarray, model: SeriesModel, known: Anomalies, age: int, *, unexplained: np.ndarray
) -> np.ndarray:
    """(member, lead): the errors of the normal and the level that the stretches do not hold."""
    variance = model.normal_variance * unexplained**2
    variance += known.level.excess_variance[-1] * ((age + LEADS) / WEEK_AHEAD) ** 1.5
    # Another member's mean is independent of this one's weather, and tied to other series'.
    draws = np.roll(weather.mean(axis=1), 1)
    draws = draws.clip(*np.quantile(draws, [0.025, 0.975]))
    return _centred(draws)[:, None] / (draws.std() + TINY) * np.sqrt(variance)


def _member_starts(
    model: SeriesModel, known: Anomalies, start: np.datetime64, analogue_days: np.ndarray | None
) -> np.ndarray:
    """Each member's own days where the series has them, and else others of that time of year."""
    usable = _usable_starts(model, known, start)
    distance = np.abs(calendar_offset(calendar_day(usable), calendar_day(start)))
    nearest = np.sort(distance)
    reach = nearest[:MEMBERS][-1].clip(WINDOW_DAYS, 2 * WINDOW_DAYS)
    pool = usable[distance <= max(reach, nearest[:MIN_STRETCHES][-1])]
    days = np.full(MEMBERS, np.datetime64("NaT", "D"))
    if analogue_days is not None:
        days = np.where(np.isin(analogue_days.astype(int), usable.astype(int)), analogue_days, days)
    if not (lacking := np.isnat(days)).any():
        return days
    # The years that no analogue has come first, so that the whole record counts alike.
    unused = np.setdiff1d(pool, days[~lacking])
    others = np.resize(np.r_[unused, pool], max(lacking.sum(), len(unused)))
    others = others[np.arange(lacking.sum()) * len(others) // lacking.sum()]
    days[lacking] = np.random.default_rng(as_date(start).toordinal()).permutation(others)
    return days


def _usable_starts(model: SeriesModel, known: Anomalies, start: np.datetime64) -> np.ndarray:
    """Those with a whole stretch after them, and a level before them."""
    starts = model.whole_starts
    return starts[starts - _age(known, start) * DAY >= model.past.first_day]


def _age(known: Anomalies, start: np.datetime64) -> int:
    return int((start - known.last_day) / DAY)


def _centred(by_member: np.ndarray) -> np.ndarray:
    return by_member - by_member.mean(axis=0)
