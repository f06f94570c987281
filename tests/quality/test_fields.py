import numpy as np
import pytest

from postproc.quality.fields import impossible_height


def fault(change, step):
    latitudes, longitudes = np.arange(30, 90.1, step), np.arange(-80, 40.1, step)
    field = 5880 - 10.0 * (latitudes[:, None] - 30) + 0 * longitudes
    change(field)
    return impossible_height(field[None], np.ones(1), step)


@pytest.mark.parametrize("step", [0.1, 0.25, 0.5, 1])
def test_a_hurricane_is_weather(step):
    def eye(field):
        field[8:10, 20:22] -= 300

    assert fault(eye, step) is None


@pytest.mark.parametrize(("depth", "columns"), [(250, 100), (600, 2)])
def test_a_wrap_is_too_long_or_too_deep_for_a_storm(depth, columns):
    def wrap(field):
        field[:4, :columns] -= depth

    assert "cliff" in fault(wrap, 0.25)[1]
