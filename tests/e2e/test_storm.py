"""Many nodes power on together, and the subnet administrator sheds load."""

import re
import time

import pytest

from harness import sha256

KERNEL_BYTES = 256 << 10
INITRD_BYTES = 4 << 20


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
    print(f"\n{nodes} nodes: the last booted after {seconds:.1f} s. Each sent "
          f"{stats['node_smps_out'] / nodes:.1f} answers to the subnet manager, "
          f"{stats['node_gmps_out'] / nodes:.1f} requests to the administrator, and "
          f"{dhcp / nodes:.1f} that reached the DHCP server.")
