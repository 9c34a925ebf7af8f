"""What the module raises, and warns with."""


class WarplineError(RuntimeError):
    """A recording could not be made or read. The message names the file and the cause."""


class NotLaunchedError(WarplineError):
    """The process does not run under `warpline launch`."""


class WarplineWarning(UserWarning):
    """A trace lacks something, so an answer may too."""
