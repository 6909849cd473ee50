"""Many nodes power on together, and the subnet administrator sheds load."""

import re
import sys
import time

import pytest

import storms
from harness import WAIT_S, eventually
from head_programs import quoted

KERNEL_BYTES = 256 << 10
INITRD_BYTES = 4 << 20
# For each node, on average: the fewest that a boot needs, and the most that a storm may cost. The
# latter leaves room for the repeats of a loaded machine, but not for nodes that do not back off.
BOUNDS = {"answers to the subnet manager": (4, 16), "requests to the administrator": (2, 14),
          "requests that reached the DHCP server": (2, 5)}


@pytest.mark.parametrize("nodes, requests_per_second", [
    (12, 4),
    pytest.param(50, 100, marks=pytest.mark.slow),
    pytest.param(500, 100, marks=pytest.mark.slow),
])
def test_every_node_boots_with_the_right_bytes(lab, nodes, requests_per_second):
    digests = {"kernel": storms.shorten_kernel(lab.root, KERNEL_BYTES),
               "initrd": lab.root.random_file("initrd.img", INITRD_BYTES)}
    with lab.start("--via", "host", "--nodes", nodes, "--memory", 64, "--fault",
                   f"sa-limit={requests_per_second}", until="host: booted") as storm:
        storm.expect("ibboot")
        start = time.monotonic()
        result = storm.wait()
    seconds = time.monotonic() - start
    storms.assert_all_booted(result, nodes, digests)
    stats = result.stats
    dhcp = len(re.findall("DHCP(DISCOVER|REQUEST)", (lab.logs / "dnsmasq.log").read_text()))
    each = dict(zip(BOUNDS, (count / nodes for count in (stats["node_smps_out"],
                                                         stats["node_gmps_out"], dhcp))))
    print(f"\n{nodes} nodes: the last booted after {seconds:.1f} s. Each sent",
          ", ".join(f"{count:.1f} {kind}" for kind, count in each.items()))
    for kind, (fewest, most) in BOUNDS.items():
        assert fewest <= each[kind] <= most, kind


def test_a_slow_head_holds_its_servers_up_and_loses_nothing(lab):
    """By UDP, where no retransmission could hide a loss."""
    flood = ("import socket; s = socket.socket(type=socket.SOCK_DGRAM); s.bind(('192.0.2.1', 0));"
             "[s.sendto(bytes(972), ('239.1.1.1', 9)) for _ in range(2000)]")
    with lab.start("--via", "host", "--delay", WAIT_S, "--head-rate", 40) as run:
        run.on_head(quoted(sys.executable, "-c", flood))
        eventually(lambda: run.stats()["head_multicast_bytes_out"] == 2000 * 1000)
        queue = run.on_head("PATH=$PATH:/usr/sbin tc -s class show dev lab0 classid 1:3")
    assert "ceil 40Mbit" in queue and " 2000 pkt (dropped 0," in queue
