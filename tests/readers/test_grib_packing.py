"""Our unpacking of NOAA's complex packing, against eccodes."""

import io
import struct

import eccodes
import numpy as np
import pytest

from postproc.errors import InputError
from tasks.readers.grib_messages import messages
from tasks.readers.grib_packing import unpack
from tests import gribs
from tests.shared_data import shared

SIZE = 41 * 82


def complex_message(values, order=2, bits=16):
    handle = eccodes.codes_new_from_message(gribs.forecast(values, "2024-01-08", 24))
    eccodes.codes_set(handle, "packingType", "grid_complex_spatial_differencing")
    eccodes.codes_set(handle, "orderOfSpatialDifferencing", order)
    eccodes.codes_set(handle, "bitsPerValue", bits)
    eccodes.codes_set_values(handle, values.ravel())
    return eccodes.codes_get_message(handle)


def field(seed):
    """Flat at the pole, then ever rougher, so that groups have every width from 0."""
    roughness = np.maximum(np.arange(41) - 2, 0)[:, None]
    values = 5400 + roughness * np.random.default_rng(seed).normal(size=(41, 82))
    values[-1, -1] = 6000
    return values


def ours(content, size, points):
    (message,) = messages(io.BytesIO(content))
    return message.packing and unpack(message.content, message.packing, size, points)


def theirs(content):
    return eccodes.codes_get_values(eccodes.codes_new_from_message(content))


def edited(content, octet, form, value):
    """With a number of section 5 changed."""
    at = eccodes.codes_get(eccodes.codes_new_from_message(content), "offsetSection5") + octet - 1
    struct.pack_into(form, changed := bytearray(content), at, value)
    return bytes(changed)


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("bits", [6, 11, 16, 20])
def test_any_points_are_those_of_eccodes(order, bits):
    content, random = complex_message(field(bits), order, bits), np.random.default_rng(order)
    expected = theirs(content)
    for count in (1, 2, SIZE, *random.integers(3, SIZE, 30)):
        points = random.permutation(count)
        np.testing.assert_allclose(ours(content, SIZE, points), expected[points], rtol=1e-12)


def test_a_message_that_noaa_packed():
    content = shared("formats/gfs_gh500_2011011012_f120.grib2").read_bytes()
    values = ours(content, 73 * 144, np.arange(73 * 144))
    np.testing.assert_allclose(values, theirs(content), rtol=1e-12)
    assert values[16 * 144] == pytest.approx(5628.15)


def test_missing_values_are_left_to_eccodes():
    content = edited(complex_message(field(0)), 23, ">B", 1)
    assert ours(content, SIZE, np.arange(10)) is None


@pytest.mark.parametrize(
    ("octet", "form", "value", "cause"),
    [
        pytest.param(43, ">I", 999, "do not match its grid", id="last-length"),
        pytest.param(36, ">B", 3, "fewer values", id="least-width"),
        pytest.param(32, ">I", 3000, "fewer values", id="number-of-groups"),
    ],
)
def test_damage_is_refused_though_it_lies_past_the_points(octet, form, value, cause):
    with pytest.raises(InputError, match=cause):
        ours(edited(complex_message(field(0)), octet, form, value), SIZE, np.arange(10))
