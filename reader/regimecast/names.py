"""The vocabulary that the service and its readers share."""

REGIMES = ("AT", "ZO", "ScTr", "AR", "EuBL", "ScBL", "GL")
# A regime is active on a day when its index is above this.
THRESHOLD = 1.0


def week_leads(week: int) -> range:
    """The lead days of a forecast week: week 3 is days 15 to 21."""
    return range(7 * week - 6, 7 * week + 1)
