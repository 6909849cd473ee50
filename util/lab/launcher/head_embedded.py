"""The embedded head: dnsmasq and nginx on a tap device, behind the fabric's gateway."""

import asyncio
import contextlib
import os
import re
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from . import debian, namespace, paths, servers, slow_link
from .errors import LabError, say
from .head import CommandResult, Head, Site
from .options import HEAD_ADDRESS, Options
from .processes import Processes, describe_exit, log_tail
from .waiting import Deadline

INTERFACE = "lab0"
IPOIB_HEADER_BYTES = 4
START_LIMIT_S = 120
PORT_POLL_S = 0.005
TCP_LISTENING = "0A"
ETH_P_ALL = 3
IP_DESTINATION = slice(16, 20)
STREAM_MBPS = 200  # without --head-rate: what a few modelled nodes keep up with
STREAM_SHARE = 0.9  # of --head-rate
# The servers run in the scratch directory and reach everything by links in it. No path of the
# user's then meets dnsmasq's commas, nginx's variables or the loader's semicolons.
SCRATCH = "/proc/self/cwd"


def _listens(protocol: str, port: int) -> bool:
    for table in Path("/proc/self/net").glob(f"{protocol}*"):
        for row in table.read_text().splitlines()[1:]:
            _, local, _, state = row.split()[:4]
            if local.endswith(f":{port:04X}") and (protocol == "udp" or state == TCP_LISTENING):
                return True
    return False


async def _await_groups(groups: set[bytes]) -> None:
    """No node can join a group before the head has sent to it."""
    with socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as witness:
        witness.bind((INTERFACE, ETH_P_ALL))
        while groups:
            start = await asyncio.get_event_loop().sock_recv(witness, IP_DESTINATION.stop)
            groups.discard(start[IP_DESTINATION])


