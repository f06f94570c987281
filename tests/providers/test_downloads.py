"""The drivers and the official patterns."""

import hashlib
from datetime import date, timedelta

import numpy as np
import pytest

from postproc.cases.delays import Protocol, first_usable_start
from postproc.errors import InputError, ServiceError
from postproc.names import DRIVERS
from postproc.regimes.patterns import templates
from tasks.archive.catalogue import read_catalogue
from tasks.archive.driver_places import driver_places
from tasks.archive.drivers import archived_driver
from tasks.sources.drivers import fetch_drivers, stopped_drivers
from tasks.sources.patterns import load_patterns
from tests.standins.server import FOR_EVER
from tests.standins.sites import PUBLISHED_INDEX, package
from tests.worlds import snapshot

NAO = '[drivers]\nnao = "default"'
FILES = '[analysis]\nsource = "files"\nfiles = "z.nc"\n'


def test_which_drivers_are_used_without_a_table(small):
    places = driver_places(small("").settings)
    assert tuple(places) == DRIVERS and places["spv"] is None
    assert set(driver_places(small(FILES).settings)) == set(DRIVERS) - {"spv"}
    assert driver_places(small(f'{FILES}[ensemble]\nsource = "none"').settings) == {}


def test_every_driver_is_fetched_as_its_causal_index(small):
    service = small("")
    assert (
        fetch_drivers(service.settings, service.store)
        == stopped_drivers(service.settings, service.store)
        == []
    )
    indices = {d.driver: d.index for d in read_catalogue(service.store).deliveries}
    assert indices == {"mjo": "romi", "qbo": "qbo-50hpa", "enso": "nino34-weekly", "sst": "tna"} | (
        dict.fromkeys(("nao", "ao", "aao"), "cpc-daily")
    )


def test_each_version_is_kept_once(live, small, time):
    service, versions = small(NAO), []
    for days in (0, 3):
        time.skip(days=days)
        versions.append(live.sites.file("nao"))
        assert (
            fetch_drivers(service.settings, service.store)
            == fetch_drivers(service.settings, service.store)
            == []
        )
    assert [service.store.read(d.key) for d in read_catalogue(service.store).deliveries] == versions


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (403, "was refused (HTTP 403)"),
        (503, "could not be fetched (HTTP 503)"),
        ("cut", "could not be fetched"),
        (b"<!DOCTYPE html><html>Moved</html>", "web page"),
        (b"date,value\n2026-01-10,0.5\n2026-01-11,0.7\n", "used to hold the index 'cpc-daily'"),
    ],
)
def test_a_bad_fetch_is_reported_and_changes_nothing(live, small, tmp_path, fault, cause):
    service = small(NAO)
    fetch_drivers(service.settings, service.store)
    before = snapshot(tmp_path / "store")
    if isinstance(fault, int):
        live.sites.fail("nao", fault, times=FOR_EVER)
    else:
        live.sites.script("nao", fault, FOR_EVER)
    (words,) = fetch_drivers(service.settings, service.store)
    assert cause in words and snapshot(tmp_path / "store") == before


def test_a_shorter_copy_loses_no_day(live, small):
    service = small(NAO)
    fetch_drivers(service.settings, service.store)
    before, lines = archived_driver(service.store, "nao"), live.sites.file("nao").splitlines(True)
    live.sites.script("nao", b"".join(lines[:1] + lines[50:100] + lines[200:300]))
    assert fetch_drivers(service.settings, service.store) == []
    assert archived_driver(service.store, "nao").identical(before)


def test_an_index_that_has_stopped_is_reported(live, small):
    service = small(NAO)
    live.sites.last_days["nao"] = date(2026, 1, 7)
    fetch_drivers(service.settings, service.store)
    assert (
        "has stopped: its last value is for 2026-01-07"
        in stopped_drivers(service.settings, service.store)[0]
    )
    live.sites.last_days["nao"] = date(2026, 1, 8)
    assert (
        fetch_drivers(service.settings, service.store)
        == stopped_drivers(service.settings, service.store)
        == []
    )


