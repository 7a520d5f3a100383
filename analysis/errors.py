"""The one exception that means "the input is at fault"."""


class InputError(ValueError):
    """A user's mistake. The message is one line that names the cause, fit to show as it is."""
