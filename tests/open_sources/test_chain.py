"""From `init` to a bulletin with GEFS, with no token, against the stand-ins."""

import json
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from flows.issue import issue_flow
from flows.live import describe_next
from flows.service import Service
from postproc.regimes.grid import LATITUDES, LONGITUDES
from tasks.archive.catalogue import Delivery
from tasks.archive.gridded import write_gridded
from tasks.archive.intake import intake
from tasks.base.settings.template import write_template
from tasks.bulletin.schema import Bulletin
from tasks.operation.backlog import needs_quick_archive, work_owed
from tasks.sources.open_era5.source import OpenEra5
from tests.open_sources.conftest import ISSUE_TIME, START


@pytest.fixture
def settings(live, monkeypatch):
    """Short of the defaults only in the length of the record and the number of methods."""
    monkeypatch.setenv("REGIMECAST_PROVIDERS__REFORECAST_YEARS", "2")
    monkeypatch.setenv("REGIMECAST_PROVIDERS__GEFS_MEMBERS", "2")
    monkeypatch.setenv("REGIMECAST_PROVIDERS__CONNECTIONS", "2")
    monkeypatch.setenv("REGIMECAST_TRAINING__METHODS", '["markov", "lim", "ensemble"]')


def archive_early_years(store, globe):
    """As if a bootstrap had been stopped late. `rehearsal.py` downloads every year."""
    days = np.arange("2015-01-01", "2022-12-01", dtype="datetime64[D]")
    heights = globe.world.heights(np.arange(len(days)), LATITUDES, LONGITUDES)
    with intake(store) as arrivals:
        write_gridded(
            path := arrivals.scratch / "fields", "height", {"day": days, "values": heights}
        )
        arrivals.examine(path, Delivery(name="early years", source="open", kind="analysis"))


def test_a_first_bulletin_with_no_account(settings, live, time, offline_cli, tmp_path):
    cli = offline_cli
    cli("init").succeeded()
    service = Service.open(None)
    archive_early_years(service.store, live.arco.weather)
    assert needs_quick_archive(service.settings, service.store)
    log = cli("bootstrap", "--quick").succeeded().err
    assert log.index("Total: ") < log.index("MB/s")
    assert "train" in work_owed(service.settings, service.store)

    cli("train").succeeded()
    assert list(work_owed(service.settings, service.store)) == ["issue", "bootstrap"]
    live.gefs.requests.clear()
    issue_flow.fn(None, wait=False)
    assert all(".f000" in key for key, _ in live.gefs.requests)
    path = tmp_path / f"store/public/v1/bulletins/{START}/bulletin.json"
    bulletin = json.loads(path.read_text())
    assert (bulletin["kind"], bulletin["issued_at"][:13]) == ("live", "2023-02-07T05")
    ensemble, provenance = bulletin["ensemble"], bulletin["provenance"]
    assert (ensemble["source"], ensemble["members"], ensemble["cycle"]) == ("gefs", 2, "GEFSv12")
    assert ensemble["bias_corrected"] and ensemble["in_headline"] and not bulletin["degraded"]
    assert provenance["inputs"]["analysis"] == "2023-02-07"
    assert (provenance["cut_off"], provenance["analysis_filled_from"]) == (
        "2023-02-01",
        "2023-02-02",
    )
    assert list(work_owed(service.settings, service.store)) == ["bootstrap"]
    page = tmp_path / "store/public/index.html"
    assert "Copernicus" in page.read_text() and "NOAA does not endorse" in page.read_text()
    assert not live.cds.calls and not live.ecds.calls

    # ERA5 brings other numbers for the filled days, which a replay must not know.
    def replay():
        cli("hindcast", "--from", START, "--through", START, "--out", "h.csv").succeeded()
        return pd.read_csv(tmp_path / "h.csv").query("method == 'lim'")["forecast"]

    as_issued = replay()
    time.skip(days=45)
    live.arco.excess = lambda day: 40.0 * (day.month == 2 and day.day < 8)
    assert OpenEra5(service.settings, service.store).top_up(()) == []
    pd.testing.assert_series_equal(replay(), as_issued)
    (tmp_path / f"store/archive/fresh/{START}.npz").unlink()
    assert not replay().equals(as_issued)


def test_live_uses_its_ensemble_and_never_waits(settings, live, time, cli, tmp_path):
    folder = tmp_path / "regimecast-live"
    config = write_template(str(folder / "regimecast.toml"), with_ecmwf=False)
    archive_early_years(Service.open(config).store, live.arco.weather)
    live.gefs.lateness = timedelta(hours=4)

    printed = cli("live").succeeded().out
    bulletin = json.loads((folder / "store/public/v1/latest.json").read_text())
    assert time.moment - ISSUE_TIME < timedelta(minutes=1)
    assert (bulletin["start"], bulletin["degraded"]) == ("2023-02-02", [])
    assert "from 2023-02-06, was due on Tuesday 2023-02-07 05:00 UTC" in printed
    assert "weight is assumed" in printed
    ensemble = bulletin["ensemble"]
    assert ensemble["bias_corrected"] and ensemble["in_headline"] and ensemble["weight_assumed"]
    assert bulletin["weeks"][0]["weights"]["ensemble"] > 0.1
    assert bulletin["trajectories"]["ensembles"] == ["gefs"]
    assert "weight in this forecast is assumed" in (folder / "store/public/index.html").read_text()

    time.skip(days=-1)
    told = describe_next(Service.open(config).settings.schedule, Bulletin(**bulletin))
    assert "from 2023-02-06, is due on Tuesday 2023-02-07 05:00 UTC" in told
