"""Errors that reach the user as a cause and a remedy, without a traceback."""


class BenchError(Exception):
    def __init__(self, cause: str, remedy: str = "", *, quote: str = "") -> None:
        """`cause` and `remedy` may be posted. `quote` is for what the user's own code or server
        said, which may hold anything: it reaches only their terminal and their local log."""
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy
        self.quote = quote

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}".strip()


class InputError(BenchError):
    """Bad usage or a bad file. The command ends with exit status 2."""


class Unavailable(BenchError):
    """A backend, or a form of a model, cannot run here. The other backends still run."""


class Fallback(BenchError):
    """From here on, something other than the named backend would run. Its row gets no figures."""


class Unspeakable(BenchError):
    """One sentence cannot be spoken.

    If the model says so, the plan leaves it out. If an engine does, its variant lacks coverage.
    """


class RequestFailed(BenchError):
    """One request failed, and the next may not. It is counted, and never tried again."""

    retry_after_s: float = 0
    """The pause that a server asked for. The core makes it off the clock, but not under load."""

    def __init__(self, kind: str, cause: str, remedy: str = "", *, quote: str = "") -> None:
        """`kind` is what failures are counted by, such as "HTTP 429"."""
        super().__init__(cause, remedy, quote=quote)
        self.kind = kind
