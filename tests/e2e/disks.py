"""An ISO and a disk on which Debian's GRUB boots the demo's Linux, under a BIOS and under UEFI.

    grub_iso(lab, "grub.iso")
    lab.root.script("sanboot http://192.0.2.1/grub.iso")
    lab.root.assert_booted(lab.boot("--via", "efi"))

Both take vmlinuz and initrd.img from the served directory, and put their result there. `commands`
are run by GRUB before it loads them, and `files` maps further names to bytes or paths.
"""

import os
import shutil
import struct
import subprocess
import tempfile
import uuid
import zlib
from pathlib import Path

from harness import debian, demo, paths

MIB = 1 << 20
LABEL = "GRUBDISK"
PARTITION_GUID = "6b2d1c3e-58f0-4a97-b1c4-0d9e7f3a5c21"
EFI_SYSTEM_PARTITION = "c12a7328-f81f-11d2-ba4b-00a0c93ec93b"
CORE_SECTOR = 64  # between the GPT and the partition
MODULES = ("normal linux fat iso9660 part_gpt part_msdos search configfile echo sleep test ls cat "
           "hashsum gcry_sha256 loadenv serial halt").split()


def run(*command, **options):
    subprocess.run([str(word) for word in command], check=True, timeout=300, **options)


def _make_loaders(directory):
    tree = debian.unpack("grub-common", "grub-pc-bin", "grub-efi-amd64-bin")
    start = directory / "start.cfg"
    start.write_text("search --no-floppy --file /grub/remote --set root\n"
                     "set prefix=($root)/grub\n")
    for name, kind, modules, more in (("core.img", "i386-pc", "i386-pc", ["biosdisk"]),
                                      ("cd.img", "i386-pc-eltorito", "i386-pc", ["biosdisk"]),
                                      ("grub.efi", "x86_64-efi", "x86_64-efi", [])):
        run(tree / "usr/bin/grub-mkimage", "-O", kind, "-d", tree / "usr/lib/grub" / modules,
            "-p", "/grub", "-c", start, "-o", directory / name, *MODULES, *more,
            env={**os.environ, "LD_LIBRARY_PATH": debian.library_path(tree)})
    shutil.copy(tree / "usr/lib/grub/i386-pc/boot.img", directory)


def loaders():
    recipe = zlib.crc32(Path(__file__).read_bytes())
    return paths.cached(paths.cache_dir() / f"grub-loaders-{recipe:08x}", _make_loaders)


def _fill(tree, lab, commands, arguments, files):
    config = "\n".join(["echo GRUB runs from $root", *commands,
                        f"linux /vmlinuz {demo.KERNEL_ARGUMENTS} {arguments}",
                        "initrd /initrd.img", "boot", ""])
    for name, content in {"vmlinuz": lab.root.path / "vmlinuz",
                          "initrd.img": lab.root.path / "initrd.img",
                          "EFI/BOOT/BOOTX64.EFI": loaders() / "grub.efi",
                          "grub/remote": b"", "grub/grub.cfg": config.encode(),
                          "grub/grubenv": b"# GRUB Environment Block\n".ljust(1024, b"#"),
                          **(files or {})}.items():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_bytes(content if isinstance(content, bytes) else content.read_bytes())


def _fat(image, folders, sector_bytes=512):
    size = sum(file.stat().st_size for folder in folders for file in (folder, *folder.rglob("*")))
    run("/usr/sbin/mkfs.fat", "-C", "-S", sector_bytes, "-n", LABEL, image,
        (size * 9 // 8 // MIB + 2) * 1024, stdout=subprocess.DEVNULL)
    run("mcopy", "-s", "-i", image, *folders, "::")
    return image


def grub_iso(lab, name, commands=(), arguments="", files=None):
    """With two El Torito entries, as distributions make them."""
    iso = lab.root.write(name, b"")
    with tempfile.TemporaryDirectory(dir=lab.directory) as directory:
        tree = Path(directory)
        _fill(tree, lab, commands, arguments, files)
        shutil.copy(loaders() / "cd.img", tree)
        _fat(tree / "efi.img", [tree / "EFI"])
        run("xorriso", "-report_about", "SORRY", "-as", "mkisofs", "-quiet", "-R", "-o", iso,
            "-b", "cd.img", "-no-emul-boot", "-boot-load-size", 4, "-boot-info-table",
            "-eltorito-alt-boot", "-e", "efi.img", "-no-emul-boot", tree)
    return iso


def _write_gpt(disk, sector_bytes, first, last):
    """UEFI 2.10, section 5.3. Returns the number of the disk's last sector."""
    entries = struct.pack("<16s16sQQ", uuid.UUID(EFI_SYSTEM_PARTITION).bytes_le,
                          uuid.UUID(PARTITION_GUID).bytes_le, first, last).ljust(128 * 128, b"\0")
    count = len(entries) // sector_bytes
    end = last + MIB // sector_bytes
    for own, other, table in (1, end, 2), (end, 1, end - count):
        header = bytearray(struct.pack("<8sIIQQQQQ16sQIII", b"EFI PART", 0x10000, 92, 0, own, other,
                                       2 + count, end - count - 1, b"a disk for tests", table,
                                       128, 128, zlib.crc32(entries)))
        struct.pack_into("<I", header, 16, zlib.crc32(header))
        os.pwrite(disk, header.ljust(sector_bytes, b"\0"), own * sector_bytes)
        os.pwrite(disk, entries, table * sector_bytes)
    return end


def _write_bios_loader(disk, last_sector):
    """What grub-bios-setup does: each stage learns where the next lies."""
    boot, core = (bytearray((loaders() / name).read_bytes()) for name in ("boot.img", "core.img"))
    struct.pack_into("<Q", boot, 0x5c, CORE_SECTOR)
    struct.pack_into("<Q", core, 0x1f4, CORE_SECTOR + 1)
    boot[440:510] = struct.pack("<6x4B4B2I48x", 0, 0, 2, 0, 0xee, 255, 255, 255, 1,
                                min(last_sector, 0xffffffff))
    os.pwrite(disk, boot, 0)
    os.pwrite(disk, core, CORE_SECTOR * 512)


def grub_disk(lab, name, commands=(), arguments="", files=None, sector_bytes=512, start=MIB):
    """A GPT with one FAT partition, `start` bytes into a sparse file. mtools reads it as
    f"{path}@@{start}". GRUB's `save_env` writes to it. Under a BIOS, GRUB needs sectors of 512."""
    path = lab.root.write(name, b"")
    with tempfile.TemporaryDirectory(dir=lab.directory) as directory, open(path, "r+b") as disk:
        tree = Path(directory) / "tree"
        _fill(tree, lab, commands, arguments, files)
        volume = _fat(Path(directory) / "fat", [*tree.iterdir()], sector_bytes).read_bytes()
        os.pwrite(disk.fileno(), volume, start)
        last = _write_gpt(disk.fileno(), sector_bytes, start // sector_bytes,
                          (start + len(volume)) // sector_bytes - 1)
        _write_bios_loader(disk.fileno(), last)
    return path
