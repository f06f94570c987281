"""What can go wrong with a request, sorted by what to do about it."""

import re

from postproc.errors import InputError, ServiceError
from tasks.base.network_faults import ConnectionFault

LONGEST_QUOTE = 500
# How MARS, which also stands behind ECDS, fails a job for data that are under 48 hours old.
EMBARGO = "restricted access to s2s"


class Refused(InputError):
    """A token, licence or connection was refused. Asking again is no use until a person acts."""


class Outage(ServiceError):
    """The service is down or wants a pause. Any job keeps its place."""

    def __init__(self, message: str, pause_seconds: float = 0, advice: str = "") -> None:
        super().__init__(message)
        self.pause_seconds, self.advice = pause_seconds, advice


class QueueFull(ServiceError):
    """The account has too many jobs queued. Nothing is wrong with the request."""


class Absent(ServiceError):
    """The provider does not hold these data, or not yet."""


class InvalidRequest(ServiceError):
    """The provider does not understand the request. Repeating it is no use."""


class TooLarge(ServiceError):
    """The request must be split."""


class JobFailed(ServiceError):
    """The job failed or gave the wrong fields, and must be ordered again."""


class JobGone(JobFailed):
    """The provider has dropped the job or its results."""


class CutShort(JobFailed):
    """The transfer broke, but the result can be downloaded again."""


def unreached(site: str, fault: ConnectionFault) -> Refused | Outage:
    """What a request that got no answer means for its order."""
    if fault.may_pass:
        return Outage(f"{site}: {fault.cause}", advice=fault.remedy)
    return Refused(f"{site} cannot be reached ({fault.cause})", fault.remedy)


def quoted(text: object, secret: str) -> str:
    """A provider's words as one short, printable line without the secret."""
    line = re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", str(text).replace(secret, "***"))
    return line.strip()[:LONGEST_QUOTE].rstrip(".")
