"""Failures that end a command with one message and no traceback."""


class Fault(Exception):
    """A foreseen failure. Its message is the cause, and then any remedy as a new sentence.

    Args:
        cause: What is wrong, with the name of the file or setting. No full stop before a remedy.
        remedy: What the reader can do about it.
    """

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause}. {remedy}" if remedy else cause)
        self.cause, self.remedy = cause, remedy


class InputError(Fault, ValueError):
    """Bad input or settings."""


class ServiceError(Fault, RuntimeError):
    """A failure that is not the input's fault."""


class InsufficientData(Exception):
    """There are too few data to fit something. The message says what is short."""
