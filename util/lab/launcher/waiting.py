"""How a run waits: with a deadline, and only as long as nothing else has failed."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Coroutine
from typing import Any

from .errors import EXIT_TIMEOUT, LabError


def complete(work: Coroutine[None, None, None]) -> None:
    """Runs the event loop until `work` is done. The first exception of a callback, which asyncio
    would only log, ends the work and is raised here."""
    loop = asyncio.get_event_loop()
    task = loop.create_task(work)
    failures: list[BaseException] = []

    def callback_failed(_: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        if "exception" not in context:
            loop.default_exception_handler(context)
        elif task.cancel():
            failures.append(context["exception"])

    loop.set_exception_handler(callback_failed)
    try:
        loop.run_until_complete(task)
    except asyncio.CancelledError:
        raise failures[0] from None
    finally:
        task.cancel()  # after a signal, lest it go on while the logs are saved


@contextlib.asynccontextmanager
async def limit(seconds: float | None, awaited: str) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise LabError(f"gave up after {seconds:g} s of waiting for {awaited}") from None


class Deadline:
    """--timeout, which starts now."""

    def __init__(self, seconds: float | None) -> None:
        self._seconds = seconds
        self._end = None if seconds is None else asyncio.get_event_loop().time() + seconds

    @contextlib.asynccontextmanager
    async def waiting_for(self, awaited: str, limit_s: float | None = None) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout_at(self._end), limit(limit_s, awaited):
                yield
        except TimeoutError:
            raise LabError(f"timeout: {self._seconds:g} s passed, waiting for {awaited}",
                           EXIT_TIMEOUT) from None
