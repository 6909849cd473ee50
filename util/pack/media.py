"""Make the USB stick's image or the CD's. Each boots by syslinux under a BIOS, and under UEFI."""

import argparse
import os
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

from pack import notices

SECTOR = 512
MIB = 1 << 20
# A cylinder is 1 MiB, which is what a BIOS assumes of a small stick.
HEADS, SECTORS_PER_TRACK = 64, 32
STICK_PARTITION_MIB = 7
# Desktops hide an EFI system partition. UEFI boots removable media from any FAT partition.
PARTITION_FAT16_LBA = 0x0E
DEFAULT_DATE = 1704067200  # 2024-01-01, so that two builds are the same
TOOL_TIMEOUT_S = 300

SYSLINUX_MBR = Path("/usr/lib/syslinux/mbr/mbr.bin")
ISOLINUX = Path("/usr/lib/ISOLINUX/isolinux.bin")
LDLINUX = Path("/usr/lib/syslinux/modules/bios/ldlinux.c32")

# syslinux appends the label that failed to ONERROR's command line, so it is a word that we drop.
SYSLINUX_CONFIGURATION = b"""\
DEFAULT BOOT_IMAGE=ibboot
ONERROR no-script

LABEL BOOT_IMAGE=ibboot
  LINUX /ibboot.lkrn
  INITRD /ibboot.ipxe

LABEL no-script
  LINUX /ibboot.lkrn
"""

BLANK_SCRIPT = b"\r\n"  # syslinux cannot load a file of no bytes

README = b"""\
This is ibboot, which boots a machine over InfiniBand.\r
\r
While ibboot.ipxe is blank, it asks DHCP what to boot. To do something else,\r
write a script in that file, such as:\r
\r
#!ipxe\r
dhcp\r
chain http://192.0.2.1/boot.ipxe\r
\r
NOTICES.txt has the licences, and says where the source is.\r
"""


def build_date() -> int:
    return int(os.environ.get("SOURCE_DATE_EPOCH", DEFAULT_DATE))


def run(*command: str | Path) -> None:
    environment = {"PATH": os.environ.get("PATH", "") + ":/usr/sbin:/sbin", "TZ": "UTC",
                   "SOURCE_DATE_EPOCH": str(build_date()), "MTOOLS_SKIP_CHECK": "1"}
    try:
        done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL,
                              capture_output=True, text=True, timeout=TOOL_TIMEOUT_S)
    except FileNotFoundError:
        sys.exit(f"{command[0]} is not installed. Run util/install-packages build.")
    if done.returncode:
        sys.exit(f"{command[0]} failed: {done.stderr.strip()}")


def write_tree(root: Path, files: dict[str, bytes]) -> None:
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    for path in root, *root.rglob("*"):
        os.utime(path, (build_date(), build_date()))


def make_fat(image: Path, kib: int, files: dict[str, bytes], *options: str) -> None:
    """Files go in one by one, so that their order is fixed and each lies in one piece."""
    tree = image.with_suffix(".files")
    write_tree(tree, files)
    run("mkfs.fat", "--invariant", "-C", "-n", "IBBOOT", *options, image, str(kib))
    for directory in sorted(path for path in tree.rglob("*") if path.is_dir()):
        run("mmd", "-i", image, f"::{directory.relative_to(tree)}")
    for name in files:
        run("mcopy", "-m", "-i", image, tree / name, f"::{name}")


def master_boot_record() -> bytes:
    def cylinder_head_sector(cylinder: int, head: int, sector: int) -> bytes:
        return bytes([head, sector, cylinder])

    entry = struct.pack("<B3sB3sII", 0x80, cylinder_head_sector(1, 0, 1), PARTITION_FAT16_LBA,
                        cylinder_head_sector(STICK_PARTITION_MIB, HEADS - 1, SECTORS_PER_TRACK),
                        MIB // SECTOR, STICK_PARTITION_MIB * MIB // SECTOR)
    return SYSLINUX_MBR.read_bytes().ljust(440, b"\0") + b"ibbt\0\0" + entry.ljust(64, b"\0") \
        + b"\x55\xaa"


def uefi_files(efi: bytes) -> dict[str, bytes]:
    return {"EFI/BOOT/BOOTX64.EFI": efi, "ibboot.ipxe": BLANK_SCRIPT}


def make_stick(scratch: Path, lkrn: bytes, efi: bytes, output: Path) -> None:
    partition = scratch / "partition.img"
    files = {**uefi_files(efi), "ibboot.lkrn": lkrn, "syslinux.cfg": SYSLINUX_CONFIGURATION,
             "README.txt": README, notices.NAME: notices.text()}
    make_fat(partition, STICK_PARTITION_MIB * 1024, files, "-F", "16", "-s", "2",
             "-g", f"{HEADS}/{SECTORS_PER_TRACK}", "-h", str(MIB // SECTOR))
    run("syslinux", "--install", partition)
    output.write_bytes(master_boot_record().ljust(MIB, b"\0") + partition.read_bytes())


def make_disc(scratch: Path, lkrn: bytes, efi: bytes, output: Path) -> None:
    make_fat(scratch / "efi.img", 1440, uefi_files(efi))
    write_tree(scratch / "disc", {
        "efi.img": (scratch / "efi.img").read_bytes(), "ibboot.lkrn": lkrn,
        "ibboot.ipxe": BLANK_SCRIPT, notices.NAME: notices.text(),
        "isolinux.bin": ISOLINUX.read_bytes(), "ldlinux.c32": LDLINUX.read_bytes(),
        "isolinux.cfg": SYSLINUX_CONFIGURATION})
    run("xorriso", "-no_rc", "-as", "mkisofs", "-quiet", "-r", "-J", "-V", "IBBOOT",
        "-c", "boot.cat", "-b", "isolinux.bin", "-no-emul-boot", "-boot-load-size", "4",
        "-boot-info-table", "-eltorito-alt-boot", "-e", "efi.img", "-no-emul-boot",
        "-o", scratch / "disc.iso", scratch / "disc")
    shutil.copyfile(scratch / "disc.iso", output)


def main() -> None:
    makers = {"usb": make_stick, "iso": make_disc}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=makers)
    parser.add_argument("lkrn", type=Path)
    parser.add_argument("efi", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        makers[arguments.kind](Path(scratch), arguments.lkrn.read_bytes(),
                               arguments.efi.read_bytes(), arguments.output)


if __name__ == "__main__":
    main()
