"""Ways in that need no boot loader."""

from functools import partial

from .errors import LabError
from .via import Method, Plan, Request


def _rom(suffix: str, request: Request) -> Plan:
    roms = request.roms(suffix)
    with open(roms[0], "rb") as file:
        if file.read(2) != b"\x55\xaa":
            raise LabError(f"{roms[0]} is not an option ROM. Name its kind with --via.")
    return Plan(qemu_args=["-boot", "n"], roms=roms)


def _lkrn(request: Request) -> Plan:
    return Plan(qemu_args=["-kernel", str(request.image("ibboot.lkrn"))])


def _host(request: Request) -> Plan:
    return Plan(host_program=request.image("ibboot-host"))


METHODS: dict[str, Method] = {
    "rom": partial(_rom, ""), "bios-only-rom": partial(_rom, "-bios"), "lkrn": _lkrn, "host": _host,
}
