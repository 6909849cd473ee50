"""Attaches an eHCA's model to stock qemu-system-ppc64. docs/model-ehca.md says how it works."""

import os
import struct
from pathlib import Path

from .errors import LabError
from .fabric import Slot

HANDLE = 0x1000_0000_2300_0001
LOCATION = "U789D.001.DQD0001-P1-C9"
HOST_BRIDGE = 0x800_0000_2000_0000
PCI_WINDOW = 0x2000_0000_0000  # the real address of the bridge's bus address 0
EDU_SLOT, EDU_BAR = 3, 0xf000_0000
PAGE = 4096
SYSTEM_CALL_1 = bytes.fromhex("44000022")
ELF32_BIG_ENDIAN = b"\x7fELF\x01\x02"
PT_LOAD = 1

FORTH = " ".join((
    'dev / new-device s" lhca" device-name s" IBM,lhca" encode-string s" compatible" property',
    f'{HANDLE >> 32:x} encode-int {HANDLE & 0xffff_ffff:x} encode-int encode+',
    f's" ibm,hca-handle" property s" {LOCATION}" encode-string s" ibm,loc-code" property',
    f"finish-device device-end {HOST_BRIDGE:x} to puid",
    f"{EDU_BAR:x} {EDU_SLOT << 11 | 0x10:x} rtas-config-l!",
    f"2 {EDU_SLOT << 11 | 0x04:x} rtas-config-w! 0 to puid"))


def find_hypercall(elf: Path) -> int:
    """The address of the one `sc 1` that starts a page. Only the adapter's calls may use it."""
    image = elf.read_bytes()
    found: list[int] = []
    try:
        table, entry_bytes, count = struct.unpack_from(">I10xHH", image, 28)
        for index in range(count if image.startswith(ELF32_BIG_ENDIAN) else 0):
            kind, offset, address, size = struct.unpack_from(">III4xI", image,
                                                             table + index * entry_bytes)
            found += [address + at for at in range(-address % PAGE, size, PAGE)
                      if kind == PT_LOAD and image.startswith(SYSTEM_CALL_1, offset + at)]
    except struct.error:
        raise LabError(f"{elf} is too short for an ELF file.") from None
    if len(found) != 1:
        raise LabError(f"{elf} must be a 32-bit big-endian ELF file with one 'sc 1' at the start "
                       f"of a page, for the calls to the eHCA. It has {len(found)}.")
    return found[0]


class Attachment:
    """Make it before the fabric starts. QEMU gets `qemu_args`, and inherits `fds`.

    The machine's memory is the object "ram", and SLOF must run `forth` as its nvramrc.
    """

    def __init__(self, slot: Slot, memory_mib: int, hypercall_address: int) -> None:
        ram = os.memfd_create("ram")
        os.ftruncate(ram, memory_mib << 20)
        trace_out, trace_in = os.pipe()
        slot.descriptors = {"ram": os.dup(ram), "stores": trace_out}
        slot.settings = (f"hypercall={hypercall_address:#x}", f"handle={HANDLE:#x}",
                         f"register_base={PCI_WINDOW + EDU_BAR:#x}")
        stub = slot.machine_end.detach()
        self.fds = [ram, trace_in, stub]
        self.forth = FORTH
        self.qemu_args = [
            "-object", f"memory-backend-file,id=ram,size={memory_mib}M,share=on,"
                       f"mem-path=/proc/self/fd/{ram}",
            "-chardev", f"socket,id=stub,fd={stub}", "-gdb", "chardev:stub", "-S",
            "-device", f"edu,addr={EDU_SLOT}",
            "-trace", "memory_region_ops_write", "-D", f"/proc/self/fd/{trace_in}"]

    def close(self) -> None:
        """Once QEMU has started."""
        while self.fds:
            os.close(self.fds.pop())
