"""pyproject.toml declares what the product imports, and nothing else."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGES = ("flows", "postproc", "regimecast", "tasks")
# Namespace packages, whose first name does not tell the distribution.
NAMESPACES = {
    "ecmwf.datastores": "ecmwf-datastores-client",
    "mpl_toolkits.basemap_data": "basemap-data",
}


def normalised(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def imported_modules():
    for path in (path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)
            elif isinstance(node, ast.Constant) and node.value in NAMESPACES:
                yield node.value


def test_the_dependencies_are_what_is_imported():
    distributions, imported = packages_distributions(), set()
    for module in imported_modules():
        top, namespace = module.partition(".")[0], ".".join(module.split(".")[:2])
        if top not in (*PACKAGES, *sys.stdlib_module_names):
            imported.add(normalised(NAMESPACES.get(namespace) or distributions[top][0]))
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert {normalised(re.match(r"[\w.-]+", line)[0]) for line in declared} == imported
