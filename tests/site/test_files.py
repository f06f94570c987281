"""The files for programs, read by other people's tools."""

import json
import re
import subprocess
import sys
from datetime import date, timedelta
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import feedparser
import jsonschema
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from flows.service import Service
from postproc.names import QUANTITIES, REGIMES
from tasks.bulletin.published import read_members
from tasks.site import update_site
from tests.commands import BIN, run_program
from tests.site.example import (
    DEGRADED,
    NEWEST,
    REASON,
    STARTS,
    TITLE,
    VERIFIED,
    WITHDRAWN,
    read_json,
)

CONSUMERS = Path(__file__).parents[2] / "docs" / "consumers.md"


def schema(public, name):
    return json.loads((public / f"v1/{name}.schema.json").read_text())


def test_every_document_follows_its_schema(public):
    paths = [path for path in public.rglob("*.json") if not path.name.endswith(".schema.json")]
    assert {p.stem for p in paths} == {"bulletin", "latest", "verification", "index", "withdrawal"}
    for path in paths:
        rules = schema(public, path.stem.replace("latest", "bulletin"))
        jsonschema.Draft202012Validator(rules).validate(json.loads(path.read_text()))


@pytest.mark.parametrize("spoil", [{"AT": 1.2}, {"XX": 0.1}, {"GL": None}])
def test_the_schema_refuses_a_wrong_probability(public, spoil):
    bulletin = read_json(public, NEWEST)
    bulletin["weeks"][1]["methods"]["blend"]["dominant"] |= spoil
    assert not jsonschema.Draft202012Validator(schema(public, "bulletin")).is_valid(bulletin)


@pytest.mark.parametrize("start", [DEGRADED, VERIFIED])
def test_csv_and_netcdf_hold_the_numbers_of_the_json(site, public, start):
    folder, bulletin = public / f"v1/bulletins/{start}", read_json(public, start)
    table = pd.read_csv(folder / "bulletin.csv").rename(columns={"forecast": "blend"})
    table = table.set_index(["week", "quantity", "regime"]).sort_index()
    dataset = xr.load_dataset(folder / "bulletin.nc")
    dataset = dataset.set_index(regime="regime_name", method="method_name")
    for week in bulletin["weeks"]:
        own = dataset.sel(week=week["week"], regime=list(REGIMES))
        assert str(own["time"].values)[:10] == week["first_day"]
        for method, activity in week["methods"].items():
            for quantity in QUANTITIES:
                expected = pytest.approx(list(activity[quantity].values()), abs=1e-12)
                assert own[quantity].sel({"method": method}).values == expected
                assert (
                    table.loc[week["week"], quantity].loc[list(REGIMES), method].values == expected
                )
    members = dataset["member_index"].transpose("member", "day", "regime")
    np.testing.assert_array_equal(members, read_members(site.store, start)["index"])
    assert members.attrs["source"] == ("lim" if start == DEGRADED else "ensemble")
    assert str(members["day"].values[0])[:10] == str(start)


def test_the_netcdf_passes_the_cf_checker(public):
    path = public / f"v1/bulletins/{NEWEST}/bulletin.nc"
    options = "--test=cf:1.8", "--criteria=strict", path
    outcome = run_program(*options, program=BIN / "compliance-checker")
    assert outcome.status == 0, outcome.out + outcome.err


def test_the_history_has_every_forecast_and_says_when_each_outcome_became_known(public):
    history = pd.read_csv(public / "v1/history.csv")
    assert history.groupby("start").size().to_dict() == {str(s): 3 * 3 * 7 + 2 * 3 for s in STARTS}
    assert set(history["start"][history["degraded"]]) == {str(DEGRADED)}
    assert set(history["kind"]) == {"simulated"}
    assert (history["observed"].isna() == history["verified_at"].isna()).all()
    assert history[history["start"] == str(NEWEST)]["observed"].isna().all()

    rows = history[history["start"] == str(WITHDRAWN)]
    assert set(rows["withdrawn"]) == {f"'{REASON}"}
    assert history["withdrawn"].count() == len(rows)
    assert rows[rows["week"] == 4]["observed"].isna().all()
    verification = read_json(public, WITHDRAWN, "verification.json")
    for week in verification["weeks"]:
        own = rows[(rows["week"] == week["week"]) & (rows["quantity"] == "share_active")]
        assert own["observed"].tolist() == pytest.approx(
            [*week["observed"]["share_active"].values()]
        )
        assert set(own["verified_at"]) == {week["verified_at"]}
        assert set(own["preliminary"]) == {week["preliminary"]}
    assert len(verification["impacts"]) == 2
    for outcome in verification["impacts"]:
        (came,) = rows[(rows["series"] == outcome["name"]) & (rows["observed"] == 1)].itertuples()
        assert (came.tercile, came.observed_mean) == (outcome["tercile"], outcome["mean"])
        side = int(came.observed_mean >= came.lower_limit) + (came.observed_mean > came.upper_limit)
        assert came.tercile == ("below", "normal", "above")[side]


