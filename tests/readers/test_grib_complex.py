"""Our unpacking of NCEP's complex packing, against ecCodes."""

import io
from datetime import date

import eccodes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tasks.readers.grib_complex import unpack_integers
from tasks.readers.grib_messages import messages
from tests.shared_data import shared
from tests.standins.gefs import message


def unpacked(content, count, wanted, cut=0):
    (field,) = messages(io.BytesIO(content))
    packing = field.packing
    data = content[packing.offset : packing.offset + packing.length - cut]
    integers = unpack_integers(data, packing.groups, packing.bits, count, wanted)
    if integers is None:
        return None
    return (packing.reference + integers * 2.0**packing.binary_scale) / 10**packing.decimal_scale


def by_eccodes(content):
    handle = eccodes.codes_new_from_message(content)
    values = eccodes.codes_get_values(handle)
    eccodes.codes_release(handle)
    return values


@settings(max_examples=40)
@given(
    seed=st.integers(0, 1000),
    noise=st.sampled_from([0.0, 0.1, 30.0, 3000.0]),
    order=st.sampled_from([1, 2]),
    wanted=st.integers(2, 19 * 36),
)
def test_any_beginning_of_a_field_is_that_of_eccodes(seed, noise, order, wanted):
    random = np.random.default_rng(seed)
    # Flat rows make groups of no width.
    values = random.normal(0, 50, (19, 1)) + noise * random.standard_normal((19, 36))
    handle = eccodes.codes_new_from_message(
        message(values, "HGT", "500 mb", date(2020, 1, 1), 0, 0)
    )
    eccodes.codes_set(handle, "orderOfSpatialDifferencing", order)
    eccodes.codes_set_values(handle, values.ravel())
    content = eccodes.codes_get_message(handle)
    eccodes.codes_release(handle)
    found = unpacked(content, values.size, wanted)
    np.testing.assert_allclose(found, by_eccodes(content)[:wanted], rtol=1e-12, atol=1e-9)


def test_a_real_message_of_nceps():
    content = shared("keyless/gfs_hgt500_2020102600_f024.grib2").read_bytes()
    expected = by_eccodes(content)
    found = unpacked(content, expected.size, expected.size)
    np.testing.assert_allclose(found, expected, rtol=1e-12)
    assert found.mean() == pytest.approx(5497.873, abs=1e-3)
    assert unpacked(content, expected.size, 100, cut=50) is None
    assert unpacked(content, expected.size - 1, 100) is None
