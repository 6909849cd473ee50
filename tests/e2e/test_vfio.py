"""The passthrough launcher on real vfio-pci, in a guest with an emulated IOMMU.

The lab's cards reach memory past any IOMMU, so a stock e1000 stands in for one. The guest sees this
machine's /usr read-only, to find QEMU and Python there.
"""

import subprocess

import pytest
from harness import CHECKOUT, cpio, debian, demo

MODULES = ("virtio_pci", "9pnet_virtio", "9p", "vfio_iommu_type1", "vfio-pci", "e1000")
CARD = "0000:00:05.0"

INIT = f"""#!/bin/busybox sh
for module in /modules/*; do /bin/busybox insmod $module; done
/bin/busybox mount -t 9p -o ro,trans=virtio,cache=loose,msize=262144 usr /usr
/bin/busybox mount -t proc proc /proc
/bin/busybox mount -t sysfs sysfs /sys
/bin/busybox mount -t devtmpfs dev /dev
launch() {{
    /ibboot-passthrough --memory 64 --rom /usr/lib/ipxe/qemu/pxe-e1000.rom "$@"
    echo "status $? with $(/bin/busybox basename $(/bin/busybox readlink $card/driver))"
}}
export PATH=/usr/bin
card=/sys/bus/pci/devices/{CARD}
launch {CARD}
launch --bind {CARD} -- -vga none -no-reboot -boot reboot-timeout=0
/bin/busybox poweroff -f
"""


def modules_in_order():
    files = {path.stem.replace("-", "_"): path for path in debian.kernel_tree().rglob("*.ko")}
    ordered = {}

    def add(name):
        path = files[name.replace("-", "_")]
        depends = path.read_bytes().partition(b"\0depends=")[2].partition(b"\0")[0].decode()
        for other in filter(None, depends.split(",")):
            add(other)
        ordered[path] = None

    for name in MODULES:
        add(name)
    return ordered


@pytest.mark.slow
def test_a_device_goes_to_a_nested_guest_and_back(tmp_path):
    with open(tmp_path / "initrd", "wb") as file:
        archive = cpio.Archive(file)
        for directory in "usr", "proc", "sys", "dev":
            archive.add_directory(directory)
        for directory in "lib", "lib64":
            archive.add_link(directory, f"usr/{directory}")
        archive.add_file("ibboot-passthrough", CHECKOUT / "util/ibboot-passthrough")
        archive.add_file("bin/busybox", demo.busybox())
        archive.add_bytes("init", INIT.encode(), 0o755)
        for index, module in enumerate(modules_in_order()):
            archive.add_file(f"modules/{index:02}.ko", module)
        archive.finish()
    (tmp_path / "boot.ipxe").write_text(
        "#!ipxe\necho fetched through vfio by ${ip}\nsleep 1\nreboot\n")

    console = subprocess.run([
        "unshare", "--map-root-user", "--net", "qemu-system-x86_64", "-nodefaults", "-display",
        "none", "-serial", "stdio", "-no-reboot", "-machine", "q35,accel=tcg", "-cpu", "max",
        "-m", "2048", "-device", "intel-iommu,intremap=on,caching-mode=on",
        "-netdev", f"user,id=net,restrict=on,tftp={tmp_path},bootfile=boot.ipxe",
        "-device", "e1000,netdev=net,addr=5,romfile=",
        "-virtfs", "local,path=/usr,mount_tag=usr,security_model=none,readonly=on,multidevs=remap",
        "-kernel", debian.kernel(), "-initrd", tmp_path / "initrd",
        "-append", f"{demo.KERNEL_ARGUMENTS} intel_iommu=on",
    ], stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", timeout=1800)

    output = console.stdout + console.stderr
    refused, _, passed = output.partition("status 1 with e1000")
    assert f"{CARD} is bound to e1000, not to vfio-pci" in refused, output
    assert "fetched through vfio by 10.0.2.15" in passed, output
    assert "status 0 with e1000" in passed, output
