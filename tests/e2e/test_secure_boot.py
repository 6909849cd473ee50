"""Debian's shim and stock kernel, on OVMF with Microsoft's keys and a site's own."""

import shutil
import sys

import pytest

from harness import BUILD, CHECKOUT, debian, demo

sys.path.insert(0, str(CHECKOUT / "tests/tools"))
from secure_boot import SiteKey, microsoft_variables  # noqa: E402

SHIM = debian.unpack("shim-signed") / "usr/lib/shim/shimx64.efi.signed"
HEAD = "http://${next-server}"
ARGUMENTS = f"{demo.KERNEL_ARGUMENTS} efi=debug"  # the stub then says that Secure Boot is on
REFUSED = ("Secure Boot refused changed: this machine does not trust its signature. "
           "It was changed after it was signed, or shim does not know its key")


def serve_changed(lab, source, name="changed"):
    program = bytearray(source.read_bytes())
    program[len(program) // 2] ^= 1
    lab.root.write(name, program)


def assert_booted_securely(lab, result):
    lab.root.assert_booted(result)
    assert f"demo: cmdline {ARGUMENTS}" in result.lines
    assert "UEFI Secure Boot is enabled" in result.console


@pytest.mark.full
def test_with_its_key_in_db_ibboot_boots_a_stock_kernel_through_shim(lab):
    site, mok = SiteKey(lab.directory, "site"), SiteKey(lab.directory, "mok")
    site.sign(BUILD / "ibboot.efi", lab.root.path / "ibboot.efi")
    mok.sign(BUILD / "ibboot.efi", lab.root.path / "by-mok.efi")
    lab.root.link("shimx64.efi", SHIM)
    serve_changed(lab, demo.root() / "vmlinuz")
    serve_changed(lab, lab.root.path / "by-mok.efi", "small/changed")
    # First a build that can play the part of shim 15, which Debian no longer has. The ibboot that
    # it starts takes the card, and with it the lease.
    lab.root.script(
        "probe-old-shim", f"shim {HEAD}/shimx64.efi",
        f"chain --autofree {HEAD}/by-mok.efi echo shim vouched for it", "dhcp",
        f"chain --autofree {HEAD}/small/changed || echo caught",
        "set and:hex 26:26", f"chain {HEAD}/ibboot.efi dhcp ${{and:string}} chain site.ipxe")
    lab.root.script(
        "echo Secure Boot is ${efi/SecureBoot:int8}",
        f"kernel {HEAD}/ibboot.efi", "shim absent.efi", "imgfree",  # not needed, so not fetched
        f"chain --autofree {HEAD}/by-mok.efi || echo caught",
        f"kernel {HEAD}/changed", f"shim {HEAD}/shimx64.efi", "boot || echo caught", "imgfree",
        f"kernel {HEAD}/vmlinuz {ARGUMENTS}", f"initrd {HEAD}/initrd.img",
        f"shim --allow-pxe {HEAD}/shimx64.efi", "boot", name="site.ipxe")
    result = lab.boot(
        "--via", "efi", "--firmware", site.sign(BUILD / "tests/probes.efi", lab.directory / "p"),
        "--uefi-vars", microsoft_variables(lab.directory / "variables", db=site, mok=mok))
    assert_booted_securely(lab, result)
    assert "shim vouched for it" in result.lines and "Secure Boot is 1" in result.lines
    assert result.lines.count("caught") == 3 and result.console.count(REFUSED) == 2
    assert "A distribution's kernel needs the shim command." in result.console


@pytest.mark.full
def test_with_its_key_as_a_mok_shim_starts_ibboot_and_vouches_for_a_stock_kernel(lab):
    mok = SiteKey(lab.directory, "mok")
    loaders = lab.directory / "disk/EFI/BOOT"
    loaders.mkdir(parents=True)
    shutil.copy(SHIM, loaders / "BOOTX64.EFI")
    mok.sign(BUILD / "ibboot.efi", loaders / "grubx64.efi")
    lab.root.link("shimx64.efi", SHIM)
    serve_changed(lab, demo.root() / "vmlinuz")
    lab.root.script(
        f"kernel {HEAD}/changed", f"shim {HEAD}/shimx64.efi", "boot || echo caught", "imgfree",
        "shim", f"kernel {HEAD}/vmlinuz {ARGUMENTS}", f"initrd {HEAD}/initrd.img",
        "boot")
    # The firmware refuses the ROM's driver, which is not signed, and boots the disk.
    result = lab.boot(
        "--via", "efi-only-rom",
        "--uefi-vars", microsoft_variables(lab.directory / "variables", mok=mok),
        f"--node-args=-drive if=virtio,format=raw,readonly=on,file=fat:{lab.directory}/disk")
    assert_booted_securely(lab, result)
    assert "caught" in result.lines and REFUSED in result.console


def test_the_shim_command_lets_through_only_what_shim_trusts(lab):
    site, mok = SiteKey(lab.directory, "site"), SiteKey(lab.directory, "mok")
    serve_changed(lab, mok.sign(BUILD / "tests/probes.efi", lab.root.path / "by-mok.efi"))
    lab.root.link("shimx64.efi", SHIM)
    lab.root.script(f"shim {HEAD}/shimx64.efi", f"chain --autofree {HEAD}/changed ||",
                    f"chain {HEAD}/by-mok.efi echo shim vouched for it")
    result = lab.boot(
        "--via", "efi", "--firmware", site.sign(BUILD / "ibboot.efi", lab.directory / "site.efi"),
        "--uefi-vars", microsoft_variables(lab.directory / "variables", db=site, mok=mok),
        until="shim vouched for it")
    assert REFUSED in result.console
