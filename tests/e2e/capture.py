"""Reads the lab's --pcap files with tshark."""

import subprocess

from harness import TIMEOUT_S


def decode(pcap, *fields):
    """A row of `fields` for each packet."""
    command = ["tshark", "-n", "-r", pcap, "-T", "fields", "-E", "occurrence=f",
               *(f"-o{protocol}.check_checksum:TRUE" for protocol in ("ip", "udp", "tcp")),
               *(f"-e{field}" for field in fields)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_S, check=True)
    return [line.split("\t") for line in done.stdout.splitlines()]


def assert_well_formed(pcap, *wanted_protocols):
    rows = decode(pcap, "frame.protocols", "_ws.malformed", "ip.checksum.status",
                  "udp.checksum.status", "tcp.checksum.status", "infiniband.mad.mgmtclass")
    for number, (protocols, malformed, *checksums, _) in enumerate(rows, 1):
        assert protocols.startswith("erf:infiniband"), f"packet {number}: {protocols}"
        assert not malformed, f"packet {number}: {malformed}"
        assert "0" not in checksums, f"packet {number} has a bad checksum"
    assert {name for row in rows for name in row[0].split(":")} >= set(wanted_protocols)
    assert {row[-1] for row in rows} >= {"0x81", "0x03"}, "directed routes and administration"
