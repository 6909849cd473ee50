"""For runs of many nodes, which are all the host build."""

import re

from harness import demo, sha256


def shorten_kernel(root, size):
    """The nodes never run it, and this many copies of a whole one would not fit in memory."""
    kernel = bytearray((demo.root() / "vmlinuz").read_bytes()[:size])
    paragraphs = (size - (kernel[0x1f1] + 1) * 512) // 16
    kernel[0x1f4:0x1f8] = paragraphs.to_bytes(4, "little")
    root.write("vmlinuz", kernel)
    return sha256(kernel)


def assert_all_booted(result, nodes, digests):
    """`digests` has the SHA-256 of the "kernel" and of the "initrd"."""
    assert result.status == 0, result
    for name, digest in digests.items():
        right = re.findall(rf"^(\[\d+\] )?host: {name} sha256 {digest}$", result.console, re.M)
        assert len(set(right)) == nodes, result
