"""What Linux finds of the iBFT and the sBFT, when it has booted from a disk of disks.py."""

import io
import re

from harness import cpio, debian

# With no ACPI table, the sBFT lies at a multiple of 16 in the upper part of base memory. Linux
# gives zeroes for those pages that it takes for RAM.
PROGRAM = """#!/bin/busybox sh
export PATH=/tools
/bin/busybox mkdir -p /tools /sys /dev
/bin/busybox --install -s /tools
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
insmod /iscsi_boot_sysfs.ko
insmod /iscsi_ibft.ko 2>/dev/null
echo
cd /sys/firmware
for file in $(find ibft -type f 2>/dev/null); do echo "table: $file=$(cat $file)"; done
[ ! -d ibft ] || echo "table: ibft/card=$(cat ibft/ethernet0/device/vendor)"
echo "table: sBFT=$({ cat acpi/tables/sBFT || dd if=/dev/mem bs=4k skip=128 count=32; } \
    2>/dev/null | xxd -p -c 16 | grep -A 8 ^73424654 | tr -d '\\n')"
cd /
exec /init
"""


def reporting(lab):
    """The keywords for grub_disk, with which Linux prints the tables before the demo's verdict."""
    addition = io.BytesIO()
    archive = cpio.Archive(addition)
    archive.add_bytes("tables", PROGRAM.encode(), 0o755)
    for name in "iscsi_boot_sysfs.ko", "iscsi_ibft.ko":
        archive.add_file(name, next(debian.kernel_tree("cloud-amd64").rglob(name)))
    archive.finish()
    initrd = (lab.root.path / "initrd.img").read_bytes() + addition.getvalue()
    return {"arguments": "rdinit=/tables", "files": {"initrd.img": initrd}}


def reported(result):
    return dict(re.findall(r"^table: (?:ibft/)?([\w/-]+)=(.*)$", result.console, re.MULTILINE))
