"""A view that the product does not have, as docs/development.md shows it."""

from datetime import timedelta

import numpy as np

from tasks.bulletin.views.view import View


class QuietDays(View):
    name = "quiet_days"

    def targets(self, settings, bulletin):
        first_day, last_day = (bulletin.start + timedelta(lead) for lead in (8, 14))
        yield {"name": "A day with no regime", "first_day": first_day, "last_day": last_day}

    def measure(self, paths, target):
        highest = paths.index.sel(lead=self.leads(paths.start, target)).max("regime", skipna=False)
        lowest = highest.min("lead", skipna=False).values
        return np.where(np.isnan(lowest), np.nan, lowest <= 1).mean()
