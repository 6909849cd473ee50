"""util/ibboot-stamp, on made-up slots and on every built image."""

import re
import runpy
import struct
import subprocess
from pathlib import Path

import pytest

import firmware
from firmware import BUILD, CHECKOUT

TOOL = CHECKOUT / "util/ibboot-stamp"
MAGIC = b"ibboot-stamp-rec"
SCRIPT = "\ufeff#!ipxe\r\necho café ${user-class} ${pkey}\r\n".encode()


def slot(size, version=1):
    return (MAGIC + struct.pack("<HHI", version, 0, size)).ljust(size, b"\0")


def stamp(*arguments, status=0):
    done = subprocess.run([TOOL, *arguments], capture_output=True, timeout=120)
    assert done.returncode == status, done.stderr
    return (done.stdout + done.stderr).decode()


def refusal(*arguments):
    """The message. Nothing may have been written."""
    before = {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}
    message = stamp(*arguments, status=1)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
    assert "Traceback" not in message
    return message


def certificate(name):
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj",
                    f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"],
                   check=True, capture_output=True)
    return Path(f"{name}.pem").read_bytes()


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("blank").write_bytes(slot(1024))
    Path("script").write_bytes(SCRIPT)


def test_the_firmware_reads_what_the_tool_writes():
    stamp("blank", "-o", "out", "--set", "user-class=a b=c", "--set", "pkey = 0x8001",
          "--script", "script")
    assert "\ncafé a b=c 0x8001\n" in firmware.console("--record", "out")
    assert stamp("out", "--print-script").encode() == SCRIPT
    assert "setting: user-class=a b=c\nsetting: pkey=0x8001\n" in stamp("out")


def test_a_change_keeps_the_rest_and_can_be_undone():
    stamp("blank", "-o", "one", "--set", "pkey=1", "--set", "boot-port=2", "--script", "script")
    shown = stamp("one", "-o", "two", "--set", "pkey=2", "--unset", "boot-port")
    assert re.findall("setting: (.*)", shown) == ["pkey=2"] and "echo café" in shown
    stamp("two", "-o", "three", "--unset", "pkey", "--no-script")
    assert Path("three").read_bytes() == Path("blank").read_bytes()


@pytest.mark.parametrize("name", ["15b3673c.rom", "15b36282.rom", "ibboot.lkrn", "ibboot.pxe",
                                  "ibboot.efi", "ibboot.usb", "ibboot.iso"])
def test_only_the_slots_of_a_built_image_change(name):
    original = (BUILD / name).read_bytes()
    shown = stamp(BUILD / name, "-o", "out", "--set", "user-class=xNBA", "--script", "script")
    assert (BUILD / name).read_bytes() == original
    assert stamp("out") == shown and "setting: user-class=xNBA" in shown
    slots = [(int(offset, 16), int(room) + 32)
             for offset, room in re.findall(r"at (\w+): version 1, [1-9]\d* of (\d+)", shown)]
    assert len(slots) == original.count(MAGIC) >= (2 if name[-3:] in ("rom", "usb", "iso") else 1)

    result = bytearray(Path("out").read_bytes())
    if name.endswith(".rom"):
        pcir, = struct.unpack_from("<H", result, 0x18)
        for sectors in result[2], *struct.unpack_from("<H", result, pcir + 0x10):
            assert sum(result[:sectors * 512]) % 256 == 0
    for offset, size in slots:
        result[offset:offset + size] = slot(size)
    assert result == original


@pytest.mark.parametrize("setting, message", [
    ("pkey=0x18001", "from 0 to 65535"), ("pkey=ffff", "after 0x"), ("pkey=0100", "after 0x"),
    ("boot-timeout=90s", "whole number"), ("syslog=head", "IPv4 address"),
    ("dhcp-identity=flex", "one of auto|default|flexboot"), ("net1/connected-mode=2", "yes"),
    ("pkey", "NAME=VALUE"), ("a b=c", "NAME=VALUE"),
])
def test_a_bad_setting_is_refused(setting, message):
    assert message in refusal("blank", "-o", "out", "--set", setting)


