"""The shell and its commands on a modelled fabric, by serial line and by screen and keyboard."""

import gzip
import re
import struct
import subprocess
import time
import zlib

import pytest

from harness import BUILD, CHECKOUT, CTRL_B, CTRL_C, WAIT_S, sha256

PROMPT = "ibboot> "
MAC = "00:02:c9:a1:b2:c1"
MENU = ("menu Choose a système", "item a Alpha", "item --gap Others", "item b Beta",
        "choose picked", "echo picked ${picked}")


def ask(node, line):
    """What a command prints. The prompt has been seen before, and is seen again."""
    node.send(line + "\r")
    return node.expect("\n" + PROMPT).partition("\n")[2].removesuffix(PROMPT)


def stamped(lab, image, *arguments):
    output = lab.directory / f"stamped-{image.name}"
    subprocess.run([CHECKOUT / "util/ibboot-stamp", image, "-o", output, *arguments], check=True)
    return output


def test_the_state_of_the_node_is_shown(lab):
    lab.root.script("shell")
    lease = lab.file("lease", f"dhcp-host={MAC},192.0.2.77\n")
    with lab.start("--via", "host", "--dnsmasq", lease, "--partition", "0x123:limited") as node:
        node.expect(PROMPT)
        card, first, second = re.split(r"\n  Port \d", ask(node, "ibstat"))
        assert re.search(r"ConnectX.*\n  Firmware version: \d+\.\d+\.\d+\n  Node GUID: 0x0002c9",
                         card)
        assert "State: Active, physical state: LinkUp\n    Port GUID: 0x0002c90300a1b2c1" in first
        assert re.search(r"Rate: \d+ Gb/s \(4X .DR\)", first)
        assert re.search(r"Base lid: [1-9]\d*, LMC: 0, SM lid: [1-9]", first)
        assert re.search(r"P_Keys:.* 0x0123 \(limited\)", first)
        assert "State: Down" in second and "Rate" not in second

        node.on_head("bash -c 'echo x >/dev/udp/192.0.2.77/9'")
        assert "2 sent, 2 answered" in ask(node, "ping -c 2 -t 3000 -s 1000 head.lab")
        status = ask(node, "ifstat net0")
        assert f"net0: open, link up, port 1 of 00:01.0\n  mac {MAC}, GUID 00:02:c9:03" in status
        assert "mtu 2044, P_Key 0x0123" in status and "inet 192.0.2.77/255.255.255.0" in status
        assert "dropped 1: closed port" in status
        assert ask(node, "route") == ("default via 192.0.2.1 dev net0 src 192.0.2.77\n"
                                      "192.0.2.0/24 dev net0 src 192.0.2.77\n")
        assert ask(node, "show ip") == "net0.dhcp/ip:ipv4 = 192.0.2.77\n"
        assert "net0/hwaddr:hex = 00:02:c9:03:00:a1:b2:c1\n" in ask(node, "show")
        assert ask(node, "nslookup a:ipv4 head.lab && echo ${a:hex}") == "c0:00:02:01\n"
        assert "caught" in ask(node, "nslookup a nobody.lab || echo caught")
        assert "192.0.2.9 did not answer" in ask(node, "ping -q -c 1 -t 100 192.0.2.9")
        assert "cable" in ask(node, "iflinkwait -t 100 net1")
        assert "net9" in ask(node, "ifopen net9")
        assert "only configurator" in ask(node, "ifconf -c ipv6")
        assert "net0: closed" in ask(node, "ifclose && ifstat")
        assert ask(node, "ifopen && iflinkwait && ping -q -c 1 -t 60000 head.lab") == ""


@pytest.mark.parametrize("fault, awaited", [("no-sm", "subnet manager"), ("no-dhcp", "DHCP")])
def test_ctrl_b_and_ctrl_c_end_a_wait_for_the_network(lab, fault, awaited):
    with lab.start("--via", "host", "--fault", fault) as node:
        node.expect(awaited)
        node.send(CTRL_B)
        assert "Nothing could be booted" not in node.expect(PROMPT)
        node.send("dhcp --timeout 3000000 || echo caught\r")
        node.expect(awaited)
        node.send(CTRL_C)
        node.expect("dhcp: Cancelled.\ncaught\n")


