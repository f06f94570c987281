"""What boto3 raises, as one message with a remedy."""

from collections.abc import Iterator
from contextlib import contextmanager

from boto3.exceptions import Boto3Error, RetriesExceededError
from botocore import exceptions
from botocore.exceptions import BotoCoreError, ClientError

from postproc.errors import InputError
from tasks.base.network_faults import connection_fault
from tasks.base.store.objects import StoreUnavailable

CREDENTIALS = "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
REMEDIES = {
    401: f"{CREDENTIALS}.",
    403: f"{CREDENTIALS}, the rights that they have, and this machine's clock.",
    404: "Create the bucket, or correct `store`.",
    501: "It must support conditional writes. Upgrade it, or choose another store.",
}
PASSING = (
    exceptions.ConnectionError,
    exceptions.HTTPClientError,
    exceptions.IncompleteReadError,
    RetriesExceededError,
)


def status_of(error: ClientError) -> int:
    return error.response["ResponseMetadata"]["HTTPStatusCode"]


def code_of(error: ClientError) -> str:
    return error.response["Error"].get("Code", "")


@contextmanager
def explained(store: str, endpoint: str = "") -> Iterator[None]:
    """Turn boto3's errors into StoreUnavailable if they may pass, and InputError if not."""
    try:
        yield
    except (BotoCoreError, Boto3Error, ClientError) as error:
        # A failed upload wraps the reply that made it fail.
        reply = error.__context__ if isinstance(error.__context__, ClientError) else error
        raise _explain(store, endpoint, reply if isinstance(error, Boto3Error) else error) from None


def _explain(store: str, endpoint: str, error: Exception) -> Exception:
    later = "Check `s3.endpoint` and the server. It is safe to run the command again."
    if isinstance(error, ClientError):
        status, code = status_of(error), code_of(error)
        # The reply's own text is left out, since some servers quote the credentials in it.
        answer = f"The store {store} answered {status} {code}."
        if status in (408, 429) or code == "RequestTimeout" or (status >= 500 and status != 501):
            return StoreUnavailable(f"{answer} {later}")
        return InputError(
            f"{answer} {REMEDIES.get(status, 'Check `store` and the [s3] settings.')}"
        )
    if isinstance(error, PASSING):
        way = connection_fault(endpoint, error)
        cause = f"The store {store} cannot be reached: {way.cause if way.remedy else error}"
        return (StoreUnavailable if way.may_pass else InputError)(cause, way.remedy or later)
    return InputError(f"The store {store} cannot be used: {error}", f"{CREDENTIALS}, and [s3].")
