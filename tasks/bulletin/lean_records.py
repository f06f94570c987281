"""How each regime's leans did in a release's own tests."""

from contextlib import suppress
from itertools import product
from typing import get_args

import numpy as np

from postproc.names import MAIN_WEEK
from postproc.verification.leans import lean_record
from tasks.base.store.objects import Damaged, Objects
from tasks.bulletin.parts import Regime
from tasks.bulletin.schema import LeanRecord
from tasks.bulletin.wording import LEAN
from tasks.releases.out_of_fold import load_out_of_fold


def lean_records(store: Objects, release: str, season: int) -> list[LeanRecord]:
    """Towards and away from each regime, for starts in this season. Empty if the tests are lost."""
    tests = None
    with suppress(Damaged):
        tests = load_out_of_fold(store, release)
    if tests is None:
        return []
    shares = tests.sel(quantity="share_active", week=MAIN_WEEK)
    shares = shares.isel(start=shares["season"].values == season)
    years = len(np.unique(shares["year"]))
    records = []
    for regime, more in product(get_args(Regime), (True, False)):
        record = LeanRecord(regime=regime, direction="more" if more else "less", years=years)
        if found := lean_record(shares.sel(regime=regime), more=more, least=LEAN):
            rate, chance = found
            record.leans, record.came_true = rate.cases, round(rate.value * rate.cases)
            record.chance = round(chance, 4)
            if rate.interval:
                record.verdict = "some" if rate.interval[0] > chance else "none"
        records.append(record)
    return records
