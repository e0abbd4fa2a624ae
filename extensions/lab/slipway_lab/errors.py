"""The one error that the command line reports without a traceback."""


class LabError(Exception):
    """Something the user can act on. The message gives the cause and, where there is one, the fix."""
