"""`regimecast-reader`, installed from a wheel or from git, beside its own dependencies alone."""

import shutil
import subprocess
import venv
from importlib.metadata import Distribution, distribution

import pytest
from packaging.requirements import Requirement

from tests.commands import run_program
from tests.wheels import ROOT, build_wheel, pip

DESK = """
import sys
from importlib.util import find_spec
import regimecast

assert not any(map(find_spec, ["postproc", "tasks", "flows", "torch", "prefect", "pydantic"]))
assert regimecast.__file__.startswith(sys.prefix)
bulletin = regimecast.open(sys.argv[1]).latest()
print(bulletin.start, len(bulletin.share_active("2010-W03")))
"""


def from_a_wheel(checkout):
    return build_wheel(checkout / "reader", checkout / "dist")


def from_git(checkout):
    git = ["git", "-C", checkout, "-c", "user.name=Tests", "-c", "user.email=tests@localhost"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "Reader"]):
        subprocess.run([*git, *command], check=True, capture_output=True)
    return f"regimecast-reader @ git+file://localhost{checkout}#subdirectory=reader"


def needed_by(package, extras=()):
    """The distributions that pip would bring with it."""
    for needed in map(Requirement, package.requires or ()):
        if not needed.marker or any(needed.marker.evaluate({"extra": e}) for e in ("", *extras)):
            yield (found := distribution(needed.name))
            yield from needed_by(found, needed.extras)


@pytest.mark.parametrize("requirement", [from_a_wheel, from_git])
def test_the_reader_answers_with_nothing_of_the_service(requirement, winter_folder, tmp_path):
    checkout, environment = tmp_path / "checkout", tmp_path / "environment"
    shutil.copytree(ROOT / "reader", checkout / "reader", symlinks=True)
    shutil.copy(ROOT / "LICENSE", checkout)
    venv.create(environment)
    (packages,) = environment.glob("lib/*/site-packages")
    pip("install", "--target", packages, requirement(checkout))

    (metadata,) = packages.glob("regimecast_reader-*.dist-info")
    assert "Apache License" in (metadata / "licenses/LICENSE").read_text()
    dependencies = {found.name: found for found in needed_by(Distribution.at(metadata))}
    assert len(dependencies) < 25
    for dependency in dependencies.values():
        for name in {file.parts[0] for file in dependency.files} - {"..", "__pycache__"}:
            (packages / name).symlink_to(dependency.locate_file(name))

    public, python = winter_folder / "store/public", environment / "bin/python"
    answer = run_program("-c", DESK, public, program=python, cwd=tmp_path).succeeded()
    assert answer.out == "2010-01-04 7\n"
