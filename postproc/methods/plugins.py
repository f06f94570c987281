"""Methods that other packages add through the entry-point group `regimecast.methods`."""

import logging
import re
from functools import cache
from importlib.metadata import EntryPoint, entry_points

from postproc.methods.base import Method
from postproc.names import HEADLINE

GROUP = "regimecast.methods"
# The published tables give each method a column beside these, and `evaluate` adds a yardstick.
RESERVED_NAMES = {
    *("start", "issued_at", "kind", "release", "index_definition", "degraded", "week"),
    *("first_day", "last_day", "quantity", "regime", "series", "tercile", "unit"),
    *("lower_limit", "upper_limit", "forecast", "observed", "observed_mean", "verified_at"),
    *("preliminary", "withdrawn", "revised_at", "plain_ridge"),
}

log = logging.getLogger(__name__)


@cache
def installed_methods(built_in_names: frozenset[str]) -> dict[str, Method]:
    """The installed packages' methods, by name.

    One that cannot be loaded is left out with a warning, so that it does not stop the service.
    """
    methods: dict[str, Method] = {}
    for entry in sorted(entry_points(group=GROUP), key=lambda entry: (entry.name, entry.value)):
        try:
            method = _load(entry, {*built_in_names, *methods, HEADLINE})
        except Exception as error:
            log.warning("The method %s (%s) is not available: %s", entry.name, entry.value, error)
        else:
            methods[method.name] = method
    return methods


def _load(entry: EntryPoint, names_in_use: set[str]) -> Method:
    target = entry.load()
    method = target(entry.name) if isinstance(target, type) else target
    if not isinstance(method, Method):
        raise TypeError("it is neither a subclass of Method nor an instance of one.")
    if not re.fullmatch(r"[a-z][a-z0-9_-]*", method.name):
        raise ValueError("its name may hold only lower-case letters, digits, - and _.")
    if method.name in RESERVED_NAMES:
        raise ValueError(f"the published tables use the name {method.name}. Choose another.")
    if method.name in names_in_use:
        raise ValueError(f"another method is already called {method.name}.")
    return method
