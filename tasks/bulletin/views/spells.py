"""The chance of long spells of blocking."""

from collections.abc import Iterator
from datetime import date, timedelta

from postproc.trajectories.periods import SPELL_DAYS, SPELLS
from regimecast.periods import SPELL_LEADS
from regimecast.views import spell
from tasks.base.settings import Settings
from tasks.bulletin.parts import DECIMALS
from tasks.bulletin.schema import Bulletin
from tasks.bulletin.view_schema import Spell
from tasks.bulletin.views.view import Fields, Paths, View


class Spells(View):
    name = "spells"
    forecast_type, sorted_by = Spell, ("name",)

    def targets(self, settings: Settings, bulletin: Bulletin) -> Iterator[Fields]:
        first_day, last_day = (bulletin.start + timedelta(SPELL_LEADS[end]) for end in (0, -1))
        within = {"days": SPELL_DAYS, "first_day": first_day, "last_day": last_day}
        return ({"name": name, "regimes": regimes} | within for name, regimes in SPELLS.items())

    def measure(self, paths: Paths, target: Spell) -> float:
        happens = spell(paths.index, target.regimes, target.days, self.leads(paths.start, target))
        return round(happens.values.mean(), DECIMALS)

    def scorecard_label(self, start: date, target: Spell) -> str:
        return f"Spells of {target.name}"
