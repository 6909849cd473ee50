"""The one exception that reaches the user as a sentence, and the lab's way of speaking."""

import sys

EXIT_FAILED = 1
EXIT_BROKEN_RULE = 3
EXIT_TIMEOUT = 124


class LabError(Exception):
    """The run cannot go on. The message says why."""

    def __init__(self, message: str, status: int = EXIT_FAILED) -> None:
        super().__init__(message)
        self.status = status


def say(text: str) -> None:
    """The lab's own words go to standard error, since standard output is the node's console."""
    print(f"iblab: {text}", file=sys.stderr, flush=True)
