"""The error of a command that cannot do what it was asked."""


class CommandError(Exception):
    """Its text is one line that the user can act on."""
