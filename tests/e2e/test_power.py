"""ibboot-power.elf, started by SLOF in a pSeries machine, with the eHCA's model."""

import gzip
import lzma
import os
import shlex
import struct
import subprocess
import time

import pytest

import stamping
from harness import BUILD, debian, demo, sha256
from lab.launcher import pseries_adapter, via_ofw
from pki import CA, Pki

pytestmark = pytest.mark.full

POWER = "--via", "ofw", "--hca", "ehca"
OLD_MACHINE = "ic-mode=xics,cap-vsx=off,cap-dfp=off,cap-htm=off,cap-large-decr=off"
LINKED_AT = 0x400000
UUID = "12345678-9abc-def0-1122-334455667788"


def test_debian_boots(lab):
    root = via_ofw.demo_root()
    result = lab.boot(*POWER, "--root", root)
    assert "demo: initrd sha256 " + (root / "initrd.sha256").read_text().strip() in result.lines
    assert f"demo: cmdline initrd=initrd.img {via_ofw.KERNEL_ARGUMENTS}" in result.lines
    assert demo.INTACT in result.lines
    assert "PXEClient:Arch:00012" in (lab.logs / "dnsmasq.log").read_text()


def clock_node(seconds):
    """Forth that adds a stopped clock, since SLOF has no node for one."""
    fields = " ".join(f"d# {number}" for number in reversed(time.gmtime(seconds)[:6]))
    return ('dev / new-device s" rtc" device-name s" rtc" device-type : open true ; : close ; '
            f": get-time {fields} ; finish-device device-end")


def break_function(image, name):
    """Puts an invalid instruction at its start, and returns that address."""
    symbols = subprocess.run(["powerpc64-linux-gnu-nm", BUILD / "power/core.elf"], check=True,
                             capture_output=True, text=True, timeout=60).stdout.split()
    content = bytearray(image.read_bytes())
    descriptor = int(symbols[symbols.index(name) - 2], 16)
    address, = struct.unpack_from(">Q", content, descriptor - LINKED_AT)
    struct.pack_into(">I", content, address - LINKED_AT, 0)
    image.write_bytes(content)
    return address


def serve_https(lab):
    pki = Pki(lab.directory)
    authority = pki.issue("root", None, CA)
    server = pki.issue("server", "root", "subjectAltName=DNS:head.lab")
    return authority, lab.file("nginx.conf", f"""listen 443 ssl; ssl_certificate {server};
        ssl_certificate_key {server.with_suffix(".key")};""")


def test_a_stamped_image_in_the_shell(lab):
    """One run for all of it, since SLOF is slow to start. The CPU is the oldest that we serve."""
    text = "".join(f"line {number}\n" for number in range(20000)).encode()
    lab.root.write("text", text)
    lab.root.write("text.gz", gzip.compress(text))
    lab.root.write("text.xz", lzma.compress(text))
    subprocess.run(["zstd", "-q", lab.root.path / "text"], check=True, timeout=60)
    lab.root.write("cut", (via_ofw.demo_root() / "vmlinux").read_bytes()[:100_000])
    lab.root.link("vmlinux", via_ofw.demo_root() / "vmlinux")
    os.truncate(lab.root.write("large", b""), 140 << 20)
    lab.root.link("program", debian.unpack("nginx") / "usr/sbin/nginx")
    authority, nginx = serve_https(lab)
    tomorrow = int(time.time()) + 86400
    image = stamping.stamp("ibboot-power.elf", lab.directory / "stamped.elf", "--ca", authority,
                           "--set", "user-class=rack7")
    broken_at = break_function(image, "platform_reboot")
    machine = shlex.join([
        "-cpu", "power5+", "-machine", OLD_MACHINE, "-uuid", UUID,
        "-prom-env", "boot-file=echo I am ${platform} on ${buildarch} && shell",
        "-prom-env", f"nvramrc={pseries_adapter.FORTH} {clock_node(tomorrow)}"])

    with lab.start(*POWER, "--firmware", image, "--memory", "256", "--nginx", nginx,
                   f"--node-args={machine}") as node:
        def answer(command):
            node.send(command + "\r")
            return node.expect("\nibboot>").partition("\n")[2]  # less the command's echo

        node.expect("\nI am ofw on ppc64")
        node.expect("ibboot>")
        assert f"rack7 {UUID} IBM 256" in answer(
            "echo ${user-class} ${uuid} ${manufacturer} ${memsize}")
        assert f"{tomorrow:#x}" in answer("echo ${unixtime}")
        assert "192.0.2.1" in answer("dhcp && echo ${next-server}")
        for fetch in ("imgfetch --name got https://head.lab/text",
                      "imgextract --name got http://head.lab/text.gz",
                      "imgextract --name got http://head.lab/text.zst"):
            assert sha256(text) in answer(f"imgfree && {fetch} && sha256sum got")
        assert "built without xz" in answer("imgextract http://head.lab/text.xz")
        assert "cut short" in answer("chain http://head.lab/cut")
        assert "not a vmlinux for 64-bit POWER" in answer("chain http://head.lab/program")
        assert "do not fit in the 256.0 MiB" in answer(
            "imgfree && kernel http://head.lab/vmlinux && initrd http://head.lab/large && boot")
        assert "still here" in answer("imgfree && imgfetch http://head.lab/text && echo still here")
        node.send("reboot\r")
        node.expect(f"CPU exception: invalid instruction or trap at {broken_at:#x}")
        node.expect("Returning to Open Firmware")
