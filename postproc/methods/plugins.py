"""Methods that other packages add through the entry-point group `regimecast.methods`."""

import logging
import re
from functools import cache
from importlib.metadata import EntryPoint, entry_points

from postproc.methods.base import Method
from postproc.names import HEADLINE

GROUP = "regimecast.methods"

log = logging.getLogger(__name__)


@cache
def installed_methods(reserved_names: frozenset[str]) -> dict[str, Method]:
    """The installed packages' methods, by name.

    One that cannot be loaded is left out with a warning, so that it does not stop the service.
    """
    methods: dict[str, Method] = {}
    for entry in sorted(entry_points(group=GROUP), key=lambda entry: (entry.name, entry.value)):
        try:
            method = _load(entry, {*reserved_names, *methods, HEADLINE})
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
    if method.name in names_in_use:
        raise ValueError(f"another method is already called {method.name}.")
    return method
