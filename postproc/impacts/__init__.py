"""What the regimes mean for a daily series on the ground, such as temperature or wind power.

1. The scale is a straight line, a square root, a logarithm that also takes zero and negative
   values, or a logit: that in which changes over a week are most nearly normal. Without `bounds`, a
   series keeps above zero if it was never negative, under 1 or 100 if it crowds against that, and
   within an extreme that it has on 1% of days. Days at a bound are placed beyond it, so that dry
   spells stay dry.
2. The normal has three annual harmonics, the weekdays, a spread that follows the season, and a
   trend that is shrunk by its standard error. Christmas, Easter and the spring holidays count where
   their effect is large, as it is for demand. A year that fits badly, as in a crisis, counts for
   little.
3. The level is a weighted mean of the anomalies up to the newest value that is due. Its usual
   half-life is the longest, from 7 days to 10 years, that forecast the month ahead within 2% of the
   best. Another takes over while it forecasts week 3 clearly better. The spread follows the recent
   day-to-day changes. The limits move with both, so a stale normal cannot pass for skill.
4. A member's anomalies are those of the days that its regime path was cut from, measured from the
   level that was known then. So they have the observed persistence, skewness and ties between
   series, and the errors that the level really made. Where a series lacks those days, the member
   takes others of that time of year, and is moved by the difference in the regimes and in up to
   three longer series.
5. The level's uncertainty is added where it has lately erred or moved more than usual, and for the
   error of a normal that rests on few years. These are the climatological paths, whose thirds give
   the limits.
6. The regimes' effect is a ridge regression, for each month, of the weekly anomaly on the seven
   indices, shrunk by how well it holds in years left out. It is applied to each member's forecast
   index less its climatological one. From week 2 the mean of that effect has a weight of at most 1,
   which is fitted on the release's out-of-fold forecasts and shrunk towards 0.7.
7. The recent past is the anomaly of the last day, week and four weeks. A regression for each
   horizon carries forward its difference from the member's own. Ensembles then reshape the paths.

A period's `skill` is the ranked probability skill score against a third each, for its season. It is
that of the paths' mean on past starts, with each year left out of steps 6 and 7 in turn. Week 1 has
no out-of-fold regime forecast of its own, so its skill tends to be understated. `typical` shows a
regime's mean effect only where it is significant at 1%.
"""
