"""How long work tells the user where it is. The engine itself prints nothing."""


class Progress:
    """Hears nothing; the terminal's subclass draws a bar."""

    def stage(self, name: str, total: int | None = None) -> None:
        """A new stage begins, with `total` steps if they can be counted."""

    def advance(self, done: float) -> None:
        """This many of the stage's steps are done."""

    def warn(self, message: str) -> None:
        """Something went wrong that does not change the result."""