def test_a_boot_goes_on_after_ctrl_b_at_once_and_in_a_download(lab):
    lab.root.script("initrd http://head.lab/slow/vmlinuz ||", "echo not reached")
    nginx = lab.file("nginx", f"location /slow/ {{ alias {lab.root.path}/; limit_rate 20k; }}")
    with lab.start("--via", "host", "--nginx", nginx) as node:
        node.expect("Ctrl-B")
        node.send(CTRL_B)
        node.expect(PROMPT)
        node.send("autoboot\r")
        node.expect(re.compile(r"vmlinuz.*%"))
        node.send(CTRL_B)
        node.expect(PROMPT)
        assert ask(node, "imgstat") == ""
        node.send("chain demo.ipxe\r")
        result = node.wait()
    lab.root.assert_booted(result)
    assert "not reached" not in result.console


def test_downloads_are_pinned_and_extracted(lab):
    content = b"compressible " * 100000
    packed = gzip.compress(content)
    lab.root.write("a.gz", packed)
    lab.root.write("b.z", zlib.compress(content))
    lab.root.write("cut.gz", packed[:-9])
    lab.root.script(
        "set download-retries 0", f"imgfetch --sha256 {sha256(content)} a.gz || echo wrong hash",
        "imgextract cut.gz || echo cut", "imgextract boot.ipxe || echo not packed",
        "echo FIRST", "imgstat", f"imgextract -q --sha256 {sha256(packed)} a.gz",
        "imgextract -q --keep --name kept b.z", "imgfetch -q -n c.gz a.gz", "imgextract c.gz",
        "imgstat", "echo LAST", "imgfree b.z c kept", "chain vmlinuz")
    result = lab.boot("--via", "host")
    assert {"wrong hash", "cut", "not packed"} <= set(result.lines)
    listed = re.findall(r"^(\S+) : (\d+)", result.console, re.MULTILINE)
    size = str(len(content))
    assert listed == [("a", size), ("b.z", str(len(zlib.compress(content)))), ("kept", size),
                      ("c", size)]
    assert f"host: initrd sha256 {sha256(content)}" in result.console


def test_smbios_text_cannot_break_a_request(lab):
    serial = b"A B#1&x=%?\r\nHost: evil\xc3\xa9"
    table = lab.directory / "smbios"
    table.write_bytes(struct.pack("<BBH4B", 1, 8, 0, 0, 0, 0, 1) + serial + b"\0\0")
    lab.root.script("imgfetch http://head.lab/boot.ipxe?serial=${serial}&last=1", "echo fetched")
    lab.boot("--via", "host", f"--node-args=--smbios {table}", until="fetched")
    assert ('"GET /boot.ipxe?serial=A%20B%231%26x=%25%3F%0D%0AHost:%20evil%C3%A9&last=1 HTTP/1.1"'
            " 200") in (lab.logs / "access.log").read_text()


def test_the_console_goes_to_syslog_from_its_first_line(lab):
    received = lab.directory / "received"
    server = lab.file("server.py", f"""
import socket
listener = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
listener.bind(("192.0.2.1", 514))
with open("{received}", "wb", 0) as file:
    for _ in range(1000):
        file.write(listener.recv(2000) + b"\\n")
""")
    lab.root.script(*MENU[:4], "choose --timeout 1 picked", "nonsense ||", "echo last words",
                    "sleep 2", "chain demo.ipxe")
    lease = lab.file("lease", "dhcp-option=7,192.0.2.1\ndhcp-option=12,node7\n")
    lab.boot("--via", "host", "--dnsmasq", lease, "--exec", f"/usr/bin/python3 {server}",
             "--wait-port", "udp:514")
    messages = received.read_text().splitlines()
    assert all(message.startswith("<14>node7 ibboot: ") for message in messages)
    texts = [message.partition(": ")[2] for message in messages]
    assert re.fullmatch(r"ibboot [\d.]+ \(.+\), Ethernet or InfiniBand network boot.*", texts[0])
    start = texts.index("Choose a système")
    assert texts[start + 1:start + 6] == [
        " > Alpha", " Others", "   Beta", "boot.ipxe:7: nonsense: ibboot has no such command.",
        "last words"]
    assert any("initrd.img" in text for text in texts[start + 6:])


