from datetime import date

from tests.cycle.published import drafted
from tests.cycle.records import (
    altered_heights,
    other_heights_after,
    other_romi_after,
    other_vortex_after,
)
from tests.worlds import deploy, fill_and_train, real_settings

UNTIL, START = date(1999, 2, 15), date(2000, 1, 3)


def service_with(folder, heights_to, vortex_to, mjo_to):
    """From 1990 on, with other values after each of these days."""
    folder.mkdir(exist_ok=True)
    change = other_heights_after(heights_to)
    settings = real_settings(
        z500=altered_heights(
            folder / "z.nc", lambda z: change(z.sel(valid_time=slice("1990", "2000")))
        ),
        spv=other_vortex_after(folder / "spv.csv", vortex_to),
        mjo=other_romi_after(folder / "romi.txt", mjo_to),
    )
    return deploy(folder, f"{settings}[training]\nnetwork_seeds = 1\n")


def forecast_of(service):
    return drafted(service, START).model_dump(exclude={"issued_at"})


def test_nothing_sees_the_future(tmp_path):
    true = service_with(tmp_path / "true", *["2030-01-01"] * 3)
    manifest = fill_and_train(true, UNTIL)
    assert "network" in manifest.methods
    assert "recent_climatology" in manifest.left_out
    other = tmp_path / "other"
    assert fill_and_train(service_with(other, UNTIL, UNTIL, UNTIL), UNTIL) == manifest

    expected = forecast_of(true)
    assert forecast_of(service_with(other, "1999-12-30", "1999-12-30", "1999-12-28")) == expected
    # One day less of any input does show, so the comparison can fail.
    for days in (
        ("1999-12-29", "1999-12-30", "1999-12-28"),
        ("1999-12-30", "1999-12-29", "1999-12-28"),
        ("1999-12-30", "1999-12-30", "1999-12-27"),
    ):
        assert forecast_of(service_with(other, *days))["weeks"] != expected["weeks"]
