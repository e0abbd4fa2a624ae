class SlipwayError(Exception):
    """A failure that the user can act on. The message names the cause and the fix, and is shown with no traceback."""
