"""The demo's files: boot.ipxe, Debian's kernel, and an initrd that proves that it arrived whole.

The kernel is Debian's cloud flavour, whose LZ4 unpacks in a fraction of the time of the generic
one's XZ under emulation. The initrd's init prints a SHA-256 over every file in the initrd.
"""

import hashlib
import random
from pathlib import Path

from . import cpio, debian, paths

KERNEL_STARTED = r"^(demo: Linux is running|host: kernel sha256)"
INTACT = "demo: the initrd arrived intact"
FILLER_BYTES = 1 << 20

# Each word after the first three only saves time under emulation.
KERNEL_ARGUMENTS = ("console=ttyS0 quiet panic=-1 cryptomgr.notests mitigations=off nokaslr "
                    "no_timer_check tsc=reliable rodata=off")


def script(kernel: str, arguments: str) -> str:
    return f"""#!ipxe
kernel http://${{next-server}}/{kernel} initrd=initrd.img {arguments}
initrd http://${{next-server}}/initrd.img
boot
"""


SCRIPT = script("vmlinuz", KERNEL_ARGUMENTS)

INIT = f"""#!/bin/busybox sh
echo
echo "demo: Linux is running"
/bin/busybox mount -t proc proc /proc
read -r cmdline </proc/cmdline
echo "demo: cmdline $cmdline"
set -- $(/bin/busybox cat /init /bin/busybox /filler | /bin/busybox sha256sum)
echo "demo: initrd sha256 $1"
for file in /extra/*; do
\t[ -f "$file" ] && echo "demo: extra $(/bin/busybox sha256sum "$file")"
done
read -r expected </expected
if [ "$1" = "$expected" ]; then
\techo "{INTACT}"
else
\techo "demo: the initrd is DAMAGED"
fi
/bin/busybox stty -F /dev/console drain 2>/dev/null
/bin/busybox poweroff -f
"""


def busybox() -> Path:
    return debian.unpack("busybox-static") / "bin/busybox"


def write_initrd(directory: Path, shell: Path) -> None:
    """Writes initrd.img and initrd.sha256. `shell` is a static BusyBox for the kernel's CPU."""
    hashed = {"init": INIT.encode(), "bin/busybox": shell.read_bytes(),
              "filler": random.Random(0).randbytes(FILLER_BYTES)}
    digest = hashlib.sha256(b"".join(hashed.values())).hexdigest() + "\n"
    with open(directory / "initrd.img", "wb") as file:
        archive = cpio.Archive(file)
        archive.add_directory("proc")
        for name, content in hashed.items():
            archive.add_bytes(name, content, 0o755)
        archive.add_bytes("expected", digest.encode())
        archive.finish()
    (directory / "initrd.sha256").write_text(digest)


def _fill(directory: Path) -> None:
    write_initrd(directory, busybox())
    (directory / "vmlinuz").write_bytes(debian.kernel("cloud-amd64").read_bytes())
    (directory / "boot.ipxe").write_text(SCRIPT)


def root() -> Path:
    """Holds boot.ipxe, vmlinuz, initrd.img, and initrd.sha256: what the initrd must print."""
    return paths.cached(paths.made_from("demo", Path(__file__), Path(cpio.__file__)), _fill)
