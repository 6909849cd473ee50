"""The table of ways in which a node's firmware starts (--via).

A module named via_*.py in this package adds ways by defining METHODS: dict[str, Method].
"""

import functools
import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from . import cards, demo, paths
from .fabric import Wiring
from .options import Options
from .qemu import Board


@dataclass(frozen=True)
class Request:
    """What a method is given. It runs before the network is cut off, so it may download."""

    options: Options
    device_ids: list[int]  # of the node's cards, in order

    def image(self, name: str) -> Path:
        """The file given with --firmware, or else build/`name`."""
        return self.options.firmware or paths.built(name)

    def roms(self, suffix: str) -> list[Path]:
        """One for each card. `suffix` is "-bios", "-uefi", or empty for the ROM that holds both."""
        return [self.image(cards.KINDS[card.kind].rom_name(device, suffix))
                for card, device in zip(self.options.hca, self.device_ids)]


@dataclass
class Plan:
    """How to build the node. The lab adds the machine, its memory, cards and console."""

    qemu_args: list[str] = field(default_factory=list)
    roms: list[Path] = field(default_factory=list)  # for the cards, in order
    # Given a private directory that vanishes with the run; returns more arguments for QEMU.
    # The place to copy a disk image or the UEFI variables that the guest may write to.
    stage: Callable[[Path], list[str]] | None = None
    dnsmasq: str = ""  # more configuration for the head
    runs_ipxe: bool = False  # iPXE drives the card at some point, so waive the rules it breaks
    host_program: Path | None = None  # run this in place of QEMU
    board: Callable[[Wiring], Board] | None = None  # in place of a PC; runs before the fabric does
    demo_root: Callable[[], Path] = demo.root  # what the head serves without --root


Method = Callable[[Request], Plan]


@functools.cache
def methods() -> dict[str, Method]:
    table: dict[str, Method] = {}
    for module in pkgutil.iter_modules([str(paths.PACKAGE)]):
        if module.name.startswith("via_"):
            table.update(importlib.import_module(f"{__package__}.{module.name}").METHODS)
    return table


def default_for(firmware: Path | None) -> str:
    """rom, unless the firmware is plainly something else."""
    if firmware is None:
        return "rom"
    with open(firmware, "rb") as file:
        start = file.read(0x206)
    if start[0x202:] == b"HdrS":
        return "lkrn"
    if start.startswith(b"\x7fELF\1\2"):  # 32 bits, big-endian
        return "ofw"
    return "efi" if start.startswith(b"MZ") and "efi" in methods() else "rom"
