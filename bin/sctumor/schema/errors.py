"""The errors whose messages are written for users."""


class InputError(ValueError):
    """Input that cannot be processed. The message names the cause and, where there is one, the fix."""


class SetupError(InputError):
    """A package or a device is missing. The same input can succeed later, so the pipeline never caches this error."""
