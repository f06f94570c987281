"""The columns of the published tables, as the data page and the manual explain them."""

from postproc.names import REGIMES

# By file, and then by the names of the columns that one sentence explains.
COLUMNS = {
    "history.csv and bulletin.csv": {
        "start issued_at": (
            "The day that the forecast starts from, and when it really became known. For a replay "
            "that is long after."
        ),
        "kind degraded": (
            "Whether it is live, a replay or simulated, and whether an input was missing or stale."
        ),
        "release index_definition": (
            "The training that made it, and the definition of the index that it is verified under."
        ),
        "week first_day last_day": "The forecast week and its days, both included.",
        "quantity regime": (
            "What is forecast: share_active is the expected share of days with the regime's index "
            "above 1; mean_active is the chance that the week's mean index is above 1; dominant "
            "is the chance of being the week's most active regime. For an impact series the "
            "quantity is tercile."
        ),
        "series tercile unit lower_limit upper_limit": (
            "For an impact series: the event that the week's mean is below, between or above "
            "these limits."
        ),
        "forecast": "The headline forecast, which is the one to act on.",
        "climatology ensemble": (
            "What is usual, and the raw ensemble. Each other method has a column too, empty where "
            "it had no forecast."
        ),
        "observed observed_mean": (
            "In history.csv: the outcome, and an impact series' weekly mean. Empty until known."
        ),
        "verified_at preliminary revised_at": (
            "In history.csv: when the outcome became known, whether final analyses will replace "
            "it, and when a correction last changed it."
        ),
        "withdrawn": "In history.csv: why the bulletin should not be used, or empty.",
    },
    "impacts.csv": {
        "start known_at issued_at": (
            "The start; when the forecast was known, or for a replay would have been; and when it "
            "was really published."
        ),
        "series unit": "The series and its unit.",
        "period first_day last_day": (
            "week1 to week4, or a calendar period such as 2010-W03, rest-of-2010-01 or 2010-02; "
            "and its days, both included."
        ),
        "lower_limit upper_limit": (
            "The limits of the middle third of what is normal for the period's mean."
        ),
        "below normal above": "The chance of each third.",
        "q05 q25 q50 q75 q95": "Quantiles of the period's mean, in the series' unit.",
        "observed_mean revised_at": (
            "The outcome, empty until known, and when a correction last changed it."
        ),
        "verdict": "Whether such forecasts have proven skill: some, none or unknown.",
        "kind withdrawn": (
            "Whether the bulletin is live, a replay or simulated; and why it should not be used, "
            "or empty."
        ),
    },
    "days/YEAR.csv": {
        "start lead day": "The start, the number of days after it, and the day that is forecast.",
        "regime forecast climatology": (
            "The chance that the regime's index is above 1 on that day, and the usual chance."
        ),
        "observed preliminary": (
            "1 if it was and 0 if not, empty until known; and whether final analyses will replace "
            "that."
        ),
        "kind withdrawn": (
            "Whether the bulletin is live, a replay or simulated; and why it should not be used, "
            "or empty."
        ),
    },
    "observed.csv": {
        "day": "The day, in UTC.",
        " ".join(REGIMES): (
            "Each regime's smoothed index, in standard deviations. A regime is active above 1."
        ),
        "index_definition preliminary": (
            "The definition of the index, and whether final analyses will replace the row."
        ),
    },
}
