"""The real indexes, messages and metadata, and the stand-ins beside them."""

import json
from datetime import date

import eccodes
import numpy as np
import pytest

from postproc.errors import InputError
from postproc.regimes.grid import LATITUDES, LONGITUDES
from tasks.readers.fields import on_kept_grid
from tasks.readers.grib import MessageReader
from tasks.readers.variables import HEIGHT
from tasks.sources.buckets.client import Client, WrongReply
from tasks.sources.gefs.inventory import InventoryEntry, parse_index, walk_messages
from tasks.sources.open_era5.zarr_store import ZarrStore
from tests.shared_data import shared
from tests.standins import gefs
from tests.standins.bucket import Files

Z500, SOIL = "gfs_hgt500_2020102600_f024.grib2", "gec00_soilw_2025010100_f003.grib2"
AIFS = "aifs_ens_cf_t500_2026031000.grib2"


def sample(name):
    return shared(f"keyless/{name}").read_bytes()


@pytest.mark.parametrize(
    ("name", "label", "entry"),
    [
        (
            "gec00.t00z.pgrb2a.0p50.f432.idx",
            ("HGT", "500 mb", "432 hour fcst"),
            (4900916, 5106326, "2025080100"),
        ),
        (
            "gec00.t00z.pgrb2a.0p50.f432.idx",
            ("UGRD", "10 mb", "432 hour fcst"),
            (335736, 467058, "2025080100"),
        ),
        (
            "gfs.t00z.pgrb2.0p25.f000.idx",
            ("HGT", "500 mb", "anl"),
            (256005123, 256005123 + 720019, "2025080100"),
        ),
        (
            "pres_msl_2019010100_c00.grib2.idx",
            ("PRES", "mean sea level", "6 hour fcst"),
            (887189, 1788187, "2019010100"),
        ),
        (
            "pres_msl_2019010100_c00.grib2.idx",
            ("PRES", "mean sea level", "240 hour fcst"),
            (71678487, None, "2019010100"),
        ),
        ("gep01.t00z.pgrb2s.0p25.f015.idx", ("UGRD", "10 mb", "15 hour fcst"), None),
    ],
)
def test_real_indexes(name, label, entry):
    assert parse_index(sample(name), *label[:2]).get(label[2]) == entry


@pytest.mark.parametrize(
    "name", ["aifs_single_20250301_00z_0h.index", "s2s_control_2026-08-10T00Z.grib2.index", Z500]
)
def test_what_is_no_noaa_index_is_refused(name):
    with pytest.raises(WrongReply):
        parse_index(sample(name), "HGT", "500 mb")


def test_a_real_height_is_taken_at_the_grids_points():
    heights, _ = on_kept_grid(HEIGHT, MessageReader(HEIGHT).read(sample(Z500)))
    whole = eccodes.codes_get_values(eccodes.codes_new_from_message(sample(Z500)))
    rows, columns = ((90 - LATITUDES) * 4).astype(int), (LONGITUDES % 360 * 4).astype(int)
    np.testing.assert_allclose(heights[0], whole.reshape(721, 1440)[np.ix_(rows, columns)], 1e-6)


@pytest.mark.parametrize("name", [SOIL, AIFS])
def test_real_messages_of_other_fields_are_refused(name):
    with pytest.raises(InputError, match="not 500 hPa height"):
        MessageReader(HEIGHT).read(sample(name))


def test_a_walk_finds_the_height_among_real_messages():
    soil, height, other = sample(SOIL), sample(Z500), sample(AIFS)
    with Files({"f": soil + other + height + soil}) as bucket, Client() as client:
        inventory = walk_messages(client, f"{bucket.url}/f", "HGT", "500 mb")
    first = len(soil + other)
    assert inventory == {"24 hour fcst": InventoryEntry(first, first + len(height), "2020102600")}


def test_the_stand_ins_messages_have_the_real_headers_and_packing():
    values = np.random.default_rng(0).normal(5500, 1, (361, 720))
    ours = gefs.message(values, "HGT", "500 mb", date(2025, 1, 1), 3, 0)
    keys = """centre subCentre tablesVersion localTablesVersion dataDate dataTime dataType
        significanceOfReferenceTime shapeOfTheEarth Ni Nj scanningMode latitudeOfFirstGridPoint
        longitudeOfFirstGridPoint latitudeOfLastGridPoint longitudeOfLastGridPoint forecastTime
        productDefinitionTemplateNumber typeOfGeneratingProcess generatingProcessIdentifier
        indicatorOfUnitForForecastTime typeOfEnsembleForecast perturbationNumber section4Length
        numberOfForecastsInEnsemble packingType orderOfSpatialDifferencing"""
    handles = [eccodes.codes_new_from_message(content) for content in (ours, sample(SOIL))]
    found, real = ({key: eccodes.codes_get(h, key) for key in keys.split()} for h in handles)
    assert found == real


def test_the_real_zarr_metadata_is_understood_and_the_stand_in_matches_it(live):
    content = sample("wb2_era5_64x32_one_week.zmetadata.json")
    with Files({"s/.zmetadata": content}) as bucket, Client() as client:
        real = ZarrStore(client, f"{bucket.url}/s")
        ours = ZarrStore(client, live.weatherbench.store_url)
        listed = json.loads(client.get(f"{live.weatherbench.store_url}/.zmetadata"))
    for name in ("geopotential", "time", "level", "latitude"):
        sizes = {"shape", "chunks"}
        assert ours.array(name).model_dump(exclude=sizes) == real.array(name).model_dump(
            exclude=sizes
        )
    codecs = (m["metadata"]["geopotential/.zarray"] for m in (listed, json.loads(content)))
    assert next(codecs)["compressor"] == next(codecs)["compressor"]


def test_a_zarr_3_store_is_refused():
    content = sample("dynamical_gefs_35_day.zarr.json")
    with (
        Files({"s/.zmetadata": content}) as bucket,
        Client() as client,
        pytest.raises(WrongReply, match="not Zarr's consolidated"),
    ):
        ZarrStore(client, f"{bucket.url}/s")
