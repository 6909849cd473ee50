"""A Linux guest with InfiniBand, assembled from Debian's packages: the Linux head, or a node.

Its kernel, modules and programs are Debian's, unchanged. guest/ holds the few scripts that are
ours. A run adds a second archive with its own settings and files.
"""

import lzma
import re
import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from . import cards, cpio, debian, demo, paths
from .errors import LabError
from .options import Card, Options

SCRIPTS = paths.PACKAGE / "guest"
COMMON_MODULES = ("ib_umad", "ib_uverbs", "ib_ipoib")
ETHERNET_DRIVERS = {"mlx4_ib": "mlx4_en", "mlx5_ib": "mlx5_core"}
INFINIBAND_PACKAGES = ("opensm", "infiniband-diags", "ibverbs-utils", "ibverbs-providers",
                       "perftest")
PROGRAMS = (
    "usr/sbin/opensm", "usr/sbin/ibstat", "usr/sbin/ibnetdiscover", "usr/sbin/smpquery",
    "usr/sbin/perfquery", "usr/sbin/saquery", "usr/sbin/sminfo", "usr/sbin/ibportstate",
    "usr/sbin/ibroute", "usr/bin/ibv_devinfo", "usr/bin/ibv_rc_pingpong", "usr/bin/ibv_ud_pingpong",
    "usr/bin/ibv_srq_pingpong", "usr/bin/ib_read_bw", "usr/bin/ib_write_bw", "usr/bin/ib_send_bw",
)
LIBRARIES = "lib/x86_64-linux-gnu"
XZ_MAGIC = b"\xfd7zXZ\0"
KERNEL_ARGUMENTS = demo.KERNEL_ARGUMENTS + " ipv6.disable=1"


@dataclass(frozen=True)
class Extra:
    """Software that a guest holds only if the run asks for it."""

    name: str
    modules: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()
    programs: tuple[str, ...] = ()
    files: tuple[str, ...] = ()


NFS_SERVER = Extra("nfs", ("nfsd", "rpcrdma"),
                   ("nfs-kernel-server", "nfs-common", "rpcbind", "netbase", "libtirpc-common"),
                   ("usr/sbin/exportfs", "usr/sbin/rpc.mountd", "usr/sbin/rpc.nfsd",
                    "usr/sbin/nfsstat", "sbin/rpcbind", "sbin/showmount"),
                   ("etc/netconfig", "etc/protocols", "etc/services"))
NFS_CLIENT = Extra("nfs-client", ("nfsv4",))
SRP_TARGET = Extra("srpt", ("virtio_pci", "virtio_blk", "target_core_iblock", "ib_srpt"))
SRP_INITIATOR = Extra("srp", ("ib_srp", "sd_mod"))
UFTP = Extra("uftp", packages=("uftp",), programs=("usr/bin/uftp", "usr/bin/uftpd"))


def _modules_for(kinds: Iterable[str]) -> list[str]:
    drivers = [name for kind in kinds for name in cards.KINDS[kind].linux_modules]
    return [*dict.fromkeys(drivers), *COMMON_MODULES]


def _add_module(archive: cpio.Archive, modules: dict[str, Path], name: str) -> None:
    """With those that it depends on, which it names in a file for the guest's load_module.sh."""
    depends = re.search(rb"\0depends=([^\0]*)", modules[name].read_bytes())
    needed = depends[1].decode().replace("-", "_").replace(",", " ") if depends else ""
    archive.add_file(f"lib/modules/{name}.ko", modules[name])
    archive.add_bytes(f"lib/modules/{name}.depends", needed.encode() + b"\n")
    for other in needed.split():
        _add_module(archive, modules, other)


def _add_program(archive: cpio.Archive, tree: Path, name: str, source: Path) -> None:
    archive.add_file(name, source)
    listing = subprocess.run([paths.program("ldd", "libc-bin"), source], capture_output=True,
                             text=True, timeout=60, cwd=tree,  # its name may hold a separator
                             env={"LD_LIBRARY_PATH": debian.library_path(Path())}).stdout
    if "not found" in listing:
        raise LabError(f"{source} lacks a library:\n{listing}Remove {tree} and try again.")
    for library, path in re.findall(r"^\s*(\S+) => (.+) \(0x", listing, re.MULTILINE):
        archive.add_file(f"{LIBRARIES}/{Path(library).name}", tree / path)


def _add_verbs_providers(archive: cpio.Archive, tree: Path) -> None:
    for provider in sorted({kind.verbs_provider for kind in cards.KINDS.values()
                            if kind.verbs_provider}):
        library = next(tree.glob(f"usr/{LIBRARIES}/libibverbs/lib{provider}-*.so"))
        _add_program(archive, tree, str(library.relative_to(tree)), library)
        archive.add_bytes(f"etc/libibverbs.d/{provider}.driver", f"driver {provider}\n".encode())


def _all_modules() -> dict[str, Path]:
    return {file.stem.replace("-", "_"): file for file in debian.kernel_tree().rglob("*.ko")}


