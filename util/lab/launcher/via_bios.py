"""Ways in under a BIOS that go through a boot loader or a PXE ROM."""

import shutil
import subprocess
from pathlib import Path

from . import paths
from .errors import LabError
from .qemu import escape
from .via import Method, Plan, Request

TOOL_TIMEOUT_S = 120
SYSLINUX_DISK_KIB = 4096


def _run(package: str, program: str, *arguments: str | Path) -> None:
    done = subprocess.run([paths.program(program, package), *arguments], capture_output=True,
                          stdin=subprocess.DEVNULL, text=True, timeout=TOOL_TIMEOUT_S)
    if done.returncode:
        raise LabError(f"{program} failed: {done.stderr.strip()}")


def _read_only_drive(image: Path) -> list[str]:
    return ["-drive", f"id=medium,if=none,format=raw,readonly=on,file={escape(image)}"]


def _stick(image: Path) -> list[str]:
    return [*_read_only_drive(image), "-device", "qemu-xhci",
            "-device", "usb-storage,drive=medium,bootindex=0"]


def _syslinux(request: Request) -> Plan:
    """A stick that a user made, with nothing of ours on it but the kernel image."""
    kernel = request.image("ibboot.lkrn")

    def stage(scratch: Path) -> list[str]:
        disk, configuration = scratch / "syslinux.img", scratch / "syslinux.cfg"
        if not disk.exists():
            configuration.write_text("DEFAULT boot\nLABEL boot\n  LINUX boot.krn\n")
            _run("dosfstools", "mkfs.fat", "-C", disk, str(SYSLINUX_DISK_KIB))
            _run("mtools", "mcopy", "-i", disk, configuration, "::")
            _run("mtools", "mcopy", "-i", disk, kernel, "::boot.krn")
            _run("syslinux", "syslinux", "--install", disk)
        return _stick(disk)

    return Plan(stage=stage)


def _usb(request: Request) -> Plan:
    return Plan(qemu_args=_stick(request.image("ibboot.usb")))


def _iso(request: Request) -> Plan:
    return Plan(qemu_args=[*_read_only_drive(request.image("ibboot.iso")),
                           "-device", "ide-cd,drive=medium,bootindex=0"])


def _pxe(request: Request) -> Plan:
    """An Ethernet card with QEMU's PXE ROM, on a network that serves only this one file."""
    program = request.image("ibboot.pxe")

    def stage(scratch: Path) -> list[str]:
        served = scratch / "ethernet"
        served.mkdir(exist_ok=True)
        shutil.copyfile(program, served / "ibboot.pxe")
        return ["-netdev", f"user,id=ethernet,restrict=on,tftp={escape(served)},"
                "bootfile=ibboot.pxe", "-device", "e1000,netdev=ethernet,bootindex=0"]

    return Plan(stage=stage)


METHODS: dict[str, Method] = {"syslinux": _syslinux, "usb": _usb, "iso": _iso, "pxe": _pxe}
