"""Single measurements: one download, one boot, or the cost of a register access."""

import re
import sys
import time
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from harness import BUILD, IPXE_LKRN, Lab  # noqa: E402
from tftp_servers import atftpd  # noqa: E402
from workloads import MIB, served_file  # noqa: E402

__all__ = ["BUILD", "IPXE_LKRN", "Lab", "atftpd"]

SPARE_RAM_MIB = 512
LOW_RAM_MIB = 2048  # of a large q35 machine
FIRMWARE_ENTRY = "Booting from ROM"  # SeaBIOS, just before it starts a file given with -kernel
KERNEL_ENTRY = re.compile("e+a+r+l+y+ +c+o+n")  # doubled, as it goes to the screen too
MMCONFIG = 0xb0000000  # where SeaBIOS maps configuration space on q35

# Each location reads its files in pieces, so that only the framing differs between them.
NGINX = """
location /known/ { rewrite ^/known(/.*) $1 break; sendfile off; }
location /chunked/ {
    rewrite ^/chunked(/.*) $1 break; sendfile off; addition_types *; add_after_body /empty;
}
location /unframed/ {
    rewrite ^/unframed(/.*) $1 break; sendfile off; addition_types *; add_after_body /empty;
    chunked_transfer_encoding off;
}
"""


@dataclass(frozen=True)
class Sample:
    seconds: float
    mib: float = 0
    accesses: int = 0  # of the card's registers
    fabric_seconds: float = 0  # CPU time of the models and the switch

    @property
    def rate(self):
        return self.mib / self.seconds


def register_accesses(stats):
    return sum(count for name, count in stats.items()
               if name.endswith((".register_reads", ".register_writes")))


def download(lab, arguments, workload, prefix, mib, fault, timeout):
    """The script stops before and after the download, so that the counters cover only that."""
    lab.root.write("empty", b"")
    preparation, timed = workload(lab, prefix, mib)
    lab.root.script(*preparation, "prompt bench ready", "echo bench start",
                    f"{timed} && echo bench done || echo bench failed", "prompt bench over")
    # iPXE needs twice the room while a download of unknown length grows. A file too large for the
    # RAM below 4 GiB must fit wholly above it.
    memory = mib + min(mib, LOW_RAM_MIB) + SPARE_RAM_MIB
    with lab.start("--nginx", lab.file("bench.conf", NGINX), "--memory", memory, *arguments,
                   timeout=2 * timeout) as node:
        node.expect("bench ready", timeout)
        if fault:
            node.fault(fault)
        before = node.stats()
        node.send("\r")
        node.expect("bench start", timeout)
        start = time.monotonic()
        said = node.expect(re.compile("bench (done|failed)"), timeout)
        seconds = time.monotonic() - start
        assert node.match[1] == "done" and "Using NFS over TCP" not in said, node.result()
        after = node.stats()
    return Sample(seconds, mib, register_accesses(after) - register_accesses(before),
                  (after["fabric_cpu_us"] - before["fabric_cpu_us"]) / 1e6)


def boot(lab, arguments, mib, timeout):
    """From firmware entry to kernel entry. The kernel and its initrd make `mib` together."""
    kernel_mib = round((lab.root.path / "vmlinuz").stat().st_size / MIB)
    lab.root.script("kernel http://${next-server}/vmlinuz earlyprintk=serial debug",
                    f"initrd http://${{next-server}}/{served_file(lab, max(mib - kernel_mib, 1))}",
                    "boot")
    with lab.start(*arguments, timeout=2 * timeout) as node:
        node.expect(FIRMWARE_ENTRY, timeout)
        start = time.monotonic()
        node.expect(KERNEL_ENTRY, timeout)
        return Sample(time.monotonic() - start)


def access_seconds(lab, arguments, rounds=50):
    """Times reads of the card's configuration space, which make the same round trip between
    processes as a register access does, less as many reads of a device inside QEMU."""
    lab.root.script("prompt bench ready")
    with lab.start(*arguments) as node:
        node.expect("bench ready")
        node.monitor("stop")
        slot = re.search(r'(?s).*device +(\d+), function.*id "hca0"', node.monitor("info pci"))
        assert slot, "the card is not on bus 0"

        def seconds_to_read(device):
            start = time.monotonic()
            node.monitor(f"xp /1024wx {MMCONFIG + (device << 15):#x}")
            return time.monotonic() - start

        before = node.stats()["node0.hca0.config_accesses"]
        extra = sorted(seconds_to_read(int(slot[1])) - seconds_to_read(0) for _ in range(rounds))
        reads = (node.stats()["node0.hca0.config_accesses"] - before) / rounds
    return extra[rounds // 2] / reads
