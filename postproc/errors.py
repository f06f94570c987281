"""The one error that users are expected to fix themselves."""


class InputError(ValueError):
    """Bad input or settings. The message names the file or setting, the cause and the remedy."""