def _write_drivers(output: Path) -> None:
    modules = _all_modules()
    with open(output, "wb") as file:
        archive = cpio.Archive(file)
        for directory in "proc", "sys", "dev", "tmp", "run", "sbin", "usr/bin", "usr/sbin":
            archive.add_directory(directory)
        archive.add_file("bin/busybox", demo.busybox())
        archive.add_link("bin/sh", "busybox")
        archive.add_bytes("init", (SCRIPTS / "init.sh").read_bytes(), 0o755)
        for script in SCRIPTS.iterdir():
            archive.add_bytes(f"lab/{script.name}", script.read_bytes(), 0o755)
        names = _modules_for(cards.KINDS)
        for name in *names, *ETHERNET_DRIVERS.values(), "8021q", "bonding":
            _add_module(archive, modules, name)
        archive.add_bytes("lib/modules/all", " ".join(names).encode() + b"\n")
        archive.finish()


def _write_programs(output: Path) -> None:
    tree = debian.unpack(*INFINIBAND_PACKAGES)
    with open(output, "wb") as file:
        archive = cpio.Archive(file)
        for name in PROGRAMS:
            _add_program(archive, tree, name, tree / name)
        _add_verbs_providers(archive, tree)
        for package, name in ("dnsmasq-base", "usr/sbin/dnsmasq"), ("nginx", "usr/sbin/nginx"):
            _add_program(archive, debian.unpack(package), name, debian.unpack(package) / name)
        archive.add_file("lib64/ld-linux-x86-64.so.2", Path("/lib64/ld-linux-x86-64.so.2"))
        # The C library loads this by name when a thread is cancelled.
        archive.add_file(f"{LIBRARIES}/libgcc_s.so.1", Path("/", LIBRARIES, "libgcc_s.so.1"))
        archive.add_bytes("etc/passwd", b"root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/\n")
        archive.add_bytes("etc/group", b"root:x:0:\n")
        archive.finish()


def _fill(directory: Path) -> None:
    _write_drivers(directory / "drivers.cpio")
    _write_programs(directory / "programs.cpio")


def _archives() -> Path:
    recipes = [Path(__file__), Path(cards.__file__), Path(cpio.__file__),
               *sorted(SCRIPTS.iterdir())]
    return paths.cached(paths.made_from("guest", *recipes), _fill)


def _extra_archive(extra: Extra) -> Path:
    def fill(directory: Path) -> None:
        modules = _all_modules()
        with open(directory / "extra.cpio", "wb") as file:
            archive = cpio.Archive(file)
            for name in extra.modules:
                _add_module(archive, modules, name)
            for name in extra.programs:
                tree = debian.unpack(*extra.packages)
                _add_program(archive, tree, name, tree / name)
            for name in extra.files:
                archive.add_file(name, debian.unpack(*extra.packages) / name)
            archive.finish()

    place = paths.made_from(f"guest-{extra.name}", Path(__file__), Path(cpio.__file__))
    return paths.cached(place, fill) / "extra.cpio"


def unpacked_kernel() -> Path:
    """The ELF file inside vmlinuz. QEMU starts it directly, which saves emulating XZ."""
    def fill(directory: Path) -> None:
        packed = debian.kernel().read_bytes()
        (directory / "vmlinux").write_bytes(
            lzma.LZMADecompressor().decompress(packed[packed.index(XZ_MAGIC + b"\0"):]))

    return paths.cached(debian.cache() / "vmlinux", fill) / "vmlinux"


def network_settings(options: Options, own_cards: list[Card]) -> dict[str, str]:
    if options.ethernet_only:
        # Not the InfiniBand drivers, which would claim the ports for RoCE.
        drivers = (ETHERNET_DRIVERS[name] for card in own_cards
                   for name in cards.KINDS[card.kind].linux_modules if name in ETHERNET_DRIVERS)
        return {"LINK": "ethernet", "MODULES": " ".join(drivers), "MTU": str(options.ethernet_mtu),
                "VLAN": str(options.vlan or ""), "BOND": "yes" if options.lacp else ""}
    return {"PKEY": f"{options.boot_pkey | 0x8000:#x}", "MODE": options.ipoib_mode,
            "MODULES": " ".join(_modules_for(card.kind for card in own_cards))}


class Initrd:
    """Constructing one downloads what is missing; write() needs no network."""

    def __init__(self, programs: bool, extras: Iterable[Extra] = ()) -> None:
        """Without `programs` it holds only BusyBox and the drivers."""
        self._parts = [_archives() / "drivers.cpio"]
        self._parts += [_archives() / "programs.cpio"] if programs else []
        self._parts += [_extra_archive(extra) for extra in extras]

    def write(self, output: Path, settings: dict[str, str],
              add: Callable[[cpio.Archive], None] = lambda archive: None) -> Path:
        """`settings` become shell variables; guest/init.sh says which there are."""
        with open(output, "wb") as file:
            for part in self._parts:
                with open(part, "rb") as source:
                    shutil.copyfileobj(source, file)
            archive = cpio.Archive(file)
            archive.add_bytes("lab/settings", "".join(
                f"{name}={shlex.quote(value)}\n" for name, value in settings.items()).encode())
            add(archive)
            archive.finish()
        return output
