"""Multiboot kernels under a BIOS: Debian's Xen, and a small one that tells what it was given."""

import gzip
import re
import struct

import pytest

from harness import BUILD, debian, demo

KERNEL = BUILD / "tests/multiboot_kernel.bin"
URL = "http://192.0.2.1"


def xen():
    return next((debian.unpack("xen-hypervisor-4.17-amd64") / "boot").glob("xen-*.gz"))


def at_address(address):
    kernel = bytearray(KERNEL.read_bytes())
    old = struct.unpack_from("<5I", kernel, 12)
    struct.pack_into("<5I", kernel, 12, *(value - old[0] + address for value in old))
    return kernel


@pytest.mark.parametrize("memory", ["512", pytest.param("8192", marks=pytest.mark.full)])
def test_kernel_gets_its_modules_after_bad_ones_were_refused(lab, memory):
    """With 8 GiB, downloads lie above 4 GiB, where the kernel cannot reach them."""
    packed = gzip.compress(KERNEL.read_bytes() + bytes(20_000))
    lab.root.write("kernel.gz", packed)
    lab.root.write("damaged.gz", packed[:-8] + bytes(4) + packed[-4:])
    lab.root.write("cut", gzip.decompress(xen().read_bytes())[:100_000])
    lab.root.write("low", at_address(0x9f000))
    lab.root.write("in-the-hole", at_address(0xfe000000))
    lab.root.write("first", "one")
    lab.root.write("empty", "")
    lab.root.script(f"module {URL}/first a=1 b", "module http://user:secret@192.0.2.1/empty",
                    *(f"chain --autofree {URL}/{name} ||"
                      for name in ("damaged.gz", "cut", "low", "in-the-hole")),
                    f"kernel {URL}/kernel.gz quiet x=y", "boot")
    with lab.start("--via", "lkrn", "--memory", memory, "--no-redirect") as node:
        refusals = node.expect("Starting kernel.gz.")
        given = node.expect("$").strip()
        registers = node.monitor("info registers")
        address = re.search(r"EBX=(\w+)", registers)[1]
        flags, lower_kib, upper_kib = (
            int(word, 16) for word in node.monitor(f"xp /3wx 0x{address}").split()[1:])
    assert "damaged.gz: The compressed data is damaged" in refusals
    assert "cut: The file ends before the kernel" in refusals
    assert "low: This kernel must be loaded from 0x9f000 " in refusals
    assert "in-the-hole: This kernel must be loaded from 0xfe000000 " in refusals
    assert re.fullmatch(rf"{URL}/kernel.gz quiet x=y\|{URL}/first a=1 b\|one\|\S+/empty\|\|\$",
                        given)
    assert "secret" not in given
    assert "EAX=2badb002" in registers
    protected, paging, interrupts = 1, 1 << 31, 1 << 9
    assert int(re.search(r"CR0=(\w+)", registers)[1], 16) & (protected | paging) == protected
    assert not int(re.search(r"EFL=(\w+)", registers)[1], 16) & interrupts
    assert (flags, lower_kib) == (0x24d, 639)
    assert 500 << 10 < upper_kib < min(int(memory), 4096) << 10


@pytest.mark.full
def test_debians_xen_boots_linux(lab):
    lab.root.link("xen.gz", xen())
    lab.root.link("vmlinuz", debian.kernel("amd64"))  # the cloud kernel has no console as dom0
    lab.root.script(f"kernel {URL}/xen.gz console=com1 com1=115200 loglvl=info dom0_mem=256M",
                    f"module {URL}/vmlinuz {demo.KERNEL_ARGUMENTS.replace('ttyS0', 'hvc0')}",
                    f"module {URL}/initrd.img", "boot")
    result = lab.boot("--via", "lkrn", "--memory", "512", until=demo.INTACT)
    assert "Bootloader: ibboot" in result.console
    assert "demo: cmdline console=hvc0 " in result.console
    lab.root.assert_booted(result)


def test_xen_is_named_where_it_cannot_run(lab):
    lab.root.link("xen.gz", xen())
    lab.root.script(f"kernel {URL}/xen.gz")
    lab.boot("--via", "host", until="It is a Multiboot kernel, which needs a BIOS")
