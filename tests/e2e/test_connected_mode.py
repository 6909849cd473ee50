"""IPoIB connected mode on every chip, against Linux's own in both of its modes."""

import itertools
import re

from kernel_log import NOT_ABOUT_US

MIB = 1 << 20
CHIPS = ["hermon", "connectx3", "arbel", "sinai", "tavor", "connectib", "connectx7"]
PAYLOAD_BYTES = 4 * MIB
DATAGRAMS_AT_LEAST = PAYLOAD_BYTES // 2044


class Node:
    def __init__(self, session, digest):
        self.session = session
        self.digest = digest
        self.serial = itertools.count()

    def run(self, line):
        """The output of a command line that must succeed."""
        number = next(self.serial)
        self.session.send(f"{line} && echo ok ${{}}{number} || echo failed ${{}}{number}\r")
        output = self.session.expect(re.compile(rf"(ok|failed) {number}\n"))
        assert self.session.match[1] == "ok", output
        return output

    def received(self, device):
        return int(re.search(r"RX: (\d+) packets", self.run(f"ifstat {device}"))[1])

    def download(self, device):
        """Returns how many packets it took."""
        before = self.received(device)
        self.run(f"imgfetch --sha256 {self.digest} http://192.0.2.1/payload && imgfree")
        return self.received(device) - before

    def address(self, device):
        return re.search(r"inet ([\d.]+)", self.run(f"ifstat {device}"))[1]


def set_head_mode(session, mode, mtu):
    session.on_head(f"echo {mode} > /sys/class/net/ib0/mode && ip link set ib0 mtu {mtu}")


def test_both_modes_of_linux(lab):
    digest = lab.root.random_file("payload", PAYLOAD_BYTES)
    lab.root.script("shell")
    cards = [word for chip in CHIPS for word in ("--hca", f"{chip},ports=1")]
    with lab.start("--via", "host", "--head", "linux", "--ipoib-mode", "connected",
                   *cards) as session:
        session.expect("ibboot>")
        node = Node(session, digest)
        for device in (f"net{index}" for index in range(len(CHIPS))):
            node.run(f"ifclose && dhcp {device}")
            assert node.download(device) < DATAGRAMS_AT_LEAST / 4
            assert "connections: 2" in node.run(f"ifstat {device}")
            session.on_head(f"ping -c 2 -i 0.2 -s 30000 {node.address(device)}")

        # The server hears of it by ARP, and stops using its connection.
        node.run("set connected-mode off && sleep 2")
        assert node.download(device) > DATAGRAMS_AT_LEAST
        node.run("clear connected-mode && sleep 2")

        set_head_mode(session, "datagram", 2044)
        assert node.download(device) > DATAGRAMS_AT_LEAST
        set_head_mode(session, "connected", 65520)
        node.run(f"ifclose && dhcp {device}")
        assert node.download(device) < DATAGRAMS_AT_LEAST / 4

        log = "\n".join(line for line in session.on_head("dmesg").splitlines()
                        if not NOT_ABOUT_US.search(line))
        assert not re.search(r"WARNING|ib0: .*(failed|timeout|timing out)", log), log
