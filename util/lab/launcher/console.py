"""A node's serial console: passed on as it arrives, and cut into lines for the lab to read."""

import asyncio
import contextlib
import os
import re
import select
import socket
import sys
import termios
import tty
from collections.abc import Callable, Iterator

from .errors import LabError

QUIT_KEY = b"\x1d"  # Ctrl-]
LONGEST_LINE = 1 << 24  # a Linux head answers a command in one line
WRAP_LINES_AND_PLAIN_TEXT = b"\x1b[?7h\x1b[0m"  # the BIOS turns wrapping off
_ESCAPE = re.compile(rb"\x1b(\[[0-9;?=]*[ -/]*[@-~]|[^\[])")


def plain_text(raw: bytes) -> str:
    """Without the terminal's escape sequences and carriage returns."""
    return _ESCAPE.sub(b"", raw).replace(b"\r", b"").decode(errors="replace")


def write_out(data: bytes) -> None:
    while data:
        try:
            data = data[os.write(sys.stdout.fileno(), data):]
        except BlockingIOError:
            select.select([], [sys.stdout], [])
        except BrokenPipeError:
            raise LabError("standard output was closed") from None


class Console:
    """Our end of a serial line. `far_end` goes to the machine.

    `on_line` gets each whole line as plain text. `on_bytes` gets the bytes, never more than a line
    at once, and after close() nothing more.
    """

    def __init__(self, on_bytes: Callable[[bytes], None], on_line: Callable[[str], None]) -> None:
        self._loop = asyncio.get_event_loop()
        self._on_bytes, self._on_line = on_bytes, on_line
        self._socket, self.far_end = socket.socketpair()
        self._socket.setblocking(False)
        self._line = bytearray()
        self._unsent = b""
        self._open = True
        self._loop.add_reader(self._socket, self.drain)

    @property
    def partial_line(self) -> str:
        return plain_text(bytes(self._line))

    def drain(self) -> None:
        while self._open:
            try:
                data = self._socket.recv(1 << 16)
            except BlockingIOError:
                return
            except ConnectionResetError:
                data = b""
            if not data:
                self.close()
            for piece in re.findall(rb"[^\n]*\n|[^\n]+", data):
                if self._open:
                    self._take(piece)
            if len(data) < 1 << 16:
                return

    def _take(self, piece: bytes) -> None:
        self._on_bytes(piece)
        self._line += piece
        del self._line[:-LONGEST_LINE]
        if piece.endswith(b"\n"):
            line, self._line = bytes(self._line[:-1]), bytearray()
            self._on_line(plain_text(line))

    def send(self, keys: bytes) -> None:
        self._unsent += keys
        self._loop.add_writer(self._socket, self._flush)

    def _flush(self) -> None:
        try:
            self._unsent = self._unsent[self._socket.send(self._unsent):]
        except BlockingIOError:
            pass
        except ConnectionError:
            self._unsent = b""
        if not self._unsent:
            self._loop.remove_writer(self._socket)

    def close(self) -> None:
        if self._open:
            self._open = False
            self._loop.remove_reader(self._socket)


def keyboard_is_ours() -> bool:
    """False for a background job, which would be stopped for touching its terminal."""
    try:
        return not os.isatty(0) or os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return True  # a terminal, but not the controlling one


@contextlib.contextmanager
def raw_terminal() -> Iterator[None]:
    """Passes every key to the node, Ctrl-C too."""
    if not os.isatty(0):
        yield
        return
    saved = termios.tcgetattr(0)
    tty.setraw(0, termios.TCSANOW)
    raw = termios.tcgetattr(0)
    raw[tty.OFLAG] = saved[tty.OFLAG]
    termios.tcsetattr(0, termios.TCSANOW, raw)
    try:
        yield
    finally:
        termios.tcsetattr(0, termios.TCSADRAIN, saved)
        if sys.stdout.isatty():
            write_out(WRAP_LINES_AND_PLAIN_TEXT)


def attach_keyboard(console: Console) -> None:
    loop = asyncio.get_event_loop()

    def pass_keys() -> bool:
        try:
            keys = os.read(0, 4096)
        except OSError:
            keys = b""
        if not keys:
            loop.remove_reader(0)  # a serial line has no end of file to pass on
        elif QUIT_KEY in keys and os.isatty(0):
            raise LabError("stopped by Ctrl-]", 130)
        else:
            console.send(keys)
        return bool(keys)

    def pass_file() -> None:
        if pass_keys():
            loop.call_soon(pass_file)

    try:
        loop.add_reader(0, pass_keys)
    except PermissionError:  # epoll refuses files, which are always readable
        pass_file()