def test_the_feed_is_atom_and_marks_what_is_not_a_plain_live_bulletin(public):
    feed = feedparser.parse((public / "feed.xml").read_bytes())
    assert (feed.version, feed.bozo, feed.feed.title) == ("atom10", False, TITLE)
    entries = dict(zip(reversed(STARTS), feed.entries, strict=True))
    assert all("[simulated]" in entry.title for entry in feed.entries)
    assert "[degraded]" in entries[DEGRADED].title
    assert entries[WITHDRAWN].title.startswith("[withdrawn]")
    assert entries[WITHDRAWN].summary == f"Withdrawn: {REASON}"
    assert entries[NEWEST].title.endswith(read_json(public, NEWEST)["outlook"]["title"])
    assert len({entry.id for entry in feed.entries}) == len(STARTS)


def test_a_site_address_makes_the_feeds_links_whole_and_keeps_its_ids(site, tmp_path, monkeypatch):
    before = feedparser.parse(site.store.read("public/feed.xml"))
    monkeypatch.setenv("REGIMECAST_SITE__URL", "http://127.0.0.1/regimes/")
    reopened = Service.open(tmp_path / "regimecast.toml")
    assert update_site(reopened.settings, reopened.store, []) == []
    after = feedparser.parse(site.store.read("public/feed.xml"))
    assert after.entries[0].link == f"http://127.0.0.1/regimes/bulletins/{NEWEST}.html"
    assert [entry.id for entry in after.entries] == [entry.id for entry in before.entries]


def test_the_change_weights_the_earlier_weeks_by_the_days_they_share(public):
    assert read_json(public, VERIFIED)["change"] is None
    earlier, later = read_json(public, VERIFIED), read_json(public, WITHDRAWN)

    def departure(bulletin, day):
        week = next(w for w in bulletin["weeks"] if w["first_day"] <= str(day) <= w["last_day"])
        said, usual = (week["methods"][m]["share_active"] for m in ("blend", "climatology"))
        return np.array([said[regime] - usual[regime] for regime in REGIMES])

    days = [date.fromisoformat(later["weeks"][1]["first_day"]) + timedelta(n) for n in range(7)]
    steps = np.mean([departure(later, day) - departure(earlier, day) for day in days], axis=0)
    assert later["change"]["shared_days"] == {"3": 4, "4": 3}
    assert list(later["change"]["difference"].values()) == pytest.approx(steps, abs=1e-8)


def test_the_examples_in_the_docs_run(public, tmp_path, monkeypatch):
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=public)
    )
    monkeypatch.setenv("SITE", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```(sh|python)\n(.*?)```", CONSUMERS.read_text(), re.DOTALL)
    shell, python = ("".join(code for own, code in blocks if own == k) for k in ("sh", "python"))
    python += "\nassert len(errors) == 3 and own_week.sizes == {'regime': 7}"
    python += "\nassert 0 < own_week.max() <= 1 and len(known) < len(history)"
    Thread(target=server.serve_forever, daemon=True).start()
    try:
        subprocess.run(["bash", "-euo", "pipefail", "-c", shell], check=True)
        done = subprocess.run([sys.executable, "-c", python], capture_output=True, text=True)
    finally:
        server.shutdown()
        server.server_close()
    assert done.returncode == 0, done.stderr
    assert read_json(public, NEWEST)["outlook"]["title"] in done.stdout
