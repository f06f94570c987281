"""What to do about each stored object when it is lost or damaged. docs/storage.md agrees."""

from fnmatch import fnmatchcase

_ON_NEXT_RUN = "`regimecast verify` writes it again."
_WHEN_NEEDED = "Nothing need be done: it is made again when it is needed."
# By a pattern of keys. The first that matches applies.
REMEDIES = {
    "public/v1/bulletins/*/bulletin.json": (
        "Restore it from a backup; `regimecast verify` restores the newest from latest.json. "
        "Failing that, delete its folder and public/v1/index.json: `regimecast verify` then lists "
        "the other bulletins, and its start can be issued again."
    ),
    "public/v1/bulletins/*/verification.json": _ON_NEXT_RUN,
    "public/v1/bulletins/*/withdrawal.json": (
        "`regimecast verify` writes it again if the index has its reason. Otherwise, run "
        "`regimecast withdraw` again."
    ),
    "public/v1/bulletins/*/trajectories.nc": "Restore it from a backup.",
    "public/v1/index.json": _ON_NEXT_RUN,
    "public/v1/observed.csv": _ON_NEXT_RUN,
    "public/v1/latest.json": _ON_NEXT_RUN,
    "public/*": "`regimecast site` draws it again.",
    "site/*": _WHEN_NEEDED,
    "members/*": "Restore it from a backup, or delete it and the redrawn page lacks the members.",
    "releases/index.json": "Restore it from a backup, or delete it and run `regimecast train`.",
    "releases/*": "Restore it from a backup, or run `regimecast train`.",
    "definitions/*": (
        "Restore it from a backup. `regimecast train` makes the newest one again if the analysis "
        "is unchanged."
    ),
    "archive/catalogue.json": (
        "Restore it from a backup, or delete it and run `regimecast bootstrap`, which fetches "
        "everything again."
    ),
    "archive/fresh/*": (
        "Restore it from a backup, or delete it: a replay of its start then fetches those days "
        "again."
    ),
    "archive/deliveries/*": (
        "Restore it from a backup, or delete it and run `regimecast bootstrap`, which reads it "
        "again if its source still has it."
    ),
    "archive/patterns/*": _WHEN_NEEDED,
    "archive/strays/*": _WHEN_NEEDED,
    "archive/arriving/*": _WHEN_NEEDED,
    "archive/*.json": _WHEN_NEEDED,
    "archive/*": (
        "`regimecast bootstrap` builds it again from the deliveries or your files. If those are "
        "gone, restore it from a backup, or delete it to go on without its days."
    ),
    "derived/*": _WHEN_NEEDED,
    "state/*": _WHEN_NEEDED,
    "impacts/*": _WHEN_NEEDED,
    "operation/*": _WHEN_NEEDED,
}


def remedy_for(key: str) -> str:
    """One or two sentences that tell an operator how to get an object back."""
    matching = (remedy for pattern, remedy in REMEDIES.items() if fnmatchcase(key, pattern))
    return next(matching, "Restore it from a backup.")


def is_disposable(key: str) -> bool:
    """Whether an object only saves work, so that a damaged one can be treated as absent."""
    return remedy_for(key) == _WHEN_NEEDED
