"""The disks of --srp, which QEMU gives to the Linux head, and which guest/srp.sh serves there."""

from . import qemu
from .options import HEAD_GUID, Disk, Options

DEFAULT_GID_PREFIX = 0xfe80 << 48
PORTS_PER_CARD = 2


def root_path(lun: int = 0) -> str:
    """In iPXE's form. Linux takes its node GUID as service id and as both halves of its port id."""
    guid = f"{HEAD_GUID - 1:016x}"
    return (f"ib_srp::::{DEFAULT_GID_PREFIX:016x}{HEAD_GUID:016x}::{guid}:{lun:x}:{guid}:{guid}")


def _name(guid: int) -> str:
    return (guid % (1 << 64)).to_bytes(8, "big").hex(":", 2)


def settings(options: Options) -> dict[str, str]:
    ports = (options.card_guid(node, card) + port for node in range(options.nodes)
             for card in range(len(options.hca)) for port in range(PORTS_PER_CARD))
    return {"SRP_PORT": _name(HEAD_GUID), "SRP_INITIATORS": " ".join(map(_name, ports))}


def qemu_arguments(disks: list[Disk]) -> list[str]:
    return [word for lun, disk in enumerate(disks) for word in (
        "-blockdev", f"file,node-name=lun{lun},filename={qemu.escape(disk.file)},locking=off,"
                     f"read-only={'on' if disk.read_only else 'off'}",
        "-device", f"virtio-blk-pci,drive=lun{lun},serial={lun},"
                   f"logical_block_size={disk.block},physical_block_size={disk.block}")]
