"""The run's event loop, and the processes that it watches."""

import math
import os
import selectors
import shlex
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO

from .errors import EXIT_TIMEOUT, LabError, say

Stream = int | socket.socket | IO[bytes]
WEIGHT_PER_NICE_STEP = 1.25


def describe_exit(status: int) -> str:
    return f"signal {signal.Signals(-status).name}" if status < 0 else f"status {status}"


def log_tail(log: Path, lines: int = 12) -> str:
    return "\n".join(log.read_text(errors="replace").splitlines()[-lines:])


class Loop:
    """Calls back when a descriptor is readable, a time has come or a process has ended."""

    def __init__(self, timeout: float | None, verbose: bool) -> None:
        self.verbose = verbose
        self._timeout = timeout
        self._deadline = None if timeout is None else time.monotonic() + timeout
        self._selector = selectors.EpollSelector()
        self._files: dict[Stream, Callable[[], None]] = {}  # always readable, and refused by epoll
        self._timers: list[tuple[float, Callable[[], None]]] = []
        self._processes: list[subprocess.Popen[bytes]] = []

    def end_processes(self) -> None:
        """Machines before the fabric, or they would complain. Waiting lets time(1) count them."""
        for process in reversed(self._processes):
            process.kill()
            process.wait()

    def lift_timeout(self) -> None:
        self._deadline = None

    def watch(self, stream: Stream, on_readable: Callable[[], None]) -> None:
        try:
            self._selector.register(stream, selectors.EVENT_READ, on_readable)
        except PermissionError:
            self._files[stream] = on_readable

    def forget(self, stream: Stream) -> None:
        if not self._files.pop(stream, None):
            self._selector.unregister(stream)

    def after(self, delay_s: float, action: Callable[[], None]) -> None:
        self._timers.append((time.monotonic() + delay_s, action))
        self._timers.sort(key=lambda timer: timer[0])

    def spawn(self, command: Sequence[str], on_exit: Callable[[int], None], *,
              stdin: Stream = subprocess.DEVNULL, stdout: Stream | None = None,
              stderr: Stream | None = None, fds: Sequence[int] = (),
              env: dict[str, str] | None = None, crowd: int = 1) -> subprocess.Popen[bytes]:
        """Output goes to our standard error unless it is sent elsewhere. A `crowd` of like
        processes together gets about the CPU share of one, and so does not starve its servers."""
        if self.verbose:
            say(shlex.join(command))

        def number(stream: Stream | None) -> int:
            if stream is None:
                return sys.stderr.fileno()
            return stream if isinstance(stream, int) else stream.fileno()

        process = subprocess.Popen(command, stdin=number(stdin), stdout=number(stdout),
                                   stderr=number(stderr), pass_fds=fds,
                                   env={**os.environ, **(env or {})},
                                   # Linux may share the CPU out by session.
                                   start_new_session=crowd == 1,
                                   process_group=None if crowd == 1 else 0)
        self._processes.append(process)
        os.setpriority(os.PRIO_PROCESS, process.pid,
                       os.nice(0) + round(math.log(crowd, WEIGHT_PER_NICE_STEP)))
        handle = os.pidfd_open(process.pid)

        def ended() -> None:
            self.forget(handle)
            os.close(handle)
            on_exit(process.wait())

        self.watch(handle, ended)
        return process

    def _turn(self, longest_s: float) -> None:
        if self._timers:
            longest_s = min(longest_s, self._timers[0][0] - time.monotonic())
        for key, _ in self._selector.select(0 if self._files else max(longest_s, 0)):
            if self._selector.get_map().get(key.fd) is key:
                key.data()
        for on_readable in list(self._files.values()):
            on_readable()
        while self._timers and self._timers[0][0] <= time.monotonic():
            self._timers.pop(0)[1]()

    def wait(self, done: Callable[[], bool], awaited: str, poll_s: float = 60,
             limit_s: float | None = None) -> None:
        """Runs the loop until `done`. Give `poll_s` if no callback brings that about."""
        limit = None if limit_s is None else time.monotonic() + limit_s
        while not done():
            now = time.monotonic()
            if self._deadline is not None and now >= self._deadline:
                raise LabError(f"timeout: {self._timeout:g} s passed, waiting for {awaited}",
                               EXIT_TIMEOUT)
            if limit is not None and now >= limit:
                raise LabError(f"gave up after {limit_s:g} s of waiting for {awaited}")
            ends = [end - now for end in (self._deadline, limit) if end is not None]
            self._turn(min([poll_s, *ends]))

    def sleep(self, delay_s: float, awaited: str) -> None:
        over: list[bool] = []
        self.after(delay_s, lambda: over.append(True))
        self.wait(lambda: bool(over), awaited)
