"""The Linux boot protocol under a BIOS."""

import re

import pytest

from harness import IPXE_LKRN, cpio, demo

REPORT = """#!/bin/busybox sh
/bin/busybox mkdir /sys
/bin/busybox mount -t sysfs sysfs /sys
echo "boot_params $(/bin/busybox xxd -p -c 4096 /sys/kernel/boot_params/data)"
exec /init
"""
MIB = 1 << 20


def boot_and_report(lab, arguments, *lab_arguments):
    """Returns a function that reads a field of the parameters that the kernel got."""
    with open(lab.root.write("report.img", b""), "wb") as file:
        archive = cpio.Archive(file)
        archive.add_bytes("report", REPORT.encode(), 0o755)
        archive.finish()
    cmdline = f"{demo.KERNEL_ARGUMENTS} rdinit=/report {arguments}"
    lab.root.script(f"kernel http://head/vmlinuz {cmdline}",
                    "initrd http://head/initrd.img", "initrd http://head/report.img", "boot")
    result = lab.boot("--via", "lkrn", *lab_arguments)
    lab.root.assert_booted(result)
    params = bytes.fromhex(re.search(r"boot_params (\w+)", result.console)[1])
    return lambda offset, size=4: int.from_bytes(params[offset:offset + size], "little")


@pytest.mark.full
def test_initrd_goes_above_4_gib_where_most_memory_is(lab):
    field = boot_and_report(lab, "", "--memory", "5120")
    assert field(0x0c0) >= 1  # ext_ramdisk_image


@pytest.mark.full
def test_vga_and_mem_are_obeyed(lab):
    field = boot_and_report(lab, "vga=0x317 mem=256M", "--memory", "5120")
    assert field(0x1fa, 2) == 0x317
    assert (field(0x12, 2), field(0x14, 2)) == (1024, 768)
    assert field(0x0c0) == 0 and field(0x218) + field(0x21c) <= 256 * MIB


@pytest.mark.full
def test_kernel_is_moved_when_the_initrd_has_its_usual_place(lab):
    field = boot_and_report(lab, "", "--memory", "256")
    assert field(0x218) < field(0x258) + field(0x260)  # ramdisk_image, pref_address, init_size
    assert field(0x214) > field(0x218)  # code32_start


@pytest.mark.full
def test_the_demo_boots_in_96_mib(lab):
    """The kernel unpacks itself over memory that ibboot held until the hand-over."""
    lab.root.assert_booted(lab.boot("--via", "lkrn", "--memory", "96"))


def test_old_style_image_gets_its_command_line(lab):
    lab.root.link("ipxe.lkrn", IPXE_LKRN)
    lab.root.script("chain ipxe.lkrn echo hello from below")
    lab.boot("--via", "lkrn", "--model", "waive=ipxe", until="hello from below")


@pytest.mark.parametrize("arguments, memory, message", [
    ("vga=huge", 1024, "vga=huge is not a video mode"),
    ("", 64, "Out of memory: the kernel needs"),
])
@pytest.mark.full
def test_refusal_leaves_the_network_usable(lab, arguments, memory, message):
    lab.root.script("echo still here", name="next.ipxe")
    lab.root.script(f"kernel http://head/vmlinuz {arguments}", "initrd initrd.img",
                    "boot || imgfree", "chain next.ipxe")
    result = lab.boot("--via", "lkrn", "--memory", memory, until="still here")
    assert message in result.console
