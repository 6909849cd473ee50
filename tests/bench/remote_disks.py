"""Times a loader that reads Linux from a remote disk, under ibboot and a peer in turns."""

import argparse
import re
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import measure  # puts tests/e2e on the path
from bench import BOOT_MIB, NO_PROMPT_NO_IPV6, NO_PROXY_WAIT, print_figures
from disks import MIB, grub_disk, grub_iso
from isolinux import isolinux_iso
from lab.launcher import srp

IMAGE = "remote.img"
# After ISOLINUX the kernel's real-mode code speaks at once. GRUB skips that code, so it reports.
KERNEL_SPEAKS = {"arguments": "earlyprintk=serial debug"}
GRUB_REPORTS = {"commands": ["if linux /vmlinuz; then if initrd /initrd.img; then",
                             "echo bench done, waiting; fi; fi", "sleep 600"]}
LOADED = re.compile(measure.KERNEL_ENTRY.pattern + "|bench done")
ROWS = {
    "isolinux": ("ISOLINUX from an ISO by HTTP", partial(isolinux_iso, **KERNEL_SPEAKS)),
    "dropping": ("ISOLINUX, dropping as a card does", partial(isolinux_iso, **KERNEL_SPEAKS)),
    "grub": ("GRUB from an ISO by HTTP", partial(grub_iso, **GRUB_REPORTS)),
    "srp": ("GRUB from a disk by SRP", partial(grub_disk, **GRUB_REPORTS)),
}


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--firmware", type=Path, default=measure.IPXE_LKRN, help="the peer, as a .lkrn file")
    add("--hca", nargs="+", default=["hermon", "arbel"])
    add("--rows", nargs="+", choices=list(ROWS), default=list(ROWS))
    add("--runs", type=int, default=3)
    add("--timeout", type=int, default=600, help="seconds for one boot")
    add("--lab", nargs=argparse.REMAINDER, default=[], help="the rest goes to iblab boot")
    return parser.parse_args()


def prepare(lab, row):
    """Makes the disk and the script, and gives the lab's arguments for serving them."""
    kernel_bytes = (lab.root.path / "vmlinuz").stat().st_size
    lab.root.write("initrd.img", bytes(BOOT_MIB * MIB - kernel_bytes))
    image = ROWS[row][1](lab, IMAGE)
    uri, arguments = f"http://${{next-server}}/{IMAGE}", []
    if row == "srp":  # the Linux head takes a copy of every file that it serves by HTTP
        uri = srp.root_path()
        arguments = ["--head", "linux", "--srp", image.replace(lab.directory / IMAGE)]
    lab.root.write("initrd.img", b"")
    lab.root.script(f"sanhook {uri}", "prompt bench ready", "echo bench start", "sanboot")
    return arguments


def load(lab, arguments, timeout):
    """From the boot sector until all is loaded. The disk is connected before that."""
    with lab.start(*arguments, timeout=2 * timeout) as node:
        node.expect("bench ready", timeout)
        node.send("\r")
        node.expect("bench start", timeout)
        start = time.monotonic()
        node.expect(LOADED, timeout)
        return measure.Sample(time.monotonic() - start, BOOT_MIB)


def print_row(options, lab, hca, row):
    ours = ["--via", "lkrn", "--prealloc", "--hca", hca, *prepare(lab, row),
            *([] if row == "dropping" else ["--lossless"]), *options.lab]
    peers = [*ours, "--firmware", options.firmware, f"--node-args={NO_PROMPT_NO_IPV6}",
             "--dnsmasq", lab.file("nowait.conf", NO_PROXY_WAIT)]
    samples = [], []
    for run in range(options.runs):
        for column, arguments in zip(samples, (ours, peers)):
            try:
                if len(column) == run:  # one that has failed is not run again
                    column.append(load(lab, arguments, options.timeout))
            except AssertionError as error:
                print(f"{row} failed: {error}", file=sys.stderr)
                column.clear()
    print_figures(f"{ROWS[row][0]}, {BOOT_MIB} MiB (s)", samples, lambda s: s.seconds,
                  less_is_better=True)
    return all(samples)


def main():
    options = parse_arguments()
    complete = True
    with tempfile.TemporaryDirectory(prefix="bench") as directory:
        lab = measure.Lab(Path(directory))
        for hca in options.hca:
            print(f"\n| {hca}: median (range) of {options.runs} | ibboot | {options.firmware.name}"
                  " | Times better |\n|---|---|---|---|", flush=True)
            for row in options.rows:
                complete &= print_row(options, lab, hca, row)
    return 0 if complete else 1


if __name__ == "__main__":
    sys.exit(main())
