"""Progress on standard error: one line that is redrawn on a terminal, and a line now and then in a log."""

import sys
import time
from datetime import timedelta


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


class Progress:
    def __init__(self, what: str, total: float | None = None) -> None:
        self.what, self.total, self.done, self.terminal = what, total, 0.0, sys.stderr.isatty()
        self.began = self.shown = time.monotonic()

    def advance(self, amount: float = 1, note: str = "") -> None:
        self.done, now = self.done + amount, time.monotonic()
        if self.done == self.total or now - self.shown < (0.5 if self.terminal else 5 + (now - self.began) / 20):
            return
        line = (
            f"{self.what}: {self.done:.0f}"
            + (f" of {self.total:.0f}" if self.total else "")
            + f", {duration(now - self.began)}"
        )
        if self.total and self.done:
            line += f", about {duration(max(self.total / self.done - 1, 0) * (now - self.began))} left"
        line += f"; {note}" * bool(note)
        print(f"\x1b[K{line}\r" if self.terminal else f"{line}\n", end="", file=sys.stderr, flush=True)
        self.shown = now

    def clear(self) -> None:
        """Call this before printing anything else."""
        if self.terminal:
            print("\x1b[K", end="", file=sys.stderr, flush=True)
