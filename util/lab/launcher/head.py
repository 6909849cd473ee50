"""What a run needs of a head node. head_embedded.py and head_linux.py are the two kinds."""

import asyncio
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from .fabric import Wiring
from .options import Options
from .processes import Processes
from .servers import Outage
from .waiting import Deadline

CommandResult = asyncio.Future[tuple[int, str]]  # exit status, output


@dataclass(frozen=True)
class Site:
    """What a head serves, and where it may write."""

    root: Path
    scratch: Path
    logs: Path
    dnsmasq: str  # more configuration, from the --via method
    outages: list[Outage]


class Head(ABC):
    """Constructed before the network is cut off, so that it can download what it runs."""

    def __init__(self, options: Options, site: Site) -> None:
        self.options, self.site = options, site
        self.tap: int | None = None  # for the fabric's gateway
        self.wiring: Wiring | None = None  # or a card of its own

    def is_out(self, fault: str) -> bool:
        return any(outage.name == fault for outage in self.site.outages)

    @abstractmethod
    def connect(self) -> None:
        """Sets `tap` or `wiring`."""

    @abstractmethod
    async def start(self, processes: Processes, deadline: Deadline) -> None:
        """Returns when the head serves."""

    @abstractmethod
    def end_outage(self, fault: str) -> None:
        """Starts the server that the fault held back."""

    @abstractmethod
    def run(self, command: str) -> CommandResult:
        """Starts a shell command on the head."""

    async def save_logs(self) -> None:
        """Brings to site.logs those that are not there already."""
