"""What a bulletin forecasts. Each view in this list is published, verified and scored."""

from tasks.bulletin.views.days import Days
from tasks.bulletin.views.events import Events
from tasks.bulletin.views.impacts import ImpactPeriods, Impacts
from tasks.bulletin.views.periods import Periods
from tasks.bulletin.views.spells import Spells
from tasks.bulletin.views.view import View
from tasks.bulletin.views.weeks import Weeks

VIEWS: list[View] = [Weeks(), Days(), Periods(), Spells(), Impacts(), ImpactPeriods(), Events()]
