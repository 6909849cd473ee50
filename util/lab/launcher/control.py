"""The --control socket. A client sends one request and closes its side; the answer is an exit
status on a line of its own, then text."""

import contextlib
import os
import socket
from collections.abc import Callable, Iterator
from pathlib import Path

from .errors import EXIT_FAILED, LabError
from .head import CommandDone
from .loop import Loop

Handler = Callable[[str, CommandDone], None]
TRANSFER_TIMEOUT_S = 10


@contextlib.contextmanager
def _address(path: Path) -> Iterator[str]:
    """A name for `path` that fits a socket address, however deep its directory lies."""
    directory = os.open(path.parent, os.O_PATH)
    try:
        yield f"/proc/self/fd/{directory}/{path.name}"
    finally:
        os.close(directory)


def _read_all(connection: socket.socket) -> str:
    with connection.makefile(errors="replace", newline="") as stream:
        return stream.read()


def request(path: Path, text: str, timeout_s: float | None = None) -> tuple[int, str]:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(timeout_s)
        try:
            with _address(path) as address:
                connection.connect(address)
        except OSError as error:
            raise LabError(f"no run listens on {path}: {error.strerror}") from None
        connection.sendall(text.encode())
        connection.shutdown(socket.SHUT_WR)
        status, _, output = _read_all(connection).partition("\n")
    if not status:
        raise LabError("the run ended before it answered")
    return int(status), output


@contextlib.contextmanager
def listen(path: Path) -> Iterator[socket.socket]:
    if path.is_socket():
        path.unlink()
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            with _address(path) as address:
                listener.bind(address)
        except OSError as error:
            raise LabError(f"cannot listen on {path}: {error.strerror}") from None
        listener.listen()
        try:
            yield listener
        finally:
            path.unlink(missing_ok=True)


def serve(loop: Loop, listener: socket.socket, handlers: dict[str, Handler]) -> None:
    def accept() -> None:
        connection, _ = listener.accept()
        connection.settimeout(TRANSFER_TIMEOUT_S)

        def answer(status: int, output: str) -> None:
            with connection, contextlib.suppress(OSError):
                connection.sendall(f"{status}\n{output}".encode())

        try:
            name, _, argument = _read_all(connection).partition(" ")
            if name not in handlers:
                raise LabError(f"unknown request {name!r}; try {', '.join(handlers)}")
            handlers[name](argument, answer)
        except (LabError, OSError) as error:
            answer(EXIT_FAILED, f"{error}\n")

    loop.watch(listener, accept)
