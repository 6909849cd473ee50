"""--via ofw: a pSeries machine, whose SLOF starts the image from a disk's PReP boot partition."""

import shutil
import struct
from pathlib import Path

from . import cpio, debian, demo, paths, pseries_adapter
from .errors import LabError
from .fabric import Wiring
from .qemu import Board, escape
from .via import Method, Plan, Request

SECTOR_BYTES = 512
PARTITION_TABLE = 446
ACTIVE, PREP_BOOT = 0x80, 0x41
# Software emulation has none of the defences against speculation, and QEMU warns of each.
MACHINE = ("pseries,memory-backend=ram,cap-cfpc=broken,cap-sbbc=broken,cap-ibs=broken,"
           "cap-ccf-assist=off")
# Each word after the first three only saves time under emulation.
KERNEL_ARGUMENTS = "console=hvc0 quiet panic=-1 cryptomgr.notests mitigations=off"


def _fill_demo(directory: Path) -> None:
    installer = debian.unpack("debian-installer-12-netboot-ppc64el")
    shutil.copyfile(next(installer.glob("**/text/**/vmlinux")), directory / "vmlinux")
    demo.write_initrd(directory, debian.unpack_foreign("ppc64el", "busybox-static") / "bin/busybox")
    (directory / "boot.ipxe").write_text(demo.script("vmlinux", KERNEL_ARGUMENTS))


def demo_root() -> Path:
    """As demo.root(), with Debian's vmlinux and BusyBox for ppc64el."""
    recipes = Path(__file__), Path(demo.__file__), Path(cpio.__file__)
    return paths.cached(paths.made_from("demo-power", *recipes), _fill_demo)


def _boot_disk(program: bytes) -> bytes:
    sectors = -(-len(program) // SECTOR_BYTES)
    partition = struct.pack("<B3xB3xII", ACTIVE, PREP_BOOT, 1, sectors)
    first_sector = (bytes(PARTITION_TABLE) + partition).ljust(SECTOR_BYTES - 2, b"\0") + b"\x55\xaa"
    return first_sector + program.ljust(sectors * SECTOR_BYTES, b"\0")


def _ofw(request: Request) -> Plan:
    options = request.options
    if [card.kind for card in options.hca] != ["ehca"]:
        raise LabError("--via ofw takes one card, an eHCA. Give --hca ehca.")
    if options.screen or options.prealloc:
        raise LabError("--screen and --prealloc are for a PC, not for --via ofw.")
    if not options.firmware and not (paths.build_dir() / "ibboot-power.elf").is_file():
        raise LabError("there is no image for POWER. Run `make power` first.")
    program = paths.program("qemu-system-ppc64", "qemu-system-ppc")
    image = request.image("ibboot-power.elf")
    hypercall_address = pseries_adapter.find_hypercall(image)

    def board(wiring: Wiring) -> Board:
        adapter = pseries_adapter.Attachment(wiring.slots[0], options.memory, hypercall_address)
        return Board([program, "-machine", MACHINE, "-m", str(options.memory), *adapter.qemu_args,
                      "-prom-env", "use-nvramrc?=true", "-prom-env", f"nvramrc={adapter.forth}",
                      "-object", "rng-builtin,id=rng", "-device", "spapr-rng,rng=rng"],
                     adapter.fds, adapter.close)

    def stage(scratch: Path) -> list[str]:
        disk = scratch / "prep.img"
        disk.write_bytes(_boot_disk(image.read_bytes()))
        return ["-drive", f"id=disk,if=none,format=raw,readonly=on,file={escape(disk)}",
                "-device", "virtio-blk-pci,drive=disk,bootindex=0,addr=2"]

    return Plan(stage=stage, board=board, demo_root=demo_root)


METHODS: dict[str, Method] = {"ofw": _ofw}
