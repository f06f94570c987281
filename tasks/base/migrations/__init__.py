"""All that is known of older formats. An old object becomes today's as it is read.

    archive.py     the catalogue, and the archive's arrays
    releases.py    releases, their list and their index definitions
    published.py   bulletins and verifications, which gain fields within one `schema_version`

Reading writes nothing. An object is stored in today's format when it next changes, in one step, so
a run may be killed at any point. Bulletins, deliveries and releases are never rewritten.

To change what an object holds, write a function that edits the old values in place, and list it
last in `MIGRATIONS`. It is given the result of those before it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from tasks.base.migrations import archive, published, releases

# Of private objects. Raise it in each release that lists a new migration of one.
FORMAT_VERSION = 3

# A JSON object, or the arrays of a `.npz`, by name.
Values = dict[str, Any]


@dataclass(frozen=True)
class Migration:
    """One change to one kind of object."""

    keys: str  # a pattern
    last_version: int  # the newest that may need it
    edit: Callable[..., None]
    # The name of a JSON object in the same folder, which `edit` is also given, in today's format.
    beside: str | None = None


MIGRATIONS = (
    Migration("releases/index.json", 1, releases.add_analysis_delays),
    Migration("releases/*/manifest.json", 1, releases.list_ensembles),
    Migration("releases/*/model.npz", 1, releases.complete_model, beside="manifest.json"),
    Migration("definitions/*.npz", 1, releases.add_cell_areas),
    Migration("releases/*/manifest.json", 2, releases.mark_skill_unproven),
    Migration("releases/*/manifest.json", 2, releases.add_model_ids),
    Migration("releases/*/model.npz", 2, releases.name_first_models_fits, beside="manifest.json"),
    Migration("releases/*/model.npz", 2, releases.give_raw_ensembles_no_prior),
    # Version 2 stored the entries of version 1 again without these changes.
    Migration("archive/catalogue.json", 2, archive.name_ordered_areas),
    Migration("archive/catalogue.json", 2, archive.redact_addresses),
    Migration("archive/jobs.json", 2, archive.rename_deferred_orders),
    Migration("operation/training.json", 2, releases.forget_worded_changes),
    Migration("public/v1/bulletins/*/bulletin.json", 1, published.complete_bulletin),
    Migration("public/v1/latest.json", 1, published.complete_bulletin),
    Migration("public/v1/bulletins/*/verification.json", 1, published.complete_verification),
)


def migrate(
    key: str, version: int, values: Values, read_beside: Callable[[str], Values] | None = None
) -> None:
    """Bring the values of an object of this version into today's format, in place.

    Args:
        read_beside: Reads a JSON object in the same folder by its name.
    """
    for migration in MIGRATIONS:
        if version > migration.last_version or not fnmatchcase(key, migration.keys):
            continue
        if migration.beside:
            assert read_beside, f"{key} must be read from its store"
            migration.edit(values, read_beside(migration.beside))
        else:
            migration.edit(values)
