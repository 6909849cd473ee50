"""Many nodes power on together, and the subnet administrator sheds load."""

import re
import time

import pytest

from harness import sha256

KERNEL_BYTES = 256 << 10
INITRD_BYTES = 4 << 20
# For each node, on average: the fewest that a boot needs, and the most that a storm may cost. The
# latter leaves room for the repeats of a loaded machine, but not for nodes that do not back off.
BOUNDS = {"answers to the subnet manager": (4, 16), "requests to the administrator": (2, 14),
          "requests that reached the DHCP server": (2, 5)}


def shorten_kernel(root):
    """The nodes never run it, and this many copies of a whole one would not fit in memory."""
    kernel = bytearray((root.path / "vmlinuz").read_bytes()[:KERNEL_BYTES])
    paragraphs = (KERNEL_BYTES - (kernel[0x1f1] + 1) * 512) // 16
    kernel[0x1f4:0x1f8] = paragraphs.to_bytes(4, "little")
    root.write("vmlinuz", kernel)
    return sha256(kernel)


@pytest.mark.parametrize("nodes, requests_per_second", [
    (12, 4),
    pytest.param(50, 100, marks=pytest.mark.slow),
    pytest.param(500, 100, marks=pytest.mark.slow),
])
def test_every_node_boots_with_the_right_bytes(lab, nodes, requests_per_second):
    digests = {"kernel": shorten_kernel(lab.root),
               "initrd": lab.root.random_file("initrd.img", INITRD_BYTES)}
    with lab.start("--via", "host", "--nodes", nodes, "--memory", 64, "--fault",
                   f"sa-limit={requests_per_second}", until="host: booted") as storm:
        storm.expect("ibboot")
        start = time.monotonic()
        result = storm.wait()
    seconds = time.monotonic() - start
    assert result.status == 0, result
    for name, digest in digests.items():
        right = re.findall(rf"^\[(\d+)\] host: {name} sha256 {digest}$", result.console, re.M)
        assert len(set(right)) == nodes, result
    stats = result.stats
    dhcp = len(re.findall("DHCP(DISCOVER|REQUEST)", (lab.logs / "dnsmasq.log").read_text()))
    each = dict(zip(BOUNDS, (count / nodes for count in (stats["node_smps_out"],
                                                         stats["node_gmps_out"], dhcp))))
    print(f"\n{nodes} nodes: the last booted after {seconds:.1f} s. Each sent",
          ", ".join(f"{count:.1f} {kind}" for kind, count in each.items()))
    for kind, (fewest, most) in BOUNDS.items():
        assert fewest <= each[kind] <= most, kind