class EmbeddedHead(Head):
    def __init__(self, options: Options, site: Site) -> None:
        super().__init__(options, site)
        self._trees = {"dnsmasq": debian.unpack("dnsmasq-base"), "nginx": debian.unpack("nginx")}
        if options.multicast:
            self._trees["uftp"] = debian.unpack("uftp")
        self._dnsmasq: subprocess.Popen[bytes] | None = None
        self._restarting = self._serving = False

    def connect(self) -> None:
        # The tap must not chatter: IPv6 would fill captures with neighbour discovery.
        with contextlib.suppress(OSError):
            Path("/proc/sys/net/ipv6/conf/default/disable_ipv6").write_text("1")
        self.tap = namespace.open_tap(INTERFACE)
        mtu = (self.options.ethernet_mtu if self.options.ethernet_only
               else self.options.mtu - IPOIB_HEADER_BYTES)
        namespace.configure_network([
            "link set lo up",
            f"address add {HEAD_ADDRESS}/{servers.network(self.options).prefixlen} "
            f"broadcast + dev {INTERFACE}",
            f"link set {INTERFACE} mtu {mtu} txqueuelen 10000 up",
        ])
        if self.options.head_rate:
            slow_link.limit(INTERFACE, self.options.head_rate, mtu)

    def _start_server(self, name: str, config: str,
                      arguments: list[str]) -> subprocess.Popen[bytes]:
        tree, log = self._trees[name], self.site.logs / f"{name}.log"
        (self.site.scratch / f"{name}.conf").write_bytes(servers.encode_config(config))

        def ended(status: int) -> None:
            if name == "dnsmasq" and self._restarting:
                self._restarting = False
                self._start_dnsmasq(dhcp=True)
            elif not self._serving:
                raise LabError(f"{name} ended with {describe_exit(status)}" + (
                    "" if self.options.verbose else
                    ":\n" + servers.explain_failure(log_tail(log), config)))
            else:  # a command on the head may stop a server on purpose
                say(f"{name} ended with {describe_exit(status)}")

        with open(log, "ab") as file:
            output = None if self.options.verbose else file
            return self._processes.spawn(
                [str(tree / "usr/sbin" / name), *arguments], ended, stdout=output, stderr=output,
                cwd=self.site.scratch,
                env={"LD_LIBRARY_PATH": debian.library_path(Path(SCRATCH, f"{name}.tree"))})

    def _start_dnsmasq(self, dhcp: bool) -> None:
        config = servers.dnsmasq_config(self.options, interface=INTERFACE, dhcp=dhcp,
                                        root=f"{SCRATCH}/root", state=SCRATCH,
                                        extra=self.site.dnsmasq)
        # --no-daemon also keeps it from changing user, which a user namespace would refuse.
        self._dnsmasq = self._start_server(
            "dnsmasq", config, ["--no-daemon", f"--conf-file={SCRATCH}/dnsmasq.conf"])

    def _start_nginx(self) -> None:
        config = servers.nginx_config(self.options, root=f"{SCRATCH}/root", state=SCRATCH,
                                      logs=f"{SCRATCH}/logs")
        self._start_server("nginx", config,
                           ["-e", "stderr", "-p", SCRATCH, "-c", f"{SCRATCH}/nginx.conf"])

    async def _start_multicast(self, deadline: Deadline) -> None:
        """The catalogue lies in the scratch directory, so that --root is not written to."""
        options = self.options
        catalogue, log = self.site.scratch / servers.CATALOGUE, self.site.logs / "serve.log"
        mbps = options.head_rate * STREAM_SHARE if options.head_rate else STREAM_MBPS

        def ended(status: int) -> None:
            if not catalogue.exists():
                raise LabError(f"ibboot-serve ended with {describe_exit(status)}:\n{log_tail(log)}")
            say(f"ibboot-serve ended with {describe_exit(status)}")

        with open(log, "ab") as file:
            output = None if options.verbose else file
            self._processes.spawn(
                [sys.executable, str(paths.tool("ibboot-serve")), "--interface", INTERFACE,
                 "--catalogue", str(catalogue), "--rate", f"{mbps:g}", "--settle", "0.2",
                 "--user", "root",  # a user namespace has no other
                 *options.serve_args, str(self.site.root)],
                ended, stdout=output, stderr=output, cwd=self.site.scratch,
                env={"PATH": f"{SCRATCH}/uftp.tree/usr/bin:{os.environ.get('PATH', '')}",
                     "LD_LIBRARY_PATH": debian.library_path(Path(SCRATCH, "uftp.tree"))})
        async with deadline.waiting_for("the catalogue and its streams", START_LIMIT_S):
            while not catalogue.exists():
                await asyncio.sleep(PORT_POLL_S)
            await _await_groups({socket.inet_aton(group) for group
                                 in re.findall(r" group=(\S+)", catalogue.read_text())})

    def _start_command(self, command: str) -> None:
        def ended(status: int) -> None:
            if status:
                say(f"--exec {command!r} ended with {describe_exit(status)}")

        self._processes.spawn(["/bin/sh", "-c", command], ended, env=self._environment())

    def _environment(self) -> dict[str, str]:
        return {"IBLAB_INTERFACE": INTERFACE, "IBLAB_ROOT": str(self.site.root),
                "IBLAB_SCRATCH": str(self.site.scratch), "IBLAB_LOGS": str(self.site.logs)}

    async def _await_ports(self, deadline: Deadline, ports: list[tuple[str, int]]) -> None:
        for protocol, port in ports:
            async with deadline.waiting_for(f"the head's {protocol} port {port}", START_LIMIT_S):
                while not _listens(protocol, port):
                    await asyncio.sleep(PORT_POLL_S)

    async def start(self, processes: Processes, deadline: Deadline) -> None:
        self._processes = processes
        links = {"root": self.site.root, "logs": self.site.logs,
                 **{f"{name}.tree": tree for name, tree in self._trees.items()}}
        for name, target in links.items():
            (self.site.scratch / name).symlink_to(target)
        self._start_dnsmasq(dhcp=not self.is_out("no-dhcp"))
        ports = [("udp", 69)]
        if not self.is_out("no-http"):
            self._start_nginx()
            ports.append(("tcp", 80))
        await self._await_ports(deadline, ports)
        if self.options.multicast:
            await self._start_multicast(deadline)
        self._serving = True
        for command in self.options.exec:
            self._start_command(command)
        await self._await_ports(deadline, self.options.wait_port)

    def end_outage(self, fault: str) -> None:
        if fault == "no-http":
            self._start_nginx()
        elif self._dnsmasq:
            self._restarting = True
            self._dnsmasq.kill()

    def run(self, command: str) -> CommandResult:
        output = tempfile.TemporaryFile(dir=self.site.scratch)
        result = CommandResult()

        def ended(status: int) -> None:
            with output:
                output.seek(0)
                result.set_result((status, output.read().decode(errors="replace")))

        self._processes.spawn(["/bin/sh", "-c", command], ended, stdout=output, stderr=output,
                              env=self._environment())
        return result
