"""The headline as a table. It is Markdown, and reads as well in a terminal."""

from postproc.names import QUANTITIES, REGIME_NAMES
from tasks.bulletin.schema import Bulletin

HEADINGS = ("Regime", "Active week", "Active days", "Dominant")


def summary(bulletin: Bulletin) -> str:
    week, outlook = bulletin.week(), bulletin.outlook
    forecast, climatology = (
        week.methods[name].model_dump() for name in (bulletin.headline, "climatology")
    )
    rows = [
        (
            f"{name} ({code})",
            *(f"{forecast[q][code]:4.0%} ({climatology[q][code]:3.0%})" for q in QUANTITIES),
        )
        for code, name in REGIME_NAMES.items()
    ]
    widths = [max(map(len, column)) for column in zip(HEADINGS, *rows, strict=True)]
    lines = [
        f"| {' | '.join(map(str.ljust, row, widths))} |"
        for row in (HEADINGS, ["-" * width for width in widths], *rows)
    ]
    label = {"live": "", "replay": " (replay)", "simulated": " (SIMULATED data)"}[bulletin.kind]
    return "\n".join(
        [
            f"Week {week.week} from {bulletin.start}{label}: {week.first_day} to {week.last_day}",
            "",
            f"{outlook.title}. {outlook.detail} {outlook.meaning}".rstrip(),
            "",
            *lines,
            "",
            "The headline forecast, with climatology in brackets.",
            *(
                f"- The {ensemble.name} ensemble's weight is assumed, and not yet measured."
                for ensemble in bulletin.ensembles
                if ensemble.weight_assumed
            ),
            *(f"- Degraded: {reason}" for reason in bulletin.degraded),
            *(f"- {series.note}" for series in bulletin.impact_series if series.note),
        ]
    )
