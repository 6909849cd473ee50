"""The Linux head: a second guest with Debian's kernel, OpenSM, dnsmasq and nginx."""

import asyncio
import base64
import itertools
import os
import socket
import sys

from . import cards, cpio, guest, qemu, servers, srp
from .console import Console
from .errors import LabError, say
from .fabric import Slot, Wiring
from .head import CommandResult, Head, Site
from .options import DEFAULT_PKEY, HEAD_ADDRESS, HEAD_GUID, RATE_CODES, Card, Options
from .processes import Processes, describe_exit, log_tail
from .waiting import Deadline

BASE_MEMORY_MIB = 768
START_LIMIT_S = 900
LOG_LIMIT_S = 30
MTU_CODES = {256: 1, 512: 2, 1024: 3, 2048: 4, 4096: 5}
ETHERNET_CARD = ["connectx3", "ports=1", "port1=eth"]
# The NFS server takes 256 new pages for each READ of 1 MiB. Zeroing them costs a real CPU next to
# nothing, and an emulated one more than all else. This is only for timings, since ib_mthca then
# crashes when a program in user space frees a region.
NO_ZEROING = " init_on_alloc=0"
LOGS = ("opensm", "dnsmasq", "nginx", "access", "mountd")

# An emulated node can be slow to answer, so OpenSM waits 2 s where its default is 0.2 s.
OPENSM_CONFIG = """log_file stdout
force_log_flush TRUE
partition_config_file /lab/partitions.conf
transaction_timeout 2000
long_transaction_timeout 2000
"""


def opensm_partitions(options: Options) -> str:
    if options.opensm_partitions:
        return servers.read_config(options.opensm_partitions)
    memberships = {DEFAULT_PKEY: "full"}
    memberships.update((partition.pkey, partition.membership) for partition in options.partition)
    return "".join(
        f"{'Default' if pkey == DEFAULT_PKEY else f'P{pkey:04x}'}={pkey:#06x}, ipoib, "
        f"mtu={MTU_CODES[options.mtu]}, rate={RATE_CODES[options.group_rate]} : "
        f"{'' if member == 'none' else f'ALL={member}, '}"
        f"SELF=full, {HEAD_GUID:#x}=full ;\n" for pkey, member in memberships.items())


