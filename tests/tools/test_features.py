"""The lists in src/config decide what an image holds, and what it says of the rest."""

import subprocess
import sys

import pytest
from firmware import CHECKOUT

TREE = {
    "fetch/http/feature": "name: HTTP\noffers: scheme:http\n",
    "fetch/tls/feature": "name: HTTPS\nneeds: fetch/http\noffers: scheme:https\n",
    "fetch/tls/list.c": 'COMMAND(list, "certstat certs", "", "", 0, 0, "");\n',
    "drivers/hermon/feature": "name: Hermon\noffers: card:15b3:673c card:15b3:1003\n",
    "platform/efi/snp/feature": "name: SNP\n",
    "config/base.list": "fetch/http\nplatform/efi/snp\n",
    "config/whole.image": "file: ibboot.efi\nplatform: efi\nbase.list\nfetch/tls\ndrivers/hermon\n",
    "config/rom.image": "file: 15b3DDDD-bios.rom\nplatform: bios\nlimit: 100\nbase.list\nFAMILY\n",
}


def run(tool, root, files, *options):
    for name, text in {**TREE, **files}.items():
        (root / "src" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "src" / name).write_text(text, encoding="utf-8")
    return subprocess.run([sys.executable, "-Bm", f"pack.{tool}", root / "src", root, *options],
                          cwd=CHECKOUT / "util", capture_output=True, text=True, timeout=60)


def configure(root, files):
    return run("features", root, files, "--commit", "abc")


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", " \r\n")])
def test_an_image_lacks_what_its_list_leaves_out(tmp_path, saved):
    files = {name: saved(text) for name, text in TREE.items() if not name.endswith(".c")}
    assert configure(tmp_path, files).returncode == 0
    variables = (tmp_path / "images.mk").read_text().splitlines()
    assert "ABSENT_whole := " in variables
    assert "ABSENT_rom-hermon := fetch/tls platform/efi/snp" in variables
    assert "ABSENT_all-efi-without-fetch-http := fetch/http fetch/tls" in variables
    assert "CARDS_hermon := 15b3673c 15b31003" in variables
    assert ('{ "HTTPS", "scheme:https command:certstat command:certs", "ibboot.efi" }'
            in (tmp_path / "rom-hermon.c").read_text())


def test_a_family_has_the_features_within_its_driver(tmp_path):
    inner = {"drivers/hermon/ethernet/feature": "name: Ethernet\nneeds: fetch/tls\n"}
    assert configure(tmp_path, inner).returncode == 0
    variables = (tmp_path / "images.mk").read_text().splitlines()
    assert "ABSENT_rom-hermon := platform/efi/snp" in variables


@pytest.mark.parametrize("files, complaint", [
    ({"config/base.list": "fetch/htpp\n"}, "base.list: there is no file"),
    ({"config/base.list": "other.list\n"}, "other.list"),
    ({"config/base.list": "base.list\n"}, "base.list: it includes itself"),
    ({"fetch/http/feature": "name: HTTP\nneeds: net/tcp\n"}, "http/feature: there is no file"),
    ({"fetch/http/feature": "name: HTTP\nneed: net/tcp\n"}, "feature:2: 'need' is none of"),
    ({"fetch/http/feature": "HTTP\n"}, "it needs 'name: ...'"),
    ({"fetch/nfs/feature": "name: NFS\n"}, "no image holds fetch/nfs"),
    ({"config/rom.image": "file: a\nplatform: bios\nlimit: 1k\n"}, "'limit:' is in bytes"),
])
def test_a_mistake_is_named(tmp_path, files, complaint):
    result = configure(tmp_path, files)
    assert result.returncode == 1 and complaint in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize("size, complaint", [
    (100, ""), (101, "15b3673c-bios.rom is 1 bytes over its limit of 100.\n")])
def test_a_rom_over_its_limit_fails(tmp_path, size, complaint):
    for name in "15b3673c-bios.rom", "ibboot.efi", "ibboot.pxe", "ibboot.usb", "ibboot.iso":
        (tmp_path / name).write_bytes(bytes(size))
    result = run("size", tmp_path, {})
    assert (result.returncode, result.stderr) == (bool(complaint), complaint)


POWER = {"drivers/ehca/feature": "name: eHCA\n",
         "config/power.image": "file: power.elf\nplatform: ofw\nwithout: fetch/http\n"
                               "fetch/tls\ndrivers/ehca\n"}


def test_without_also_drops_what_needs_it(tmp_path):
    assert configure(tmp_path, POWER).returncode == 0
    absent, = (line.split()[2:] for line in (tmp_path / "images.mk").read_text().splitlines()
               if line.startswith("ABSENT_power "))
    assert {"fetch/http", "fetch/tls"} <= set(absent) and "drivers/ehca" not in absent


def test_sizes_need_no_image_that_takes_a_cross_compiler(tmp_path):
    for name in "15b3673c-bios.rom", "ibboot.efi", "ibboot.pxe", "ibboot.usb", "ibboot.iso":
        (tmp_path / name).touch()
    result = run("size", tmp_path, POWER)
    assert (result.returncode, result.stderr) == (0, "")