def test_tna_is_neither_used_early_nor_reported_as_stopped_before_its_update(small, time):
    service = small('[drivers]\nsst = "default"')
    for _ in range(5):
        time.skip(days=7)
        fetch_drivers(service.settings, service.store)
        assert stopped_drivers(service.settings, service.store) == []
    series = archived_driver(service.store, "sst")
    usable = first_usable_start("sst", series, Protocol.OPERATIONAL)[-1]
    assert (str(series["day"].values[-1])[:7], str(usable)) == ("2025-10", "2026-01-29")


def test_a_key_in_an_address_is_neither_stored_nor_shown(live, small, tmp_path):
    url = driver_places(small(NAO).settings)["nao"].replace("//", "//me:hush@") + "?key=hush"
    service = small(f'[drivers]\nnao = "{url}"')
    assert fetch_drivers(service.settings, service.store) == []
    live.sites.fail("nao", 404)
    assert "hush" not in fetch_drivers(service.settings, service.store)[0] + str(
        snapshot(tmp_path / "store")
    )


def test_a_key_in_the_path_of_an_address_is_not_stored(live, small, tmp_path, monkeypatch):
    key, answer = "s3cr3t-in-the-path", live.sites.answer
    monkeypatch.setenv("MY_API_KEY", key)
    live.sites.answer = lambda how, path, *rest: answer(how, path.removeprefix(f"/{key}"), *rest)
    url = driver_places(small(NAO).settings)["nao"].replace(live.sites.url, "")
    service = small(f'[drivers]\nnao = "{live.sites.url}/{key}{url}"')
    assert fetch_drivers(service.settings, service.store) == []
    assert archived_driver(service.store, "nao") is not None
    assert not any(key.encode() in content for content in snapshot(tmp_path / "store").values())


def test_the_official_patterns_are_downloaded_once(live, small):
    reopened = small()
    patterns, scale = load_patterns(reopened.settings, reopened.store)
    np.testing.assert_allclose(patterns, templates(), atol=1e-6)
    assert scale.norm.shape == (366,) and scale.norm.argmax() == 15
    calls = len(live.sites.calls)
    reopened = small()
    again, same_scale = load_patterns(reopened.settings, reopened.store)
    assert len(live.sites.calls) == calls
    assert np.array_equal(again, patterns) and np.array_equal(same_scale.std, scale.std)


@pytest.mark.parametrize("fault", ["404", "SHA256", "self-check"])
def test_patterns_that_cannot_be_trusted_are_not_used(live, small, fault):
    wrong = package((PUBLISHED_INDEX[0] + 0.001, *PUBLISHED_INDEX[1:]))
    digest = {"patterns_sha256": hashlib.sha256(wrong).hexdigest()} if fault == "self-check" else {}
    service = small(**digest)
    live.sites.fail("package", 404) if fault == "404" else live.sites.script("package", wrong)
    with pytest.raises(ServiceError, match=f"{fault}.*set regimes.patterns to its path"):
        load_patterns(service.settings, service.store)
    assert service.store.keys("archive/") == []


def test_slow_downloads_have_deadlines(small, monkeypatch):
    for module in ("web", "zenodo"):
        monkeypatch.setattr(f"tasks.sources.{module}.LONGEST_DOWNLOAD", timedelta(-1))
    service = small(NAO)
    assert "ReadTimeout" in fetch_drivers(service.settings, service.store)[0]
    with pytest.raises(ServiceError, match="took over an hour"):
        load_patterns(service.settings, service.store)
    assert service.store.keys("archive/") == []


def test_a_local_copy_of_the_zip_serves(live, small, tmp_path):
    service = small('[regimes]\npatterns = "copy.zip"')
    (tmp_path / "copy.zip").write_bytes(package())
    assert load_patterns(service.settings, service.store)[1] is not None and not live.sites.calls
    (tmp_path / "copy.zip").write_bytes(package()[:-100])
    with pytest.raises(InputError, match=r"copy\.zip: the zip cannot be read"):
        load_patterns(service.settings, service.store)
