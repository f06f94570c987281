"""Every kind of stored object, declared once.

Keys, error messages, `doctor`'s audit and the manual's table all follow from these.
"""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import PurePosixPath


class Life(StrEnum):
    """What it means to lose an object."""

    KEPT = "kept"  # it holds what nothing else does
    # It is read again from the user's files, but alone holds what has since left them. A damaged
    # one counts as absent, so that an impact series never stops the regime forecast.
    ACCUMULATED = "accumulated"
    REBUILT = "rebuilt"  # a command repairs it from other objects, and it is missed until then
    DISPOSABLE = "disposable"  # it only saves work, so a damaged one counts as absent


@dataclass(frozen=True)
class Kind:
    """One kind of object.

    Attributes:
        pattern: Its keys, with a `{field}` for each part that varies. `{start}` is a date, and only
            `{path}` spans folders. The suffix gives its type, by which `doctor` judges it.
        remedy: What an operator does if it is lost or damaged.
    """

    pattern: str
    life: Life
    holds: str
    remedy: str = "Nothing need be done: it is made again when it is needed."
    never_changes: bool = False  # readers may cache it for good
    is_bulky: bool = False  # there is too much of it for `doctor` to read

    def key(self, **fields: object) -> str:
        return self.pattern.format(**fields)

    def folder(self, **fields: object) -> str:
        """The prefix of all its keys that have these fields."""
        known = re.sub(r"{(\w+)}", lambda part: str(fields.get(part[1], "{")), self.pattern)
        return known.partition("{")[0].rpartition("/")[0] + "/"

    def fields(self, key: str) -> dict[str, str] | None:
        """The parts of a key that vary, or None if the key is of another kind."""
        return match.groupdict() if (match := self._expression.fullmatch(key)) else None

    @property
    def file_name(self) -> str:
        return PurePosixPath(self.pattern).name

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.pattern).suffix

    @cached_property
    def _expression(self) -> re.Pattern[str]:
        literal = self.pattern.replace(".", r"\.").replace("{path}", "(?P<path>.+)")
        literal = literal.replace("{start}", r"(?P<start>\d\d\d\d-\d\d-\d\d)")
        return re.compile(re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", literal))


_VERIFY = "`regimecast verify` writes it again."
_TRAIN = "Restore it from a backup, or run `regimecast train`."
_BOOTSTRAP = (
    "`regimecast bootstrap` builds it again from the deliveries or your files. If those are gone, "
    "restore it from a backup, or delete it to go on without its days."
)

# What readers see
BULLETIN = Kind(
    "public/v1/bulletins/{start}/bulletin.json",
    Life.KEPT,
    "a bulletin",
    "Restore it from a backup; `regimecast verify` restores the newest from latest.json. Failing "
    "that, delete its folder and public/v1/index.json: `regimecast verify` then lists the other "
    "bulletins, and its start can be issued again.",
    never_changes=True,
)
TRAJECTORIES = Kind(
    "public/v1/bulletins/{start}/trajectories.nc",
    Life.KEPT,
    "its trajectories",
    "Restore it from a backup.",
    never_changes=True,
)
SERIES_PATHS = Kind(
    "public/v1/bulletins/{start}/series.nc",
    Life.KEPT,
    "its paths of the impact series",
    "Restore it from a backup.",
    never_changes=True,
)
VERIFICATION = Kind(
    "public/v1/bulletins/{start}/verification.json", Life.REBUILT, "its outcomes", _VERIFY
)
WITHDRAWAL = Kind(
    "public/v1/bulletins/{start}/withdrawal.json",
    Life.REBUILT,
    "why it is withdrawn, if it is",
    "`regimecast verify` writes it again if the index has its reason. Otherwise, run "
    "`regimecast withdraw` again.",
)
INDEX = Kind("public/v1/index.json", Life.REBUILT, "the list of bulletins", _VERIFY)
LATEST = Kind("public/v1/latest.json", Life.REBUILT, "a copy of the newest", _VERIFY)
OBSERVED = Kind("public/v1/observed.csv", Life.REBUILT, "the observed index", _VERIFY)
SITE_FILE = Kind(
    "public/{path}",
    Life.REBUILT,
    "pages, maps, tables, schemas and the feed",
    "`regimecast site` draws it again.",
)

# What goes with a bulletin
MEMBERS = Kind(
    "members/{start}-{bulletin}.npz",
    Life.KEPT,
    "a bulletin's ensemble members",
    "Restore it from a backup, or delete it and the redrawn page lacks the members.",
)
STAGED_TRAJECTORIES = Kind(
    "members/{start}-{bulletin}.nc",
    Life.DISPOSABLE,
    "trajectories that wait for publication; empty afterwards",
)
STAGED_SERIES = Kind(
    "members/series/{start}-{bulletin}.nc", Life.DISPOSABLE, "the same for the impact series"
)

# Releases
RELEASES = Kind(
    "releases/index.json",
    Life.KEPT,
    "every release, and whether it is in use, rejected or rolled back",
    "Restore it from a backup, or delete it and run `regimecast train`.",
)
MANIFEST = Kind(
    "releases/{release}/manifest.json",
    Life.KEPT,
    "what a release learned from, and its skill",
    _TRAIN,
)
MODEL = Kind("releases/{release}/model.npz", Life.KEPT, "its model", _TRAIN)
ERRORS = Kind("releases/{release}/errors.npz", Life.KEPT, "its headline's errors", _TRAIN)
OUT_OF_FOLD = Kind(
    "releases/{release}/out_of_fold.npz", Life.KEPT, "its out-of-fold forecasts", _TRAIN
)
TRAINED_VALUES = Kind(
    "releases/{release}/inputs.npz", Life.KEPT, "the final values that it was trained on", _TRAIN
)
DEFINITION = Kind(
    "definitions/{definition}.npz",
    Life.KEPT,
    "an index definition, without which its bulletins gain no more outcomes",
    "Restore it from a backup. `regimecast train` makes the newest one again if the analysis is "
    "unchanged.",
)

# The archive
CATALOGUE = Kind(
    "archive/catalogue.json",
    Life.KEPT,
    "the list of deliveries, with the runs that `forget` has taken out of use",
    "Restore it from a backup, or delete it and run `regimecast bootstrap`, which fetches "
    "everything again.",
)
DELIVERY = Kind(
    "archive/deliveries/{sha256}",
    Life.KEPT,
    "a delivery as it came; from open sources, its fields on the product's grid",
    "Restore it from a backup, or delete it and run `regimecast bootstrap`, which reads it again "
    "if its source still has it.",
)
FRESH_DAYS = Kind(
    "archive/fresh/{start}.npz",
    Life.KEPT,
    "what stood in for the days that ERA5 lacked at a start",
    "Restore it from a backup, or delete it: a replay of its start then fetches those days again.",
)
DRIVER = Kind(
    "archive/drivers/{driver}.npz", Life.REBUILT, "a driver's newest value for each day", _BOOTSTRAP
)
STRAYS = Kind(
    "archive/strays/{variable}-{file}.npz",
    Life.DISPOSABLE,
    "what a file's out-of-sequence days replaced, in case their dates were mistyped",
)
PATTERNS = Kind("archive/patterns/{sha256}.npz", Life.DISPOSABLE, "the official patterns")
ANALYSIS_YEAR = Kind(
    "archive/{variable}/{year}.npz", Life.REBUILT, "the newest analysis of each day", _BOOTSTRAP
)
ARRIVING = Kind("archive/arriving/{part}", Life.DISPOSABLE, "a part of an unfinished delivery")
JOBS = Kind("archive/jobs.json", Life.DISPOSABLE, "the jobs in the providers' queues")
GAPS = Kind("archive/gaps.json", Life.DISPOSABLE, "what the open sources were found to lack")
OPEN_ERA5 = Kind("archive/open_era5.json", Life.DISPOSABLE, "how far the copies of ERA5 reach")

# Saved work, the impact series, and the service's own notes
REDUCED_RUNS = Kind(
    "derived/{definition}/{delivery}.npz",
    Life.DISPOSABLE,
    "a delivery's runs, reduced to a few numbers a field",
    is_bulky=True,
)
SERIES = Kind(
    "impacts/series/{series}.npz",
    Life.ACCUMULATED,
    "an impact series' values",
    "It is read again from its file. If that holds only the newest days, restore it from a backup.",
)
SERIES_DOWNLOAD = Kind(
    "impacts/downloads/{address}", Life.DISPOSABLE, "the last good file from a series' address"
)
SERIES_RUNS = Kind(
    "impacts/runs/{pattern}.npz",
    Life.ACCUMULATED,
    "a model's runs of a series, from the files of one pattern",
    "They are read again from their files. If past runs have left those, restore it from a backup.",
)
GEFS_TEMPERATURE = Kind(
    "impacts/gefs/{kind}/{start}/{member}.npz",
    Life.DISPOSABLE,
    "a GEFS member's fields of 2 m temperature",
    "`regimecast bootstrap` fetches a reforecast again. A past real-time run is done without.",
    is_bulky=True,
)
VERIFIED = Kind("verification/ledger.json", Life.DISPOSABLE, "what each start was verified with")
DRAWN = Kind("site/ledger.json", Life.DISPOSABLE, "what has been drawn")
LAST_TRAINING = Kind("operation/training.json", Life.DISPOSABLE, "what the last training met")
TRIGGERS = Kind("operation/triggers.npz", Life.DISPOSABLE, "what a training would meet now")
WATCH = Kind("operation/watch.json", Life.DISPOSABLE, "when `watch` last ran")
RECEIPTS = Kind(
    "operation/notified/{message}.json",
    Life.DISPOSABLE,
    "who has had a message; without it, they may get it again",
)

# In the order above: a key is of the first kind that it fits.
KINDS = tuple(value for value in list(globals().values()) if isinstance(value, Kind))
_UNDECLARED = Kind(
    "{path}", Life.KEPT, "what regimecast did not write", "Restore it from a backup."
)


def kind_of(key: str) -> Kind:
    return next((kind for kind in KINDS if kind.fields(key) is not None), _UNDECLARED)


def is_disposable(key: str) -> bool:
    return kind_of(key).life == Life.DISPOSABLE
