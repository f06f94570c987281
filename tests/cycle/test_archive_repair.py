"""Lost and damaged parts of the archive, and `doctor`'s search for them."""

from datetime import date

import numpy as np
import pytest

from postproc.errors import InputError
from tasks.archive.analyses import last_archived_day
from tasks.archive.catalogue import read_catalogue
from tasks.archive.repair import repair_archive
from tasks.base.store.formats import read_arrays
from tasks.operation.audit import find_damage
from tasks.sources import top_up
from tests import gribs
from tests.cycle.published import LOSSES, lose
from tests.worlds import deploy

SETTINGS = """
[analysis]
source = "files"
files = ["analyses/*.grib"]
[ensemble]
source = "files"
files = ["run.grib"]
[regimes]
patterns = "fit"
[drivers]
nao = "nao.csv"
"""
YEAR, DRIVER = "archive/height/2009.npz", "archive/drivers/nao.npz"


def field(seed):
    shape = tuple(map(len, gribs.BOX))
    return 5500 + 50 * np.random.default_rng(seed).standard_normal(shape)


@pytest.fixture
def service(tmp_path):
    """Three files of analyses, with none for 2010, a run and a driver."""
    (tmp_path / "analyses").mkdir()
    files = {
        "a": ["2008-12-31", "2009-01-01"],
        "b": ["2009-06-01"],
        "c": ["2009-12-31", "2011-01-01"],
    }
    for name, days in files.items():
        fields = (gribs.era5(field(int(day.replace("-", ""))), day, name="gh") for day in days)
        (tmp_path / f"analyses/{name}.grib").write_bytes(b"".join(fields))
    run = (gribs.forecast(field(lead), "2011-01-03", 24 * lead) for lead in range(3))
    (tmp_path / "run.grib").write_bytes(b"".join(run))
    (tmp_path / "nao.csv").write_text("date,value\n2009-01-01,0.5\n2009-01-02,0.7\n2009-01-03,1\n")
    service = deploy(tmp_path, SETTINGS)
    assert top_up(service.settings, service.store) == [] and not find_damage(service.store)
    return service


@LOSSES
@pytest.mark.parametrize("key", [YEAR, DRIVER])
def test_a_year_or_a_driver_is_found_and_rebuilt(service, key, how):
    before = read_arrays(service.store, key)
    lose(service.store, key, how)
    assert "`regimecast bootstrap` builds it again" in find_damage(service.store)[key]
    assert top_up(service.settings, service.store) == [] and not find_damage(service.store)
    np.testing.assert_equal(read_arrays(service.store, key), before)


def test_a_year_whose_files_are_gone_is_named_until_they_are_back(service, tmp_path):
    (tmp_path / "analyses").rename(tmp_path / "away")
    service.store.delete(YEAR)
    for _ in range(2):
        (fault,) = repair_archive(service.store)
        assert f"{YEAR} is missing" in fault and "c.grib" in fault
    (tmp_path / "away").rename(tmp_path / "analyses")
    assert repair_archive(service.store) == [] and not find_damage(service.store)


def test_a_year_that_can_be_rebuilt_only_in_part_says_so(service, tmp_path):
    (tmp_path / "analyses/b.grib").unlink()
    service.store.delete(YEAR)
    (fault,) = repair_archive(service.store)
    assert "rebuilt without" in fault and "b.grib" in fault
    assert read_arrays(service.store, YEAR)["day"].tolist() == [
        date(2009, 1, 1),
        date(2009, 12, 31),
    ]


@LOSSES
def test_a_delivery_is_found_and_restored_from_its_file(service, tmp_path, how):
    (run,) = (d for d in read_catalogue(service.store).deliveries if d.kind == "forecast")
    lose(service.store, run.key, how)
    assert "run.grib" in find_damage(service.store)[run.key]
    service.store.delete(run.key)
    assert repair_archive(service.store) == []
    assert service.store.read(run.key) == (tmp_path / "run.grib").read_bytes()


@LOSSES
def test_the_catalogue_is_named_and_its_remedy_works(service, how):
    lose(service.store, key := "archive/catalogue.json", how)
    assert "delete it and run `regimecast bootstrap`" in find_damage(service.store)[key]
    service.store.delete(key)
    assert top_up(service.settings, service.store) == [] and not find_damage(service.store)


@pytest.mark.parametrize("name", ["nao.csv", "run.grib", "analyses"])
def test_a_missing_file_is_a_warning_once_its_data_are_archived(service, tmp_path, name):
    (tmp_path / name).rename(tmp_path / "away")
    (fault,) = top_up(service.settings, service.store)
    assert name in fault and "is missing, so what was last read from it is used" in fault
    assert str(last_archived_day(service.store)) == "2011-01-01"
    mistyped = deploy(tmp_path, SETTINGS.replace(name, "mistyped"))
    with pytest.raises(InputError, match="mistyped"):
        top_up(mistyped.settings, mistyped.store)


def test_a_driver_is_still_known_after_its_file_has_moved(service, tmp_path):
    (tmp_path / "nao.csv").rename(moved := tmp_path / "moved.csv")
    service = deploy(tmp_path, SETTINGS.replace("nao.csv", "moved.csv"))
    assert top_up(service.settings, service.store) == []
    moved.unlink()
    assert "moved.csv is missing" in top_up(service.settings, service.store)[0]


def test_doctor_names_each_object_with_its_remedy_and_mends_nothing(service, offline_cli):
    service.store.write("operation/watch.json", b"{")
    assert "note   stored objects: 1 lost" in offline_cli("doctor").succeeded().out
    service.store.delete(YEAR)
    out = offline_cli("doctor").refused("1 check(s) failed").out
    assert f"{YEAR} is missing. `regimecast bootstrap`" in out and "watch.json" in out
    assert service.store.read(YEAR) is None


def test_a_simulated_year_is_delivered_again(small_world):
    before = read_arrays(small_world.store, key := "archive/height/2019.npz")
    lose(small_world.store, key, "cut")
    assert top_up(small_world.settings, small_world.store) == []
    np.testing.assert_equal(read_arrays(small_world.store, key), before)