@pytest.mark.parametrize("port, guid", [(1, "c1"), (2, "c2")])
def test_the_stamped_port_boots_as_net0(lab, port, guid):
    blank = lab.directory / "slot"
    blank.write_bytes((b"ibboot-stamp-rec" + struct.pack("<HHI", 1, 0, 256)).ljust(256, b"\0"))
    record = stamped(lab, blank, "--set", f"boot-port={port}",
                     "--set", f"net{port - 1}/user-class=site")
    lab.root.script("echo booted by ${net0/hwaddr:hexraw}.")
    result = lab.boot("--via", "host", "--hca", "hermon,cabled=12",
                      f"--node-args=--record {record}")
    assert f"booted by 0002c90300a1b2{guid}." in result.lines
    assert "user class: site" in (lab.logs / "dnsmasq.log").read_text()


def screen_with(node, text):
    for _ in range(WAIT_S * 5):
        rows = [row.rstrip() for row in node.screen()]
        if text in "\n".join(rows):
            return rows
        time.sleep(0.2)
    raise AssertionError(f"{text!r} never came on the screen:\n" + "\n".join(rows))


def press(node, *keys):
    for key in keys:
        node.monitor(f"sendkey {key} 10")


def test_a_stamped_rom_is_driven_by_screen_and_by_serial_line(lab):
    script = lab.file("start", "\n".join(("#!ipxe", "echo site ${user-class}", *MENU, "sleep 900")))
    rom = stamped(lab, BUILD / "15b3673c.rom", "--script", script, "--set", "user-class=xNBA")
    with lab.start("--firmware", rom, "--via", "rom") as node:
        node.expect("Up and Down")
        screen_with(node, "site xNBA\n\nChoose a système\n > Alpha\n Others\n   Beta\nUp and Down")
        press(node, "down")
        screen_with(node, "Choose a système\n   Alpha\n Others\n > Beta\nUp and Down")
        press(node, "ret")
        screen_with(node, " > Beta\npicked b\n")
        press(node, "ctrl-b")
        screen_with(node, PROMPT.strip())

        press(node, *"ec", "tab", *"acx", "backspace", "left", "b", "ret")
        screen_with(node, f"{PROMPT}echo abc\nabc\n")
        press(node, "up", "home", "delete", "e", "end", "d", "ret")
        screen_with(node, f"{PROMPT}echo abcd\nabcd\n")
        press(node, *"sleep", "spc", *"900", "ret")
        screen_with(node, "sleep 900")
        press(node, "ctrl-c")
        node.expect("sleep: Cancelled.\n" + PROMPT)

        node.send("sho\tplat\t\r")
        node.expect("\nbuiltin/platform:string = pcbios\n" + PROMPT)
        node.send("\x1b[A\x17builda\t\r")
        node.expect("\nbuiltin/buildarch:string = x86_64\n" + PROMPT)
        assert "Usage: dhcp [OPTION...] [PORT...]\n  -t, --timeout MS\n" in ask(node, "help dhcp")
        screen_with(node, "  -c, --configurator dhcp\n")


@pytest.mark.parametrize("image, via", [
    ("ibboot.lkrn", "lkrn"), ("ibboot.efi", "efi"),
    *(pytest.param(*way, marks=pytest.mark.slow) for way in [
        ("ibboot.pxe", "pxe"), ("ibboot.usb", "usb"), ("ibboot.iso", "iso"),
        ("ibboot.usb", "efi-usb"), ("15b3673c.rom", "efi-rom")])])
def test_each_image_reads_its_stamp(lab, image, via):
    script = lab.file("start", "#!ipxe\necho stamped ${user-class} on ${platform}\nsleep 900")
    file = stamped(lab, BUILD / image, "--script", script, "--set", "user-class=site")
    result = lab.boot("--firmware", file, "--via", via, until="stamped site")
    assert f"stamped site on {'efi' if 'efi' in via else 'pcbios'}" in result.console
