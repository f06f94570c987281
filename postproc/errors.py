"""Failures that end a command with one message and no traceback."""


class InputError(ValueError):
    """Bad input or settings. The message names the file or setting, the cause and the remedy."""


class ServiceError(RuntimeError):
    """A foreseen failure that is not the input's fault. The message says what to do."""


class InsufficientData(Exception):
    """There are too few data to fit something. The message says what is short."""
