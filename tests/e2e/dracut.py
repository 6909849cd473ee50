"""A real dracut initramfs for Debian's kernel, and a root file system for it to fetch."""

import shutil
import subprocess
from pathlib import Path

from harness import debian, demo, paths

PACKAGES = ("dracut-core", "dracut-network", "dracut-live", "udev", "kmod", "dmsetup", "iproute2",
            "isc-dhcp-client", "iputils-arping", "curl", "cpio", "procps", "squashfs-tools")

# Nothing is installed: dracut sees the unpacked packages laid over /usr, in a namespace of its own.
BUILD = r"""
set -e
tree=$1 kernel=$2 output=$3
version=$(ls "$kernel/lib/modules")
mkdir -p work/usr work/empty root/proc root/sys root/dev root/run root/usr
cp -a "$tree"/usr/. "$tree"/bin "$tree"/sbin "$tree"/lib work/usr
cp -al "$kernel/lib/modules" work/usr/lib
# dracut would take every Ethernet driver along.
find work/usr/lib/modules/*/kernel/drivers/net -name '*.ko' ! -name 'mlx4_*.ko' -delete
mount -t overlay -o lowerdir="$PWD/work/usr:/usr" none /usr
mount --bind work/usr/lib/modules /usr/lib/modules
depmod "$version"
dracut --conf /dev/null --confdir work/empty --tmpdir "$PWD/work" \
    --no-hostonly --no-compress --nostrip --no-early-microcode \
    --modules "base network-legacy livenet" \
    --drivers "mlx4_ib ib_mthca ib_ipoib mlx4_en 8021q squashfs overlay loop" \
    "$output" "$version"
mksquashfs root root.squashfs -all-root -quiet -no-progress
"""

INIT = """#!/bin/busybox sh
echo "root: mounted $(/bin/busybox awk '$2 == "/" { print $3 }' /proc/mounts)"
/bin/busybox ip -o -4 address
/bin/busybox ip route
echo "root: name $(/bin/busybox hostname)"
echo "root: done"
/bin/busybox sleep 600
"""


def _fill(directory):
    for name, content in ("sbin/init", INIT.encode()), ("bin/busybox", demo.busybox().read_bytes()):
        file = directory / "root" / name
        file.parent.mkdir(parents=True)
        file.write_bytes(content)
        file.chmod(0o755)
    subprocess.run(["unshare", "--map-root-user", "--mount", "--net", "sh", "-c", BUILD, "sh",
                    debian.unpack(*PACKAGES), debian.kernel_tree(), directory / "initramfs"],
                   cwd=directory, check=True, timeout=1800,
                   env={"PATH": "/usr/sbin:/usr/bin", "LC_ALL": "C"})
    for scratch in "work", "root":
        shutil.rmtree(directory / scratch)


def files():
    """A directory with `initramfs` and `root.squashfs`."""
    return paths.cached(paths.made_from("dracut", Path(__file__)), _fill)
