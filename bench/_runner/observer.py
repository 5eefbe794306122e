"""How a run tells of its progress. It is never called while a request is being timed."""


class Observer:
    """Ignores everything. The command line has one that draws."""

    def say(self, text: str) -> None:
        """Something that the user should read."""

    def stage(self, text: str) -> None:
        """A new stage has begun, such as a round."""

    def progress(self, activity: str, share_done: float, seconds_left: float | None) -> None:
        """The next piece of timed work is about to begin."""
