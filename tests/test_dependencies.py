"""Each pyproject.toml declares what its code imports, and nothing else."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement

import regimecast

ROOT = Path(__file__).parents[1]
READER = ROOT / "reader"
# Namespace packages, whose first name does not tell the distribution.
NAMESPACES = {
    "ecmwf.datastores": "ecmwf-datastores-client",
    "mpl_toolkits.basemap_data": "basemap-data",
}


def normalised(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def imported_modules(packages):
    for path in (path for package in packages for path in package.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)
            elif isinstance(node, ast.Constant) and node.value in NAMESPACES:
                yield node.value


def imported_by(*packages):
    distributions, imported = packages_distributions(), set()
    for module in imported_modules(packages):
        top, namespace = module.partition(".")[0], ".".join(module.split(".")[:2])
        if top not in (*(package.name for package in packages), *sys.stdlib_module_names):
            imported.add(normalised(NAMESPACES.get(namespace) or distributions[top][0]))
    return imported


def project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())["project"]


def declared_in(folder):
    return {normalised(re.match(r"[\w.-]+", line)[0]) for line in project(folder)["dependencies"]}


def normalised_pin(line):
    pin = re.fullmatch(r"([\w.-]+)==([\w.]+)", line)
    assert pin, line
    return normalised(pin[1]), pin[2]


def test_the_dependencies_are_what_is_imported():
    packages = (ROOT / "flows", ROOT / "postproc", ROOT / "tasks", READER / "regimecast")
    assert declared_in(ROOT) == imported_by(*packages)


def test_the_reader_needs_five_libraries():
    assert declared_in(READER) == {"httpx", "numpy", "pandas", "scipy", "xarray"}
    assert imported_by(READER / "regimecast") <= declared_in(READER)


def test_every_dependency_is_pinned_to_a_plain_version_within_its_bounds():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pins = dict(normalised_pin(line) for line in lines if not line.startswith("#"))
    for needed in map(Requirement, project(ROOT)["dependencies"] + project(READER)["dependencies"]):
        assert pins[normalised(needed.name)] in needed.specifier, needed


def test_the_reader_has_the_version_of_the_service():
    assert regimecast.__version__ == project(ROOT)["version"]
