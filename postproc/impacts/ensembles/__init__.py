"""Models of a series, or of the weather that drives it, calibrated and blended into its paths.

`blend.py` is the way in.

1. The model's own climate is taken off its ensemble means: its seasons, its drift with lead, and a
   bias that may wander from year to year or step. A step needs 4.5 standard errors. Runs that are
   marked as reforecasts, or that have 1.5 times more or fewer members than the newest, have a bias
   of their own. No run corrects itself, and the weather that really came is not counted as bias.
2. The coupling is the slope of the series' anomaly on the model's in its first ten leads. It may
   change with the season, even in sign, and lag by up to two days. A model gets no weight until its
   runs are five times likelier with a coupling than without. That takes at least three past runs.
3. The weight at each lead comes from a replay of the past runs at the newest run's age. The error
   of the forecast without models, that of the regimes and the series' own past, is regressed on
   what is new in the run. A run with few members or a new bias counts for less. The prior is a
   weight of exp(-(lead / 18)^2), give or take 0.35. From the lead where the weight is within one
   standard error of zero, or does not lower the held-out error, the model is dropped.
4. Several models are mixed so that the held-out error is least. A copy of a model adds nothing.
   Until two models' runs overlap, only the better one counts.
5. The paths move to the new mean, and narrow to the held-out errors of days and of weeks. They take
   on some of the members' spread and lopsidedness. Each path keeps its place among the others, so
   its ties to the regimes and to other series hold. Where no model has weight, the paths are
   unchanged.

Held out means that the runs are cut into ten stretches of time, and each is forecast with the
coupling and weights of the other nine. A period in which a model has weight takes its skill and
verdict from those forecasts, on the starts of the model that helps most. With under five years of
them the verdict is `unknown`.
"""
