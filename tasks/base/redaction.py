"""Keep secrets out of log lines and error messages, which other systems store."""

import logging
import os
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from postproc.errors import InputError, ServiceError

HIDDEN = "[hidden]"
SECRET_VARIABLE = re.compile(r"(KEY|KEY_ID|SECRET|TOKEN|PASSWORD|DSN|AUTH_STRING)$", re.IGNORECASE)
# Holds Apprise addresses, whose paths are often tokens.
NOTIFY = "REGIMECAST_NOTIFY"
BETWEEN_ADDRESSES = re.compile(r"[\s,;]+(?=\w+://)")
TOKEN_IN_ADDRESS = re.compile(r"[\w%-]{16,}")
# The variable that moves each provider's key file, and where it is otherwise.
KEY_FILES = {
    "CDSAPI_RC": "~/.cdsapirc",
    "ECMWF_API_RC_FILE": "~/.ecmwfapirc",
    "AWS_SHARED_CREDENTIALS_FILE": "~/.aws/credentials",
}
KEY_IN_FILE = re.compile(r"""(?:key|key_id|token)"?\s*[:=]\s*["']?([^\s"',]+)""")
USER_IN_URL = re.compile(r"(?<=://)[^\s/@]+(?=@)")
QUERY_IN_URL = re.compile(r"(https?://[^\s?]{1,2000}\?)[^\s\"']*[^\s\"'.,:)]")
# Anything shorter would match ordinary words and numbers.
SHORTEST = 8


def redact(text: str) -> str:
    """The text with every known secret, and every address's user and query, hidden."""
    for secret in _secrets():
        text = text.replace(secret, HIDDEN)
    return QUERY_IN_URL.sub(rf"\1{HIDDEN}", USER_IN_URL.sub(HIDDEN, text))


@contextmanager
def secrets_hidden() -> Iterator[None]:
    """Replace an error that shows a secret, itself or in a cause, with one that does not."""
    try:
        yield
    except Exception as error:
        if redact(report := "".join(traceback.format_exception(error))) == report:
            raise
        is_ours = isinstance(error, InputError | ServiceError)
        kind = type(error) if is_ours else RuntimeError
        message = str(error) if is_ours else f"{type(error).__name__}: {error}"
        raise kind(redact(message)).with_traceback(error.__traceback__) from None


def redact_logs(*packages: str) -> None:
    """Redact these packages' records as they are made, before any handler sees them."""
    make = logging.getLogRecordFactory()

    def make_redacted(*arguments: Any, **options: Any) -> logging.LogRecord:
        record = make(*arguments, **options)
        if (record.name or "").partition(".")[0] in packages:
            record.msg, record.args = redact(record.getMessage()), None
        return record

    logging.setLogRecordFactory(make_redacted)


def notify_addresses() -> list[str]:
    """The addresses that readers are told at. Spaces, commas or lines may stand between them."""
    addresses = (
        part.strip(" \t\r\n,;") for part in BETWEEN_ADDRESSES.split(os.environ.get(NOTIFY, ""))
    )
    return list(dict.fromkeys(filter(None, addresses)))


def _secrets() -> list[str]:
    """Longest first, so that none is left in part."""
    found = {value.strip() for name, value in os.environ.items() if SECRET_VARIABLE.search(name)}
    for address in notify_addresses():
        found |= {address, *TOKEN_IN_ADDRESS.findall(address)}
    for variable, default in KEY_FILES.items():
        with suppress(OSError, RuntimeError):
            text = Path(os.environ.get(variable, default)).expanduser().read_text(errors="replace")
            found.update(KEY_IN_FILE.findall(text))
    # The password of `user:password` and the key of a DSN may be quoted alone.
    found |= {user for secret in found for user in USER_IN_URL.findall(secret)}
    found |= {secret.rpartition(":")[2] for secret in found if "://" not in secret}
    return sorted((secret for secret in found if len(secret) >= SHORTEST), key=len, reverse=True)
