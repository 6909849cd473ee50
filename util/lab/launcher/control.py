"""The --control socket. A client sends one request and closes its side; the answer is an exit
status on a line of its own, then text."""

import asyncio
import contextlib
import os
import socket
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path

from . import waiting
from .errors import EXIT_FAILED, LabError

Handler = Callable[[str], Awaitable[tuple[int, str]]]
TRANSFER_TIMEOUT_S = 10


@contextlib.contextmanager
def _short_name(path: Path) -> Iterator[str]:
    """Another name for what exists at `path`. A socket's address holds only 107 bytes."""
    handle = os.open(path, os.O_PATH)
    try:
        yield f"/proc/self/fd/{handle}"
    finally:
        os.close(handle)


def request(path: Path, text: str, timeout_s: float | None = None) -> tuple[int, str]:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(timeout_s)
        try:
            with _short_name(path) as address:
                connection.connect(address)
        except OSError as error:
            raise LabError(f"no run listens on {path}: {error.strerror or error}") from None
        connection.sendall(os.fsencode(text))
        connection.shutdown(socket.SHUT_WR)
        with connection.makefile(encoding="utf-8", errors="replace", newline="") as stream:
            status, _, output = stream.read().partition("\n")
    if not status:
        raise LabError("the run ended before it answered")
    return int(status), output


def _publish(listener: socket.socket, path: Path) -> None:
    """The socket gets its name last, so the name may be of any length."""
    if os.path.lexists(path) and not path.is_socket():
        raise LabError(f"cannot listen on {path}: it exists, and is no socket")
    with _short_name(path.parent) as directory:
        address = Path(directory, f".iblab-{os.urandom(8).hex()}")
        try:
            listener.bind(str(address))
            listener.listen()
            address.rename(path)
        finally:
            address.unlink(missing_ok=True)


@contextlib.contextmanager
def listen(path: Path) -> Iterator[socket.socket]:
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            _publish(listener, path)
        except OSError as error:
            raise LabError(f"cannot listen on {path}: {error.strerror}") from None
        try:
            yield listener
        finally:
            path.unlink(missing_ok=True)


async def serve(listener: socket.socket, handlers: dict[str, Handler]) -> None:
    """Returns at once, and answers for as long as the event loop runs."""
    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            async with waiting.limit(TRANSFER_TIMEOUT_S, "the end of the request"):
                name, _, argument = os.fsdecode(await reader.read()).partition(" ")
            if name not in handlers:
                raise LabError(f"unknown request {name!r}; try {', '.join(handlers)}")
            status, output = await handlers[name](argument)
        except (LabError, OSError) as error:
            status, output = EXIT_FAILED, f"{error}\n"
        writer.write(f"{status}\n{output}".encode(errors="replace"))
        writer.close()

    await asyncio.start_unix_server(answer, sock=listener)
