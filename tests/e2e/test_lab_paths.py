"""Any name that Linux allows for a file works wherever the lab takes a path."""

import os
import shutil
import subprocess

import pytest
from harness import AWKWARD_NAME, BUILD, CHECKOUT, IBLAB, TIMEOUT_S, Lab, debian


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """The served files, logs, socket, images, cache and temporary files all lie below the name."""
    home = tmp_path / AWKWARD_NAME
    (home / "cache").mkdir(parents=True)
    (home / "cache/debian").symlink_to(debian.cache())
    (home / "build").symlink_to(BUILD)
    for variable, name in ("IBLAB_CACHE", "cache"), ("IBLAB_BUILD", "build"), ("TMPDIR", ""):
        monkeypatch.setenv(variable, str(home / name))
    return Lab(home)


def test_the_heads_files(lab):
    pcap = lab.directory / AWKWARD_NAME
    script = AWKWARD_NAME.replace("\\", "")  # dnsmasq's TFTP takes a backslash for a slash
    lab.root.script("chain demo.ipxe", name=script)
    result = lab.boot("--via", "host", "--pcap", pcap, "--file", script,
                      "--dnsmasq", lab.file("dnsmasq", "domain=lab\n"),
                      "--nginx", lab.file("nginx", "etag off;\n"),
                      "--exec", 'ls "$IBLAB_ROOT" >"$IBLAB_LOGS/listing"')
    lab.root.assert_booted(result)
    assert "GET /vmlinuz" in (lab.logs / "access.log").read_text()
    assert "vmlinuz" in (lab.logs / "listing").read_text()
    assert pcap.stat().st_size > (lab.root.path / "vmlinuz").stat().st_size


@pytest.mark.parametrize("via", ["rom", "lkrn", "syslinux", "iso", "efi"])
def test_qemus_files(lab, via):
    screen = lab.directory / "screen.ppm"
    variables = shutil.copy("/usr/share/OVMF/OVMF_VARS_4M.fd", lab.directory)
    lab.boot("--via", via, "--screen", screen, *["--uefi-vars", variables] * via.startswith("efi"),
             until="InfiniBand")
    assert screen.read_bytes().startswith(b"P6")


def test_the_checkout(lab, monkeypatch):
    shutil.copytree(CHECKOUT / "util", lab.directory / "util")
    monkeypatch.delenv("IBLAB_BUILD")
    done = subprocess.run([lab.directory / "util/iblab", "boot", "--via", "host"], text=True,
                          stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT_S)
    assert done.returncode == 0 and "host: booted" in done.stdout, done


def test_the_longest_name_serves_as_the_control_socket(lab):
    socket = lab.directory / ("c" * 255)
    before = set(os.listdir(lab.directory))
    lab.root.script("echo waiting", "prompt")
    with lab.start("--via", "host", "--control", socket) as run:
        run.expect("waiting")
        assert subprocess.run([IBLAB, "control", socket, "head", "echo", "é"], capture_output=True,
                              timeout=TIMEOUT_S).stdout == "é\n".encode()
    assert set(os.listdir(lab.directory)) == before | {"logs"}


@pytest.mark.parametrize("option, name, cause", [
    ("--control", "c" * 256, "File name too long"),
    ("--control", "precious", "it exists, and is no socket"),
    ("--pcap", "c" * 256, "File name too long"),
    ("--logs", "precious", "File exists"),
    ("--root", "c" * 256, "is not a directory"),
    ("--nginx", "c" * 256, "is not a file"),
], ids=lambda value: value[:10])
def test_a_path_that_cannot_be_used_gets_its_cause(lab, option, name, cause):
    precious = lab.file("precious", "kept")
    result = lab.boot("--via", "host", option, lab.directory / name, check=False)
    assert result.status and cause in result.log and "Traceback" not in result.log, result
    assert precious.read_text() == "kept"
