"""Ways in under UEFI, with Debian's OVMF."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from .errors import LabError
from .qemu import escape
from .via import Method, Plan, Request

OVMF = Path("/usr/share/OVMF")
# The cards' BARs work only below 4 GiB.
LOW_BARS = ["-cpu", "max,phys-bits=36", "-fw_cfg", "name=opt/ovmf/X-PciMmio64Mb,string=0"]


def _plan(request: Request, add_medium: Callable[[Path], list[str]]) -> Plan:
    code = OVMF / "OVMF_CODE_4M.fd"
    if not code.is_file():
        raise LabError(f"{code} does not exist. It is in the Debian package ovmf.")

    def stage(scratch: Path) -> list[str]:
        variables = scratch / "uefi-variables"
        shutil.copyfile(request.options.uefi_vars or OVMF / "OVMF_VARS_4M.fd", variables)
        return ["-drive", f"if=pflash,format=raw,readonly=on,file={escape(code)}",
                "-drive", f"if=pflash,format=raw,file={escape(variables)}", *add_medium(scratch)]

    return Plan(qemu_args=list(LOW_BARS), stage=stage)


def _medium(source: str, device: str) -> list[str]:
    return ["-drive", f"if=none,id=medium,format=raw,readonly=on,{source}",
            "-device", f"{device},drive=medium,bootindex=0"]


def _place(program: Path, path: Path) -> None:
    path.parent.mkdir(parents=True)
    shutil.copyfile(program, path)


def _disk(request: Request) -> Plan:
    program = request.image("ibboot.efi")

    def add_disk(scratch: Path) -> list[str]:
        _place(program, scratch / "esp/EFI/BOOT/BOOTX64.EFI")
        return _medium(f"file.driver=vvfat,file.dir={escape(scratch / 'esp')}", "virtio-blk-pci")

    return _plan(request, add_disk)


def _usb(request: Request) -> Plan:
    stick = _medium("file=" + escape(request.image("ibboot.usb")), "usb-storage")
    return _plan(request, lambda _: ["-device", "qemu-xhci", *stick])


def _iso(request: Request) -> Plan:
    disc = _medium("file=" + escape(request.image("ibboot.iso")), "ide-cd")
    return _plan(request, lambda _: disc)


def _rom(suffix: str, request: Request) -> Plan:
    plan = _plan(request, lambda _: [])
    plan.roms = request.roms(suffix)
    return plan


def _pxe(request: Request) -> Plan:
    """OVMF's own PXE loads the file from QEMU's server, on an Ethernet that leads nowhere else."""
    program = request.image("ibboot.efi")

    def add_ethernet(scratch: Path) -> list[str]:
        _place(program, scratch / "tftp/ibboot.efi")
        return ["-netdev", f"user,id=ethernet,restrict=on,tftp={escape(scratch / 'tftp')},"
                "bootfile=ibboot.efi",
                "-device", "virtio-net-pci,netdev=ethernet,romfile=,bootindex=0"]

    return _plan(request, add_ethernet)


METHODS: dict[str, Method] = {
    "efi": _disk, "efi-usb": _usb, "efi-iso": _iso, "efi-pxe": _pxe,
    "efi-snp": _disk, "efi-nic": lambda request: _plan(request, lambda _: []),
    "efi-rom": partial(_rom, ""), "efi-only-rom": partial(_rom, "-uefi"),
}
