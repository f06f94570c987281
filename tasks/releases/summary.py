"""A release in a few lines."""

from postproc.names import MAIN_WEEK
from tasks.releases.index import ReleaseEntry, ReleaseIndex
from tasks.releases.stored import Manifest


def describe_release(manifest: Manifest, rejected_because: str = "") -> str:
    """The release's id, its verdict, its methods and its skill, as Markdown."""
    verdict = f"is rejected: {rejected_because}" if rejected_because else "is promoted"
    data = "SIMULATED data" if manifest.simulated else "data"
    lines = [
        f"Release {manifest.id} {verdict}. It saw {data} up to {manifest.cut_off}.",
        f"- Methods: {', '.join(manifest.methods)}",
        *(f"- Left out: {method}, since {reason}" for method, reason in manifest.left_out.items()),
        f"- Climatology follows a change in height of {manifest.height_trend:+z.1f} m a year",
    ]
    for score in (score for score in manifest.skill if score.week == MAIN_WEEK):
        known = score.low is not None and score.high is not None
        interval = f" (90% interval {score.low:+.1%} to {score.high:+.1%})" if known else ""
        lines.append(
            f"- Out-of-fold week-{score.week} skill in {score.season} against {score.reference}: "
            f"{score.skill:+.1%}{interval}, {score.years} years"
        )
    return "\n".join(lines)


def describe_periods(index: ReleaseIndex) -> str:
    """Which release serves which starts, a line for each, the newest first."""
    return "\n".join(
        f"Starts from {first} {f'to {last}' if last else 'on'} are served by release {release.id}."
        for release, first, last in reversed(index.periods())
    )


def describe_rollback(retired: list[ReleaseEntry], index: ReleaseIndex) -> str:
    """What a rollback retired, how to undo that, and what serves now."""
    lines = [
        f"Release {release.id} is retired. `regimecast releases rollback {release.id}` brings it "
        "back."
        for release in retired
    ]
    current = f"The current release is {index.current().id}."
    return "\n".join([*lines, current, describe_periods(index)])