class LinuxHead(Head):
    def __init__(self, options: Options, site: Site) -> None:
        super().__init__(options, site)
        kind, *settings = (ETHERNET_CARD if options.ethernet_only
                           else [cards.head_kind(options.hca[0].kind)])
        self._card = Card(kind, (*settings, *options.head_model))
        self._kernel = guest.unpacked_kernel()
        if options.srp and options.ethernet_only:
            raise LabError("--srp needs InfiniBand")
        extras = {guest.NFS_SERVER: options.nfs, guest.SRP_TARGET: options.srp,
                  guest.UFTP: options.uftp}
        self._initrd = guest.Initrd(True, (extra for extra, asked in extras.items() if asked))
        self._numbers = itertools.count()
        self._waiting: dict[str, CommandResult] = {}
        self._ready = asyncio.Event()

    def connect(self) -> None:
        self.wiring = Wiring([Slot(self._card, HEAD_GUID)], is_head=True,
                             interrupts=socket.socketpair())

    def _add_site(self, archive: cpio.Archive) -> None:
        options = self.options
        pkey = options.boot_pkey
        interface = "ib0" if pkey == DEFAULT_PKEY else f"ib0.{pkey | 0x8000:04x}"
        if options.ethernet_only:
            interface = "bond0" if options.lacp else "eth0"
            interface += f".{options.vlan}" if options.vlan else ""
        files = {
            "opensm.conf": OPENSM_CONFIG,
            "partitions.conf": opensm_partitions(options),
            "nginx.conf": servers.nginx_config(options, root="/srv", state="/run", logs="/run"),
        }
        for name, dhcp in ("dnsmasq.conf", not self.is_out("no-dhcp")), ("dnsmasq-dhcp.conf", True):
            files[name] = servers.dnsmasq_config(options, interface=interface, root="/srv",
                                                 state="/run", dhcp=dhcp, extra=self.site.dnsmasq)
        for name, text in files.items():
            archive.add_bytes(f"lab/{name}", servers.encode_config(text))
        archive.add_tree("srv", self.site.root)

    def _power_on(self, processes: Processes) -> None:
        assert self.wiring
        log = self.site.logs / "head-console.log"
        output = sys.stderr.buffer if self.options.verbose else open(log, "wb")

        def record(data: bytes) -> None:
            output.write(data)
            output.flush()

        def ended(status: int) -> None:
            console.drain()
            self._ready.clear()
            hint = qemu.explain_crash() if status < 0 else ""
            raise LabError(f"the head ended with {describe_exit(status)}{hint}"
                           + ("" if self.options.verbose else f":\n{log_tail(log, 25)}"))

        console = Console(record, lambda line: None)
        self._commands = Console(lambda data: None, self._on_answer)
        options, network = self.options, servers.network(self.options)
        settings = {**guest.network_settings(options, [self._card]), "ROLE": "head",
                    "ADDRESS": f"{HEAD_ADDRESS}/{network.prefixlen}", "NETWORK": str(network),
                    "NFS": options.nfs or "", **(srp.settings(options) if options.srp else {})}
        initrd = self._initrd.write(self.site.scratch / "head.cpio", settings, self._add_site)
        # The files exist twice while Linux unpacks them, and may take only half of the memory.
        memory_mib = BASE_MEMORY_MIB + 3 * (initrd.stat().st_size >> 20)
        qemu.Qemu(processes, self.wiring, memory_mib, [console.far_end, self._commands.far_end],
                  ["-no-reboot", "-kernel", str(self._kernel), "-initrd", str(initrd),
                   "-append", guest.KERNEL_ARGUMENTS + (NO_ZEROING if options.prealloc else ""),
                   *srp.qemu_arguments(options.srp)], ended)

    def _on_answer(self, line: str) -> None:
        if line == "ready":
            self._ready.set()
            return
        number, status, output = (*line.split(), "")[:3]
        result = self._waiting.pop(number)
        if not result.cancelled():
            result.set_result((int(status), base64.b64decode(output).decode(errors="replace")))

    def run(self, command: str) -> CommandResult:
        number = str(next(self._numbers))
        self._waiting[number] = CommandResult()
        self._commands.send(f"{number} ".encode() + base64.b64encode(os.fsencode(command)) + b"\n")
        return self._waiting[number]

    async def _call(self, deadline: Deadline, command: str, limit_s: float) -> str:
        async with deadline.waiting_for(f"`{command}` on the head", limit_s):
            status, output = await self.run(command)
        if status:
            raise LabError(f"`{command}` failed on the head:\n{output.strip()}")
        return output

    def _start_command(self, command: str) -> None:
        def ended(result: CommandResult) -> None:
            status, output = result.result()
            sys.stderr.write(output)
            sys.stderr.flush()
            if status:
                say(f"{command!r} ended with status {status} on the head")

        self.run(command).add_done_callback(ended)

    async def start(self, processes: Processes, deadline: Deadline) -> None:
        say("starting the Linux head")
        self._power_on(processes)
        async with deadline.waiting_for("the head's start", START_LIMIT_S):
            await self._ready.wait()
        await self._call(deadline, "/lab/service.sh dnsmasq start", START_LIMIT_S)
        if not self.is_out("no-http"):
            await self._call(deadline, "/lab/service.sh nginx start", START_LIMIT_S)
        for service, asked in ("nfs", self.options.nfs), ("srp", self.options.srp):
            if asked:
                await self._call(deadline, f"/lab/service.sh {service} start", START_LIMIT_S)
        for lun, disk in enumerate(self.options.srp):
            say(f"{disk.file.name} is {srp.root_path(lun)}")
        for command in self.options.exec:
            self._start_command(command)
        say("the head is up")

    def end_outage(self, fault: str) -> None:
        self._start_command("/lab/service.sh nginx start" if fault == "no-http" else
                            "cp /lab/dnsmasq-dhcp.conf /lab/dnsmasq.conf && "
                            "/lab/service.sh dnsmasq restart")

    async def save_logs(self) -> None:
        if not self._ready.is_set():
            return
        commands = {name: f"cat /run/{name}.log 2>/dev/null; true" for name in LOGS}
        for name, command in {**commands, "head-kernel": "dmesg -r"}.items():
            text = await self._call(Deadline(None), command, LOG_LIMIT_S)
            (self.site.logs / f"{name}.log").write_text(text, encoding="utf-8")
