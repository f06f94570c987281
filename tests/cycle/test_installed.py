"""A bulletin and the demo, from a wheel outside the checkout, with a temporary Prefect server."""

import os
import shutil
import sys
import sysconfig
import venv

import pytest

from tests.commands import run_program
from tests.cycle.published import public, verified_weeks
from tests.wheels import ROOT, build_wheel, pip


def install_wheel(folder):
    """A new environment with the wheel. It borrows the dependencies, and not the checkout."""
    source = folder / "source"
    for package in ("postproc", "tasks", "flows", "reader"):
        shutil.copytree(ROOT / package, source / package)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    wheel = build_wheel(source, folder)
    shutil.rmtree(source)
    venv.create(folder / "env")
    pip("--python", folder / "env/bin/python", "install", wheel)
    (packages,) = folder.glob("env/lib/*/site-packages")
    assert (packages / "regimecast/py.typed").exists()
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "env/bin/regimecast"


def test_the_wheel_has_all_that_a_bulletin_needs(small_world, tmp_path):
    (folder := tmp_path / "wheel").mkdir()
    program = install_wheel(folder)
    run_program("issue", "--start", "2025-01-06", program=program, cwd=tmp_path).succeeded()
    assert public(tmp_path, "latest.json")["start"] == "2025-01-06"
    assert "Simulated data" in (tmp_path / "store/public/index.html").read_text()


@pytest.mark.slow
def test_the_demo_publishes_a_winter_and_verifies_the_older_bulletins(tmp_path):
    program = install_wheel(tmp_path)
    environment = os.environ | {"REGIMECAST_STORE": str(tmp_path / "production")}
    demo = run_program("demo", program=program, cwd=tmp_path, env=environment).succeeded()
    folder = tmp_path / "regimecast-demo"
    assert "SIMULATED" in demo.out
    assert (folder / "store/public/index.html").as_uri() in demo.out
    assert "Warning" not in demo.err
    assert not (tmp_path / "production").exists()

    listed = public(folder, "index.json")["bulletins"]
    assert len(listed) == 43
    assert {(entry["kind"], entry["degraded"]) for entry in listed} == {("simulated", False)}
    assert 3 in verified_weeks(folder, listed[-1]["start"])
    assert not verified_weeks(folder, listed[0]["start"])
    latest = public(folder, "latest.json")
    assert latest["ensemble"]["members"] == 101
    assert {"ensemble", "network_all", "blend"} <= latest["weeks"][1]["methods"].keys()


def test_help_loads_nothing_heavy():
    check = "import sys, flows.cli; print({'numpy', 'prefect', 'pydantic'} & set(sys.modules))"
    assert run_program("-c", check, program=sys.executable).out == "set()\n"
