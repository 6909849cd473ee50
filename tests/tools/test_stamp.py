"""util/ibboot-stamp, on made-up slots and on every built image."""

import hashlib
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
P256 = "-newkey ec -pkeyopt ec_paramgen_curve:P-256"
SCRIPT = "\ufeff#!ipxe\r\necho café ${user-class} ${pkey}\r\n".encode()


def slot(size, version=1, abilities=1):
    """The first release has no abilities."""
    header = struct.pack("<HBBI", version, -abilities % 256, abilities, size)
    return (MAGIC + header).ljust(size, b"\0")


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


def openssl(words):
    return subprocess.run(["openssl", *words.split()], check=True, capture_output=True).stdout


def certificate(name, options=P256):
    openssl(f"req -x509 -nodes -subj /CN={name} -keyout {name}.key -out {name}.pem {options}")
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
    site = (CHECKOUT / "docs/settings.md").read_text().partition("## For the site")[2]
    assert set(re.findall(r"^\| `(\S+)`", site.partition("\n## ")[0], re.M)) <= set(known)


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


def test_cas_go_where_they_fit_in_a_rom_of_the_first_release():
    Path("bundle").write_bytes(b"".join(certificate(name) for name in "abcd"))
    Path("rom").write_bytes(slot(1024, abilities=0) + slot(8192, abilities=0))
    assert stamp("blank", "-o", "out", "--ca", "a.pem").count("CA: SHA-256") == 1
    assert "too large" in refusal("blank", "-o", "out", "--ca", "bundle")
    assert "not a whole certificate" in refusal("blank", "-o", "out", "--ca", "a.key")
    shown = stamp("rom", "-o", "out", "--ca", "bundle", "--set", "pkey=1")
    assert shown.count("CA: SHA-256") == 4 and "only its UEFI part gets them" in shown
    assert " 9 of 992 bytes" in shown
    assert "CA:" not in stamp("out", "-o", "new", "--no-ca")


@pytest.mark.parametrize("options, message", [
    ("-newkey ed25519", "its key is Ed25519"), ("-newkey rsa:1024", "RSA of 1024 bits"),
    ("-newkey rsa-pss", "for RSA-PSS"), (P256.replace("P-256", "secp256k1"), "curve secp256k1"),
    (f"{P256} -addext keyUsage=digitalSignature", "keyCertSign"),
    (f"{P256} -addext extendedKeyUsage=clientAuth", "neither serverAuth nor codeSigning"),
    (f"{P256} -addext 1.2.3.4=critical,DER:0500", "binding extension 1.2.3.4"),
    (f"{P256} -addext policyConstraints=requireExplicitPolicy:0", "binding extension 2.5.29.36"),
])
def test_a_ca_that_the_firmware_could_not_use_is_refused(options, message):
    good = certificate("good")
    Path("bundle").write_bytes(good + certificate("bad", options))
    text = refusal("blank", "-o", "out", "--ca", "bundle")
    assert message in text and f"line {len(good.splitlines()) + 1} (CN=bad)" in text


def test_no_block_of_a_bundle_is_dropped_in_silence():
    good, other = certificate("good"), certificate("other")
    for block, message in (
            (openssl("x509 -in other.pem -trustout -addtrust serverAuth"), "TRUSTED CERTIFICATE"),
            (openssl("req -new -key other.key -subj /CN=other"), "CERTIFICATE REQUEST"),
            (other[:-30], "END line is missing"), (other[:100] + other[104:], "not a whole")):
        Path("bundle").write_bytes(good + block)
        assert message in refusal("blank", "-o", "out", "--ca", "bundle")
    Path("request").write_bytes(openssl("req -new -key other.key -subj /CN=other -outform DER"))
    assert "not a whole certificate" in refusal("blank", "-o", "out", "--ca", "request")
    Path("bundle").write_bytes(Path("good.key").read_bytes() + good)
    assert "PRIVATE KEY at bundle, line 1 is left out" in stamp("blank", "-o", "out", "--ca",
                                                                "bundle")


def test_a_certificate_is_the_same_however_it_is_saved():
    pem = certificate("ca")
    der = openssl("x509 -in ca.pem -outform DER")
    for content in (der, b"\xef\xbb\xbf" + pem.replace(b"\n", b"\r\n").rstrip(),
                    openssl("x509 -in ca.pem -text"), b"  " + pem.replace(b"\n", b" \n  ")):
        Path("saved").write_bytes(content)
        assert hashlib.sha256(der).hexdigest() in stamp("blank", "-o", "out", "--ca", "saved")


@pytest.mark.parametrize("options, message", [
    ("--script script --no-script", "contradicts"), ("--ca script --no-ca", "contradicts"),
    ("--set pkey=1 --unset pkey", "contradicts"), ("--set pkey=1 --set pkey=2", "two values"),
    ("--script script --script blank", "given twice"), ("-o other", "given twice"),
])
def test_contradictory_options_are_an_error(options, message):
    assert message in stamp("blank", "-o", "out", *options.split(), status=2)
    assert not Path("out").exists()


def test_require_signatures_is_stamped_only_so_that_it_holds():
    for name in "require-signature", "net0/require-signatures", "require-signatures:string":
        assert "exactly so" in refusal("blank", "-o", "out", "--set", f"{name}=yes")
    Path("old").write_bytes(slot(1024, abilities=0))
    assert "would ignore" in refusal("old", "-o", "out", "--set", "require-signatures=yes")
    assert "also stamp a CA" in stamp("blank", "-o", "out", "--set", "require-signatures=yes")


def test_a_record_of_release_0_1_opens_whole():
    """That release's tool stamped it. The Ed25519 CA is one that today's would refuse."""
    record = Path(__file__).with_name("released") / "record-0.1"
    shown = stamp(record)
    assert re.findall("setting: (.*)", shown) == ["user-class=a b=c", "pkey=0x8001", "rack:int8=7",
                                                  "site/row=north"]
    assert shown.count("CA: SHA-256") == 3
    assert "\ncafé a b=c 0x8001 7 north\n" in firmware.console("--record", record)

    Path("asking").write_text("#!ipxe\ncertstat\n")
    listed = firmware.console("--record", record, "--script", "asking")
    names = re.findall(r"(\S+) : \w+ \[PERMANENT", listed)
    assert names == ["Ed25519-root", "RSA-root", "ECDSA-root"]
    stamp(record, "-o", "changed", "--set", "boot-port=2")
    stamp("changed", "-o", "back", "--unset", "boot-port")
    assert Path("back").read_bytes() == record.read_bytes()
