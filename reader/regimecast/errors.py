"""Raised when the published files cannot answer. A bad argument raises ValueError instead."""


class RegimecastError(Exception):
    """A published file could not be had or read. The other errors are kinds of this one."""


class NotPublished(RegimecastError, LookupError):
    """The site has no such bulletin or file."""


class NoTrajectories(NotPublished):
    """The bulletin was published without trajectories."""


class Withdrawn(RegimecastError):
    """The operator has withdrawn the bulletin."""
