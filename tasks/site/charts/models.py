"""Each model's forecast as a dot on the blend's bar, in a row for each regime."""

import numpy as np

from postproc.names import HEADLINE, REGIMES
from tasks.bulletin.model_forecasts import ModelForecast
from tasks.bulletin.schema import Week
from tasks.site.charts.axes import Tick
from tasks.site.charts.svg import Scale

# How far apart the first and last models' dots lie within a row, in per cent of the plot.
SPREAD = 9


class ModelDots:
    def __init__(self, week: Week, forecasts: list[ModelForecast]) -> None:
        methods = [HEADLINE, "climatology", *(forecast.method for forecast in forecasts)]
        largest = max(max(week.methods[name].share_active.values()) for name in methods)
        tenths = int(np.ceil(10 * largest))
        self.x = Scale(0, max(tenths, 1) / 10, 0, 100)
        self.ticks: list[Tick] = [
            (float(self.x(n / 10)), f"{10 * n}%") for n in range(0, tenths + 1, 1 + tenths // 7)
        ]
        self.rows: list[Tick] = [
            (round(100 * (row + 0.5) / len(REGIMES), 1), code) for row, code in enumerate(REGIMES)
        ]
        models = list(dict.fromkeys(forecast.model for forecast in forecasts))
        self.offsets = {
            model: round(SPREAD * ((n + 0.5) / len(models) - 0.5), 1)
            for n, model in enumerate(models)
        }
