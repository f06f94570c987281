"""From the real record to verified bulletins, by the commands that a user types."""

from datetime import date

import pandas as pd
import pytest

from postproc.names import QUANTITIES, REGIMES
from tests.cycle.published import bulletin_of, numbers, public, verified_weeks
from tests.worlds import real_settings, snapshot

METHODS = {"climatology", "mjo_climatology", "spv_climatology", "markov", "lim", "network", "blend"}


def test_a_winter_on_the_real_record(cli, tmp_path, monkeypatch):
    (tmp_path / "regimecast.toml").write_text(real_settings())
    monkeypatch.setenv("REGIMECAST_TRAINING__NETWORK_SEEDS", "1")
    cli("bootstrap").succeeded()
    assert "is promoted" in cli("train", "--until", "2009-06-30").succeeded().out
    issued = cli("issue", "--start", "2009-12-14", "--through", "2010-03-29").succeeded()
    assert "Greenland blocking" in issued.out
    assert str(tmp_path / "store/public/v1/bulletins/2010-03-29/bulletin.json") in issued.out
    assert (tmp_path / "store/public/index.html").exists()

    starts = [entry["start"] for entry in public(tmp_path, "index.json")["bulletins"]]
    assert len(starts) == 31
    assert starts == sorted(starts, reverse=True)
    assert public(tmp_path, "latest.json") == bulletin_of(tmp_path, "2010-03-29")
    bulletin = bulletin_of(tmp_path, "2010-01-04")
    assert (bulletin["kind"], bulletin["degraded"], bulletin["headline"]) == ("replay", [], "blend")
    assert bulletin["state"]["day"] == "2009-12-31"
    assert sum(bulletin["state"]["probability"].values()) == pytest.approx(1)
    assert bulletin["provenance"]["inputs"] == {
        "analysis": "2009-12-31",
        "mjo": "2009-12-29",
        "spv": "2009-12-31",
    }
    week = bulletin["weeks"][1]
    assert (week["week"], week["first_day"], week["last_day"]) == (3, "2010-01-19", "2010-01-25")
    assert week["methods"].keys() >= METHODS
    for forecast in week["methods"].values():
        assert [tuple(forecast[quantity]) for quantity in QUANTITIES] == [REGIMES] * 3
        assert sum(forecast["dominant"].values()) == pytest.approx(1)

    # `issue` verified only what was known at its own issue time.
    assert list(verified_weeks(tmp_path, "2010-02-22")) == [2, 3]
    assert list(verified_weeks(tmp_path, "2010-02-25")) == [2]
    cli("verify").succeeded()
    assert all(list(verified_weeks(tmp_path, start)) == [2, 3, 4] for start in starts)
    verified = verified_weeks(tmp_path, "2009-12-14")[3]
    assert verified["observed"]["share_active"]["GL"] == 1
    forecast = bulletin_of(tmp_path, "2009-12-14")["weeks"][1]["methods"]["blend"]["share_active"]
    misses = pd.Series(forecast) - pd.Series(verified["observed"]["share_active"])
    assert verified["scores"]["blend"]["share_active"] == pytest.approx((misses**2).mean())

    before = snapshot(tmp_path / "store")
    cli("issue", "--start", "2010-01-04").succeeded()
    cli("verify", "--as-of", "2010-01-01").succeeded()
    assert "nothing was published" in cli("issue", "--start", "2011-07-04", "--preview").out
    cli("hindcast", "--from", "2009-12-14", "--through", "2010-03-29", "--out", "h.csv").succeeded()
    assert snapshot(tmp_path / "store") == before

    hindcast = pd.read_csv(tmp_path / "h.csv")
    assert ",".join(hindcast) == (
        "start,week,method,quantity,regime,forecast,observed,known_at,first_day,last_day"
    )
    hindcast = hindcast.set_index(list(hindcast)[:5]).sort_index()
    published = pd.concat([numbers(bulletin_of(tmp_path, start)) for start in starts]).sort_index()
    assert hindcast.index.tolist() == published.index.tolist()
    assert (hindcast["forecast"].to_numpy() - published).abs().max() < 1e-6
    assert hindcast["observed"]["2009-12-14", 3, "blend", "share_active", "GL"] == 1


def test_a_week_is_verified_36_days_after_its_start(cli, real_record, tmp_path):
    start = date(2010, 1, 4)
    cli("issue", "--start", start).succeeded()
    cli("verify", "--as-of", "2010-02-08").succeeded()
    assert list(verified_weeks(tmp_path, start)) == [2]
    cli("verify", "--as-of", "2010-02-09").succeeded()
    assert list(verified_weeks(tmp_path, start)) == [2, 3]


def test_the_newest_start_is_the_newest_that_the_files_reach(cli, real_record, tmp_path):
    cli("issue").succeeded()
    cli("issue", "--start", "2010-07-05").succeeded()
    assert public(tmp_path, "latest.json")["start"] == "2013-01-03"
