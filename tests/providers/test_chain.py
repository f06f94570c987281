"""From an empty folder to a verified bulletin, by the commands, against the stand-ins."""

import json
from datetime import date

import numpy as np
import pytest

from flows.service import Service
from postproc.names import DRIVERS, REGIMES
from tasks.archive.catalogue import read_catalogue
from tasks.sources.progress import backfill_complete, model_cycles
from tests.standins.datastore import TOKEN
from tests.worlds import snapshot


@pytest.fixture
def settings(live, monkeypatch):
    """Short of the defaults only in the length of the record and the number of methods."""
    monkeypatch.setenv("REGIMECAST_PROVIDERS__REFORECAST_YEARS", "8")
    monkeypatch.setenv("REGIMECAST_TRAINING__METHODS", '["markov", "ensemble"]')


def test_a_first_deployment(settings, live, time, cli, tmp_path):
    def published(name, start="2026-01-12"):
        return json.loads((tmp_path / "store/public/v1/bulletins" / start / name).read_text())

    (tmp_path / "regimecast.toml").touch()  # the default sources: ERA5 from CDS, and ECDS
    assert "FAILED" not in cli("doctor").succeeded().out
    assert not snapshot(tmp_path / "store")

    trials = len(live.cds.jobs) + len(live.ecds.jobs)
    said = cli("bootstrap", "--quick").succeeded().err
    requests = len(live.cds.jobs) + len(live.ecds.jobs) - trials
    assert said.index(f"ECDS: {requests} request(s)") < said.index("Fetched the")
    reopened = Service.open(None)
    assert not backfill_complete(reopened.settings, reopened.store)

    cli("train").succeeded()
    live.weather.set_delay *= 100  # no more sets, to keep this short
    cli("issue").succeeded()
    bulletin = published("bulletin.json")
    assert (bulletin["kind"], bulletin["degraded"]) == ("live", [])
    assert bulletin["ensemble"]["members"] == live.weather.members
    assert bulletin["ensemble"]["bias_corrected"] and bulletin["ensemble"]["in_headline"]
    sets = {str(d.set_date) for d in read_catalogue(reopened.store).deliveries if d.set_date}
    assert set(bulletin["ensemble"]["reforecast_set_dates"]) == sets and len(sets) >= 3
    assert all(bulletin["provenance"]["inputs"][name] for name in DRIVERS)
    reopened = Service.open(None)
    assert model_cycles(reopened.settings, reopened.store) == [bulletin["ensemble"]["cycle"]]

    time.skip(days=45)
    cli("verify").succeeded()
    assert published("verification.json")["preliminary"]
    time.skip(days=100)
    cli("verify").succeeded()
    verification = published("verification.json")
    assert not verification["preliminary"] and len(verification["weeks"]) == 3

    # The index that was verified is that of the provider's own fields.
    days = [date.fromordinal(date(2026, 1, 17).toordinal() + n) for n in range(27)]
    (tmp_path / "z.grib").write_bytes(b"".join(live.weather.analyses(0, days, (90, -81, 30, 42))))
    rows = [line.split(",") for line in cli("index", "z.grib").succeeded().out.splitlines()]
    week_3 = np.array([row[4:11] for row in rows[11:18]], dtype=float)
    verified = [verification["weeks"][1]["index"][regime] for regime in REGIMES]
    np.testing.assert_allclose(week_3.T, verified, atol=2e-4)
    assert not any(TOKEN.encode() in data for data in snapshot(tmp_path / "store").values())
