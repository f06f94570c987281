"""Reading a store as a consumer's program would."""

import json

import pandas as pd
import pytest

from tasks.bulletin.drafting import Forecaster
from tasks.sources import read_local_sources


def _refuse(constant):
    raise AssertionError(f"{constant} is not JSON")


def public(folder, name):
    text = (folder / "store/public/v1" / name).read_text()
    return json.loads(text, parse_constant=_refuse)


def bulletin_of(folder, start):
    return public(folder, f"bulletins/{start}/bulletin.json")


def verified_weeks(folder, start):
    name = f"bulletins/{start}/verification.json"
    if not (folder / "store/public/v1" / name).exists():
        return {}
    return {week["week"]: week for week in public(folder, name)["weeks"]}


def numbers(bulletin):
    """Every forecast number, labelled as in a hindcast."""
    return pd.Series(
        {
            (bulletin["start"], week["week"], method, quantity, regime): value
            for week in bulletin["weeks"]
            for method, quantities in week["methods"].items()
            for quantity, values in quantities.items()
            for regime, value in values.items()
        }
    )


def drafted(service, start):
    """The bulletin that `issue` would publish now, without Prefect."""
    read_local_sources(service.settings, service.store)
    return Forecaster(service.settings, service.store, [start]).draft(start).bulletin


LOSSES = pytest.mark.parametrize("how", ["deleted", "cut"])


def lose(store, key, how):
    content = store.read(key)
    store.delete(key) if how == "deleted" else store.write(key, content[: len(content) // 2])
