"""The processes of a run."""

import asyncio
import math
import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from socket import socket
from typing import IO

from .errors import say

Stream = int | socket | IO[bytes]
WEIGHT_PER_NICE_STEP = 1.25


def describe_exit(status: int) -> str:
    return f"signal {signal.Signals(-status).name}" if status < 0 else f"status {status}"


def log_tail(log: Path, lines: int = 12) -> str:
    return "\n".join(log.read_text(errors="replace").splitlines()[-lines:])


def _descriptor(stream: Stream | None) -> int:
    if stream is None:
        return sys.stderr.fileno()
    return stream if isinstance(stream, int) else stream.fileno()


class Processes:
    """Popen and not asyncio's subprocesses, which take a thread each in Python 3.11 and cannot be
    reaped once a signal has broken the loop off."""

    def __init__(self, verbose: bool) -> None:
        self._verbose = verbose
        self._started: list[subprocess.Popen[bytes]] = []

    def spawn(self, command: Sequence[str], on_exit: Callable[[int], None], *,
              stdin: Stream = subprocess.DEVNULL, stdout: Stream | None = None,
              stderr: Stream | None = None, fds: Sequence[int] = (), cwd: Path | None = None,
              env: dict[str, str] | None = None, crowd: int = 1) -> subprocess.Popen[bytes]:
        """Output goes to our standard error unless it is sent elsewhere. A `crowd` of like
        processes together gets about the CPU share of one, and so does not starve its servers."""
        if self._verbose:
            say(shlex.join(command))
        process = subprocess.Popen(command, stdin=_descriptor(stdin), stdout=_descriptor(stdout),
                                   stderr=_descriptor(stderr), pass_fds=fds, cwd=cwd,
                                   env={**os.environ, **(env or {})},
                                   # Linux may share the CPU out by session.
                                   start_new_session=crowd == 1,
                                   process_group=None if crowd == 1 else 0)
        self._started.append(process)
        os.setpriority(os.PRIO_PROCESS, process.pid,
                       os.nice(0) + round(math.log(crowd, WEIGHT_PER_NICE_STEP)))
        loop, handle = asyncio.get_event_loop(), os.pidfd_open(process.pid)

        def ended() -> None:
            loop.remove_reader(handle)
            os.close(handle)
            on_exit(process.wait())

        loop.add_reader(handle, ended)
        return process

    def end_all(self) -> None:
        """Machines before the fabric, or they would complain. Waiting lets time(1) count them."""
        for process in reversed(self._started):
            process.kill()
            process.wait()
