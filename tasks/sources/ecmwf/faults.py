"""What can go wrong with an order, sorted by what to do about it."""

import re

from postproc.errors import InputError, ServiceError

LONGEST_QUOTE = 500
# How MARS, which also stands behind ECDS, fails a job for data that are under 48 hours old.
EMBARGO = "restricted access to s2s"


class Refused(InputError):
    """A token or a licence. Asking again is no use until a person has acted."""


class Outage(ServiceError):
    """The service is down or wants a pause. Any job keeps its place."""

    def __init__(self, message: str, pause_seconds: float = 0) -> None:
        super().__init__(message)
        self.pause_seconds = pause_seconds


class Absent(ServiceError):
    """The provider does not hold these data, or not yet."""


class TooLarge(ServiceError):
    """The order must be split."""


class Spoiled(ServiceError):
    """The job failed, expired or gave the wrong thing, and must be ordered again."""


class Crowded(Spoiled):
    """The job was turned away because the account has too many in the queue."""


class CutShort(Spoiled):
    """The transfer broke, but the result can be downloaded again."""


def quoted(text: object, secret: str) -> str:
    """A provider's words as one short, printable line without the secret."""
    line = re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", str(text).replace(secret, "***"))
    return line.strip()[:LONGEST_QUOTE].rstrip(".")
