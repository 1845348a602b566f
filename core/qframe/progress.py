"""How long work tells the user where it is."""

import warnings
from typing import Self

from rich import progress as bars
from rich.console import Console


class Progress:
    """Shows nothing. Pass one to keep a run quiet, or subclass it to show progress your own way."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        """The work has ended, well or not."""

    def stage(self, name: str, total: int | None = None) -> None:
        """A new stage begins, with `total` steps if they can be counted."""

    def advance(self, done: float) -> None:
        """This many of the stage's steps are done."""

    def warn(self, message: str) -> None:
        """Something went wrong that does not change the result."""
        warnings.warn(message, stacklevel=2)


class TerminalProgress(Progress):
    """A bar with the time left, on standard error. A log gets a line for each tenth instead."""

    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False)
        self._bar = bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TimeElapsedColumn(),
            bars.TimeRemainingColumn(),
            console=self._console,
            transient=True,
            refresh_per_second=4,
            speed_estimate_period=3600,
            disable=not self._console.is_terminal,
        )
        self._tenths = 0

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *error: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def stage(self, name: str, total: int | None = None) -> None:
        for task in self._bar.task_ids:
            self._bar.remove_task(task)
        self._bar.add_task(name, total=total)
        self._tenths = 0

    def advance(self, done: float) -> None:
        (task,) = self._bar.tasks
        self._bar.update(task.id, completed=done)
        if self._bar.disable and int(task.percentage / 10) > self._tenths:
            self._tenths = int(task.percentage / 10)
            left = (task.elapsed or 0) * (100 / task.percentage - 1)
            self._console.print(f"{task.description}: {task.percentage:.0f}%, {left:.0f} s left")

    def warn(self, message: str) -> None:
        self._console.print(f"Warning: {message}", soft_wrap=True)
