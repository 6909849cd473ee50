"""QEMU's own Ethernet cards (--nic), cabled to the fabric's Ethernet switch."""

import asyncio
import socket
from collections.abc import Callable

from .options import NIC_MODELS, Nic
from .qemu import escape

FIRST_ADDRESS = 0x525400a1b201
QUEUE_BYTES = 8 << 20  # the kernel grants what net.core.wmem_max allows


class NicCable:
    """A socket for frames, and one on which the fabric reports the link."""

    def __init__(self, nic: Nic, index: int) -> None:
        self._nic, self._index = nic, index
        self.machine_end, frames = socket.socketpair(type=socket.SOCK_DGRAM)
        frames.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, QUEUE_BYTES)
        self._carrier, carrier = socket.socketpair()
        self.fabric_ends = [frames, carrier]

    def qemu_arguments(self) -> list[str]:
        nic, name = self._nic, f"nic{self._index}"
        address = nic.mac or (FIRST_ADDRESS + self._index).to_bytes(6, "big").hex(":")
        device = f"{NIC_MODELS[nic.model]},id={name},netdev={name}-cable,mac={address}"
        if not nic.ipxe_rom:  # which is QEMU's default
            device += f",romfile={escape(nic.rom) if nic.rom else ''}"
        return ["-netdev", f"socket,id={name}-cable,fd={self.machine_end.fileno()}",
                "-device", device]

    def follow_link(self, monitor: Callable[[str], None]) -> None:
        def changed() -> None:
            news = self._carrier.recv(4096)
            if news:
                monitor(f"set_link nic{self._index} {'on' if news.endswith(b'1') else 'off'}")
            else:
                asyncio.get_event_loop().remove_reader(self._carrier)

        asyncio.get_event_loop().add_reader(self._carrier, changed)
