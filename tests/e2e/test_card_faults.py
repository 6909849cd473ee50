"""A card that dies during a boot, and the log that helps its owner."""

import struct

import pytest
from test_pxe_programs import linux_label, serve_pxelinux
from test_shell import stamped
from test_uefi_loaders import serve_grub

RESET = "card reported a fatal error. Resetting it."
CARDS = ["hermon", pytest.param("connectx5", marks=pytest.mark.full)]


def test_a_card_that_dies_again_in_its_restart_does_not_hold_up_the_boot(lab):
    """The stamped debug log covers the first start, and would show a command that timed out."""
    blank = lab.directory / "slot"
    blank.write_bytes((b"ibboot-stamp-rec" + struct.pack("<HHI", 1, 0, 256)).ljust(256, b"\0"))
    lab.root.script("chain demo.ipxe")
    result = lab.boot("--via", "host", "--hca", "tavor", "--hca", "arbel",
                      "--fault", "card-fatal@1MiB", "--fault", "card-fatal@6MiB",
                      f"--node-args=--record {stamped(lab, blank, '--set', 'debug=1')}")
    lab.root.assert_booted(result)
    before_the_reset, _ = result.console.split(RESET, 1)
    assert "SYS_EN 0x0: done" in before_the_reset
    assert "(fatal error)" in before_the_reset
    assert "no answer" not in result.console


def test_a_card_that_dies_under_pxelinux_is_reset(lab):
    serve_pxelinux(lab, "pxelinux.0", linux_label())
    result = lab.boot("--via", "lkrn", "--file", "pxelinux.0", "--fault", "card-fatal@2MiB")
    assert RESET in result.console
    lab.root.assert_booted(result)


@pytest.mark.parametrize("hca", CARDS)
def test_a_card_that_dies_under_lpxelinux_is_reset(lab, hca):
    """Unlike pxelinux, it has its own IP stack, over UNDI."""
    serve_pxelinux(lab, "lpxelinux.0", linux_label("http://head/"))
    result = lab.boot("--via", "lkrn", "--hca", hca, "--file", "lpxelinux.0",
                      "--fault", "card-fatal@2MiB")
    assert RESET in result.console
    lab.root.assert_booted(result)


@pytest.mark.parametrize("hca", CARDS)
def test_a_card_that_dies_under_snp_is_reset(lab, hca):
    serve_grub(lab, "grubx64.efi")
    result = lab.boot("--via", "efi", "--hca", hca, "--file", "grubx64.efi",
                      "--fault", "card-fatal@6MiB")
    assert RESET in result.console
    lab.root.assert_booted(result)
