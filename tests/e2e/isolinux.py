"""An ISO on which Debian's ISOLINUX boots the served directory's vmlinuz and initrd.img."""

import tempfile
from pathlib import Path

from disks import run
from harness import demo

ISOLINUX = Path("/usr/lib/ISOLINUX/isolinux.bin")
LDLINUX = Path("/usr/lib/syslinux/modules/bios/ldlinux.c32")
HYBRID_MBR = Path("/usr/lib/ISOLINUX/isohdpfx.bin")


def isolinux_iso(lab, name, arguments=""):
    """It has a partition table too, as installers have, so that it also boots from a stick."""
    iso = lab.root.write(name, b"")
    with tempfile.TemporaryDirectory(dir=lab.directory) as directory:
        tree = Path(directory)
        for file in ISOLINUX, LDLINUX, lab.root.path / "vmlinuz", lab.root.path / "initrd.img":
            (tree / file.name).write_bytes(file.read_bytes())
        (tree / "isolinux.cfg").write_text(
            "DEFAULT it\nLABEL it\nLINUX vmlinuz\nINITRD initrd.img\n"
            f"APPEND {demo.KERNEL_ARGUMENTS} {arguments}\n")
        run("xorriso", "-report_about", "SORRY", "-as", "mkisofs", "-quiet", "-o", iso,
            "-b", ISOLINUX.name, "-no-emul-boot", "-boot-load-size", 4, "-boot-info-table",
            "-isohybrid-mbr", HYBRID_MBR, tree)
    return iso
