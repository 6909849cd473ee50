"""The embedded head: dnsmasq and nginx on a tap device, behind the fabric's gateway."""

import contextlib
import subprocess
import tempfile
from pathlib import Path

from . import debian, namespace, servers
from .errors import LabError, say
from .head import CommandDone, Head, Site
from .loop import Loop, describe_exit, log_tail
from .options import HEAD_ADDRESS, Options

INTERFACE = "lab0"
IPOIB_HEADER_BYTES = 4
START_LIMIT_S = 120
TCP_LISTENING = "0A"


def _listens(protocol: str, port: int) -> bool:
    for table in Path("/proc/self/net").glob(f"{protocol}*"):
        for row in table.read_text().splitlines()[1:]:
            _, local, _, state = row.split()[:4]
            if local.endswith(f":{port:04X}") and (protocol == "udp" or state == TCP_LISTENING):
                return True
    return False


class EmbeddedHead(Head):
    def __init__(self, options: Options, site: Site) -> None:
        super().__init__(options, site)
        self._trees = {"dnsmasq": debian.unpack("dnsmasq-base"), "nginx": debian.unpack("nginx")}
        self._dnsmasq: subprocess.Popen[bytes] | None = None
        self._restarting = self._serving = False

    def connect(self) -> None:
        # The tap must not chatter: IPv6 would fill captures with neighbour discovery.
        with contextlib.suppress(OSError):
            Path("/proc/sys/net/ipv6/conf/default/disable_ipv6").write_text("1")
        self.tap = namespace.open_tap(INTERFACE)
        namespace.configure_network([
            "link set lo up",
            f"address add {HEAD_ADDRESS}/{servers.network(self.options).prefixlen} "
            f"broadcast + dev {INTERFACE}",
            f"link set {INTERFACE} mtu {self.options.mtu - IPOIB_HEADER_BYTES} "
            "txqueuelen 10000 up",
        ])

    def _start_server(self, name: str, config: str,
                      arguments: list[str]) -> subprocess.Popen[bytes]:
        tree, log = self._trees[name], self.site.logs / f"{name}.log"
        (self.site.scratch / f"{name}.conf").write_text(config, encoding="utf-8")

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
            return self._loop.spawn([str(tree / "usr/sbin" / name), *arguments], ended,
                                    stdout=output, stderr=output,
                                    env={"LD_LIBRARY_PATH": debian.library_path(tree)})

    def _start_dnsmasq(self, dhcp: bool) -> None:
        # A link, because dnsmasq would split the root's own name at a comma.
        config = servers.dnsmasq_config(self.options, interface=INTERFACE, dhcp=dhcp,
                                        root=str(self.site.scratch / "root"),
                                        state=str(self.site.scratch), extra=self.site.dnsmasq)
        # --no-daemon also keeps it from changing user, which a user namespace would refuse.
        self._dnsmasq = self._start_server(
            "dnsmasq", config, ["--no-daemon", f"--conf-file={self.site.scratch}/dnsmasq.conf"])

    def _start_nginx(self) -> None:
        config = servers.nginx_config(self.options, root=str(self.site.scratch / "root"),
                                      state=str(self.site.scratch), logs=str(self.site.logs))
        self._start_server("nginx", config, ["-e", "stderr", "-p", str(self.site.scratch),
                                             "-c", f"{self.site.scratch}/nginx.conf"])

    def _start_command(self, command: str) -> None:
        def ended(status: int) -> None:
            if status:
                say(f"--exec {command!r} ended with {describe_exit(status)}")

        self._loop.spawn(["/bin/sh", "-c", command], ended, env=self._environment())

    def _environment(self) -> dict[str, str]:
        return {"IBLAB_INTERFACE": INTERFACE, "IBLAB_ROOT": str(self.site.root),
                "IBLAB_SCRATCH": str(self.site.scratch), "IBLAB_LOGS": str(self.site.logs)}

    def _await_ports(self, ports: list[tuple[str, int]]) -> None:
        for protocol, port in ports:
            self._loop.wait(lambda: _listens(protocol, port), f"the head's {protocol} port {port}",
                            poll_s=0.01, limit_s=START_LIMIT_S)

    def start(self, loop: Loop) -> None:
        self._loop = loop
        (self.site.scratch / "root").symlink_to(self.site.root)
        self._start_dnsmasq(dhcp=not self.is_out("no-dhcp"))
        ports = [("udp", 69)]
        if not self.is_out("no-http"):
            self._start_nginx()
            ports.append(("tcp", 80))
        self._await_ports(ports)
        self._serving = True
        for command in self.options.exec:
            self._start_command(command)
        self._await_ports(self.options.wait_port)

    def end_outage(self, fault: str) -> None:
        if fault == "no-http":
            self._start_nginx()
        elif self._dnsmasq:
            self._restarting = True
            self._dnsmasq.kill()

    def run(self, command: str, done: CommandDone) -> None:
        output = tempfile.TemporaryFile(dir=self.site.scratch)

        def ended(status: int) -> None:
            with output:
                output.seek(0)
                done(status, output.read().decode(errors="replace"))

        self._loop.spawn(["/bin/sh", "-c", command], ended, stdout=output, stderr=output,
                         env=self._environment())