def test_a_misspelt_name_is_pointed_out():
    assert "Did you mean user-class?" in stamp("blank", "-o", "out", "--set", "user_class=x")


def test_the_tool_knows_settings_as_the_firmware_does():
    declared = firmware.settings(Path())
    known = runpy.run_path(str(TOOL))["KNOWN_SETTINGS"]
    assert known == {name: declared.get(name) for name in known}


@pytest.mark.parametrize("content, message", [
    (SCRIPT.decode().encode("utf-16"), "UTF-16"), (b"echo hello\n", "must be #!ipxe"),
    (b"", "must be #!ipxe"), (b"#!ipxe\n".ljust(990), "too large: 993 bytes, in room for 992"),
    (b"#!ipxe\n".ljust(100000), "too large: 100003 bytes"),
], ids=range(5))
def test_a_bad_script_is_refused(content, message):
    Path("script").write_bytes(content)
    assert message in refusal("blank", "-o", "out", "--script", "script")


def test_a_record_may_fill_its_slot_and_may_hold_the_magic():
    Path("script").write_bytes((b"#!ipxe\necho " + MAGIC).ljust(989))
    assert stamp("blank", "-o", "out", "--script", "script").count("992 of 992") == 1
    assert f"\n{MAGIC.decode()}\n" in firmware.console("--record", "out")


def test_the_original_and_an_earlier_output_survive():
    Path("link").symlink_to("blank")
    Path("earlier").write_text("kept")
    assert "is the original" in refusal("blank", "-o", "link", "--set", "pkey=1")
    assert "No such file" in refusal("blank", "-o", "earlier", "--script", "missing")
    assert "no directory" in refusal("blank", "-o", "missing/out")
    assert "not a regular file" in refusal("blank", "-o", ".")
    assert "needs -o" in stamp("blank", "--set", "pkey=1", status=2)


def test_damage_is_named_by_both_sides_and_can_be_reset():
    stamp("blank", "-o", "out", "--set", "pkey=1")
    Path("out").write_bytes(Path("out").read_bytes().replace(b"pkey=1", b"pkey=2"))
    assert "damaged: its checksum is wrong" in refusal("out")
    assert "damaged: its checksum is wrong" in refusal("out", "-o", "new", "--set", "pkey=3")
    assert "damaged: its checksum is wrong" in firmware.console("--record", "out")
    stamp("out", "-o", "new", "--reset")
    assert Path("new").read_bytes() == Path("blank").read_bytes()


@pytest.mark.parametrize("content, message", [
    (b"something else", "not an ibboot image"), (slot(1024)[:500], "cut short"),
    (MAGIC, "cut short"), (slot(1024, version=2), "has version 2"),
], ids=range(4))
def test_a_wrong_image_is_refused(content, message):
    Path("image").write_bytes(content)
    assert message in refusal("image", "-o", "out", "--set", "pkey=1")


def test_a_signed_image_is_refused():
    subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=x",
                    "-keyout", "key", "-out", "pem"], check=True, capture_output=True)
    subprocess.run(["sbsign", "--key", "key", "--cert", "pem", "--output", "signed",
                    BUILD / "ibboot.efi"], check=True, capture_output=True)
    assert "then sign it" in refusal("signed", "-o", "out", "--set", "pkey=1")


def test_cas_go_where_they_fit():
    Path("bundle").write_bytes(b"".join(certificate(name) for name in "abcd"))
    Path("rom").write_bytes(slot(1024) + slot(8192))
    assert stamp("blank", "-o", "out", "--ca", "a.pem").count("CA: SHA-256") == 1
    assert "too large" in refusal("blank", "-o", "out", "--ca", "bundle")
    assert "not a whole certificate" in refusal("blank", "-o", "out", "--ca", "a.key")
    shown = stamp("rom", "-o", "out", "--ca", "bundle", "--set", "pkey=1")
    assert shown.count("CA: SHA-256") == 4 and "only its UEFI part gets them" in shown
    assert " 9 of 992 bytes" in shown
    assert "CA:" not in stamp("out", "-o", "new", "--no-ca")
