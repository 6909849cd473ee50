"""--via linux: no firmware at all. The node is a Linux guest, whose drivers witness the model."""

from pathlib import Path

from . import guest
from .via import Method, Plan, Request


def _linux(request: Request) -> Plan:
    options = request.options
    clients = {guest.NFS_CLIENT: options.nfs, guest.SRP_INITIATOR: options.srp}
    initrd = guest.Initrd(True, (client for client, served in clients.items() if served))
    settings = {**guest.network_settings(options, options.hca), "RUN": options.run or ""}

    def stage(scratch: Path) -> list[str]:
        return ["-initrd", str(initrd.write(scratch / "node.cpio", settings))]

    return Plan(["-kernel", str(guest.unpacked_kernel()), "-append", guest.KERNEL_ARGUMENTS],
                stage=stage)


METHODS: dict[str, Method] = {"linux": _linux}
