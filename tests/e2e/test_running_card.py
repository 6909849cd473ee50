"""GRUB gives no sign before it starts Linux, so under a BIOS the card runs on beneath it."""

import re

import pytest

import dma_report
from disks import MIB, grub_iso
from harness import debian, demo
from lab.launcher import guest
from lab.launcher.cards import KINDS

RAM_MIB = 512
MOST_LOST_MIB = 36  # docs/san-bios.md. The image "unused" must not add to it
# mlx5_core resets no card, and the model takes no second driver without that: see docs/san-bios.md.
RESET = ("/bin/busybox mount -t sysfs sysfs /sys; for card in /sys/bus/pci/devices/*; do "
         "/bin/busybox grep -q 15b3 $card/vendor && echo 1 >$card/reset; done; ")


@pytest.mark.parametrize("hca", [pytest.param("hermon", marks=pytest.mark.full),
                                 pytest.param("arbel", marks=pytest.mark.slow),
                                 pytest.param("connectx5", marks=pytest.mark.slow)])
def test_card_writes_only_to_reserved_memory_until_linux_takes_it_over(lab, hca):
    lab.root.link("vmlinuz", debian.kernel())
    guest.Initrd(programs=False).write(lab.root.write("initrd.img", b""), {
        "MODULES": " ".join([*KINDS[hca].linux_modules, "ib_ipoib"]),
        "RUN": "ping -c 1 -w 200 192.0.2.1"})
    grub_iso(lab, "linux.iso", arguments="rdinit=/bin/sh")
    lab.root.write("unused", bytes(32 * MIB))
    lab.root.script("imgfetch http://192.0.2.1/unused", "echo at ${ip}",
                    "sanboot http://192.0.2.1/linux.iso")
    with lab.start("--via", "lkrn", "--hca", hca, "--memory", RAM_MIB, "--handover", "") as node:
        node.expect(re.compile(r"^at (\S+)\n", re.MULTILINE))
        address = node.match[1]
        node.expect("GRUB runs from")
        dma_report.mark(node)
        node.expect("# ")
        node.send("/bin/busybox dmesg | /bin/busybox grep BIOS-e820\n")
        usable = dma_report.usable_ram(node.expect("\n/ # "))
        while_loading = dma_report.ask(node)

        dma_report.mark(node)
        node.head(f"{demo.busybox()} ping -c 200 -i 0.005 -w 3 -s 1900 {address}")
        node.head(f"{demo.busybox()} ping -c 20 -i 0.005 -w 1 192.0.2.255")
        report = dma_report.ask(node)
        assert while_loading.wrote and report.wrote and report.reaches
        assert dma_report.overlaps(while_loading.wrote + report.wrote + report.reaches,
                                   usable) == []
        assert sum(end - start for start, end in usable) > (RAM_MIB - MOST_LOST_MIB) * MIB

        node.send(f"{RESET if hca == 'connectx5' else ''}exec /init\n")
        node.expect("node: the command ended with status 0")
