"""ibboot-serve with Debian's uftp on the lab's head. uftp's own receiver is the witness."""

import importlib.machinery
import json
import os
import re
import subprocess
import sys
import time
import types
from urllib.parse import quote

import pytest
from harness import AWKWARD_NAME, CHECKOUT, WAIT_S, debian, eventually, sha256
from head_programs import quoted
from test_dhcp import dhcpd
from test_kea import kea

TOOL = CHECKOUT / "util/ibboot-serve"
UNIT = CHECKOUT / "util/package/ibboot-serve.service"
UFTP = debian.unpack("uftp")
URL = "http://192.0.2.1/ibboot.catalogue"
ISC_SUBNET = 'subnet 192.0.2.0 netmask 255.255.255.0 { range 192.0.2.77; filename "boot.ipxe"; }'
SIZE = 1 << 20


class Head:
    """A head with no nodes: they would be powered on only after the test."""

    def __init__(self, lab, run):
        self.lab, self.run, self.images = lab, run, lab.directory / AWKWARD_NAME
        self.images.mkdir()
        self.log = lab.directory / "serve.log"
        self.log.touch()

    def put(self, name, content, mtime=None, mode=0o644):
        """By renaming, as a careful site does."""
        draft = self.images / ".draft"
        draft.write_bytes(content)
        draft.chmod(mode)
        if mtime:
            os.utime(draft, (mtime, mtime))
        (self.images / name).parent.mkdir(exist_ok=True)
        draft.rename(self.images / name)

    def command(self, *arguments):
        """uftp is found by a descriptor, since PATH cannot hold every name."""
        return (f"exec 9<{quoted(UFTP)}; cd /proc/self/fd/9; PATH=/proc/self/cwd/usr/bin:$PATH "
                + quoted(sys.executable, TOOL, "--user", "root", *arguments))

    def serve(self, *arguments):
        command = self.command("--interface", "lab0", "--settle", "0.1", *arguments, self.images)
        self.pid = int(self.run.on_head(f"{command} >{quoted(self.log)} 2>&1 & echo $!"))

    def catalogue(self):
        file = self.images / "ibboot.catalogue"
        lines = file.read_text().splitlines() if file.exists() else []
        assert not lines or lines[0] == "ibboot-catalogue 1"
        entries = [dict(word.split("=", 1) for word in line.split()[1:])
                   for line in lines if line.startswith("image ")]
        return {entry["name"]: entry for entry in entries}

    def listed(self, name, content):
        eventually(lambda: self.catalogue().get(name, {}).get("sha256") == sha256(content))
        return self.catalogue()[name]

    def senders(self):
        """The process of each, by its group."""
        listing = self.run.head("grep -aH -o -- '^uftp.-I.*' /proc/[0-9]*/cmdline").text
        return {group: pid for pid, group in re.findall(r"/proc/(\d+)/.*?\0-M\0(.*?)\0", listing)}

    def assert_sent(self, entry, content):
        """The head hears its own multicast."""
        place = self.lab.directory / f"received-{entry['sender']}-{time.monotonic_ns()}"
        place.mkdir()
        uftpd = quoted(UFTP / "usr/bin/uftpd", "-d", "-t", "-I", "192.0.2.1", "-M", entry["group"],
                       "-p", entry["port"], "-U", "0x1", "-D", place.resolve())
        pid = self.run.on_head(f"cd {quoted(place)}; {uftpd} >log 2>&1 & echo $!")
        received = eventually(lambda: [path for path in place.iterdir() if path.name.isdigit()])
        self.run.on_head(f"kill -9 {pid}")
        assert entry["sender"][2:].upper().encode() in (place / "log").read_bytes()
        assert sha256(received[0].read_bytes()) == sha256(content)


@pytest.fixture
def head(lab):
    with lab.start("--via", "host", "--delay", 10 * WAIT_S) as run:
        yield Head(lab, run)


def test_a_directory_becomes_a_catalogue_and_streams(head):
    large, small = os.urandom(2 * SIZE), os.urandom(SIZE)
    head.put(f"os/{AWKWARD_NAME}", large, mtime=1700000000.9)
    head.put("kernel", small)
    (head.images / "latest").symlink_to("kernel")
    (head.images / "loop").symlink_to(".")
    head.put("tiny", bytes(SIZE - 1))
    head.put(".partial", large)
    head.put("secret", large, mode=0o600)
    head.put("twin1", bytes(SIZE) + b"1", mtime=5)
    head.put("twin2", bytes(SIZE) + b"2", mtime=5)
    head.serve("--nfs", "nfs://192.0.2.1/my images/", "--rate", "100")
    name = "os/" + quote(AWKWARD_NAME)
    entry = head.listed(name, large)
    assert entry == {
        "name": name, "size": str(2 * SIZE), "mtime": "1700000000", "sha256": sha256(large),
        "start": sha256(large[:8192]), "group": "239.192.7.1", "port": "1044", "block": "1900",
        "rate": "100000", "sender": "0x" + sha256(large)[:8],
        "nfs": f"nfs://192.0.2.1/my%20images/{name}"}
    assert {name: entry["group"] for name, entry in head.catalogue().items()} == {
        name: "239.192.7.1", "kernel": "239.192.7.2", "latest": "239.192.7.2"}
    for reason in ("secret is left out, because not everyone", "twin1 is left out, because a node",
                   "loop is left out, because it is a link"):
        assert head.log.read_text().count(reason) == 1
    head.assert_sent(entry, large)

    second = head.run.head(head.command("--interface", "lab0", head.images))
    assert second.status == 1 and "another ibboot-serve writes" in second.text
    eventually(lambda: len(head.senders()) == 2)
    head.run.on_head(f"kill {head.pid}")
    eventually(lambda: not head.catalogue())
    assert not head.senders()


@pytest.mark.full
def test_it_follows_the_files_the_senders_and_the_interface(head):
    first, renamed, overwritten, later = (os.urandom(SIZE + extra) for extra in range(4))
    head.serve("--streams", "1", "--rate", "100")
    eventually(lambda: "has no image of 1 MiB" in head.log.read_text())
    head.put("image", first)
    old = head.listed("image", first)

    eventually(lambda: (pid := head.senders().get(old["group"]))
               and head.run.head(f"kill -9 {pid}") and "signal 9" in head.log.read_text())
    head.assert_sent(old, first)

    head.put("image", renamed)
    head.assert_sent(head.listed("image", renamed), renamed)
    (head.images / "image").write_bytes(overwritten)
    head.assert_sent(head.listed("image", overwritten), overwritten)

    head.put("later", later)
    assert "group" in head.listed("later", later) and "group" not in head.catalogue()["image"]
    assert "image gets no stream: --streams is 1" in head.log.read_text()
    (head.images / "ibboot.catalogue").write_text("")
    head.run.on_head("ip link set lab0 mtu 4092")
    eventually(lambda: head.catalogue().get("later", {}).get("block") == "3948")

    for name in "image", "later":
        (head.images / name).unlink()
    eventually(lambda: not head.catalogue() and not head.senders())
    assert "Traceback" not in head.log.read_text()


def test_what_is_missing_is_named(head):
    head.run.on_head("ip tuntap add bare mode tap && ip tuntap add narrow mode tap && "
                     "ip link set narrow mtu 600 && ip address add 198.51.100.1/24 dev narrow")
    usable = ["--interface", "lab0", head.images]
    for arguments, status, message in (
        ([head.images], 1, "no IPoIB interface has an IPv4 address"),
        (["--interface", "ib7", head.images], 1, "no interface ib7. This machine has lo, "),
        (["--interface", "bare", head.images], 1, "bare has no IPv4 address"),
        (["--interface", "narrow", head.images], 1, "an MTU of 600, and uftp needs 656"),
        (["--interface", "lab0", head.images / "no"], 1, "no is not a directory"),
        (["--catalogue", head.images / "no/list", *usable], 1, "cannot write"),
        (["--group", "192.0.2.9", *usable], 2, "not a site's multicast address"),
        (["--rate", "nan", *usable], 2, "not a number from"),
        (["--nfs", "head:/srv", *usable], 2, "not like nfs://"),
    ):
        output = head.run.head(head.command(*arguments))
        assert (output.status, message in output.text) == (status, True), output
    output = head.run.head("PATH=/nowhere " + quoted(sys.executable, TOOL, *usable))
    assert output.status == 1 and "It is in the Debian package uftp" in output.text
    assert not list(head.images.iterdir())


@pytest.fixture
def tool():
    module = types.ModuleType("ibboot_serve")
    importlib.machinery.SourceFileLoader(module.__name__, str(TOOL)).exec_module(module)
    return module


def test_only_a_plain_choice_of_interface_is_made(tool, tmp_path, monkeypatch):
    """Each has a hardware type, an address, an MTU and a mode."""
    machine = {"eth0": (1, "198.51.100.1", 1500), "ib0": (32, None, 2044),
               "ib1": (32, "192.0.2.1", 4092)}
    monkeypatch.setattr(tool.socket, "if_nameindex", lambda: list(enumerate(machine)))
    tool.address_of = lambda name: machine[name][1]
    tool.ask_interface = lambda name, request, _: machine[name][2 * (request == tool.SIOCGIFMTU)]
    tool.SYS_NET = tmp_path
    (tmp_path / "ib1").mkdir()
    (tmp_path / "ib1/mode").write_text("datagram\n")
    assert tool.find_interface(None) == tool.Interface("ib1", "192.0.2.1", 3948)
    (tmp_path / "ib1/mode").write_text("connected\n")
    machine["ib1"] = (32, "192.0.2.1", 65520)
    assert tool.find_interface(None).block == 1900
    machine["ib0"] = (32, "203.0.113.1", 2044)
    with pytest.raises(tool.Refusal, match="ib0 and ib1 are IPoIB interfaces"):
        tool.find_interface(None)


def test_a_file_is_listed_only_once_nothing_writes_to_it(tool, tmp_path, monkeypatch):
    image = tmp_path / "a.img"
    for file in image, tmp_path / "other":
        file.write_bytes(b"half")
        file.chmod(0o644)
    directory = tool.Directory(tool.Options(directory=tmp_path, catalogue=tmp_path / "list",
                                            match=["*.img"], min_size=0, settle=0), pytest.fail)
    with monkeypatch.context() as patch:
        patch.setattr(tool.time, "sleep", lambda _: image.write_bytes(b"half and half"))
        assert not directory.images()
    assert [each.sha256 for each in directory.images()] == [sha256(b"half and half")]


def verify(unit, level):
    tree = debian.unpack("systemd", "libsystemd-shared")
    return subprocess.run(
        [tree / "usr/bin/systemd-analyze", "verify", "--man=no", unit], capture_output=True,
        text=True, timeout=WAIT_S,
        env={"LD_LIBRARY_PATH": f"{tree}/{debian.LIBRARY_DIRS[0]}/systemd:"
                                + debian.library_path(tree),
             "SYSTEMD_UNIT_PATH": f"{tree}/lib/systemd/system", "SYSTEMD_LOG_LEVEL": level})


@pytest.mark.full
def test_enable_gives_systemd_the_same_arguments(tool, tmp_path, monkeypatch):
    """systemd reads the unit and what --enable adds to it, and says how it understood them."""
    calls = []
    (tmp_path / UNIT.name).write_text(UNIT.read_text())
    (tmp_path / "tool").symlink_to(TOOL)
    tool.DROP_IN = tmp_path / f"{UNIT.name}.d/site.conf"
    arguments = ["--match", "100% *.img", AWKWARD_NAME.replace("$", "")]
    with monkeypatch.context() as patch:
        patch.setattr(sys, "argv", [str(tmp_path / "tool")])
        patch.setattr(os, "geteuid", lambda: 0)
        patch.setattr(subprocess, "run", lambda words: calls.append(words[1:])
                      or subprocess.CompletedProcess(words, 0))
        tool.enable(arguments)
    assert calls == [["daemon-reload"], ["enable", UNIT.name], ["restart", UNIT.name]]
    done = verify(tmp_path / UNIT.name, "info")
    assert done.returncode == 0 and "ibboot-serve" not in done.stderr, done.stderr
    dump = verify(tmp_path / UNIT.name, "debug").stdout
    lines = re.findall(r"Command Line: (.*)", dump)
    assert len(lines) == 1
    understood = subprocess.check_output(["sh", "-c", f"printf '%s\\n' {lines[0]}"], text=True)
    assert understood.splitlines() == [str(tmp_path / "tool"), *arguments]


def printed(head, server):
    return head.run.on_head(head.command("--interface", "lab0", "--print", server, head.images))


@pytest.mark.parametrize("server", [
    "dnsmasq", *(pytest.param(server, marks=pytest.mark.full) for server in ("isc", "kea"))])
def test_a_node_learns_the_catalogue_from_the_printed_lines(head, lab, server):
    lines = printed(head, server)
    if server == "dnsmasq":
        arguments = ["--dnsmasq", lab.file("printed.conf", lines)]
    elif server == "isc":
        arguments = ["--fault", "no-dhcp", *dhcpd(lab, lines + ISC_SUBNET)]
    else:
        arguments = kea(lab, {"pools": [{"pool": "192.0.2.77/32"}]},
                        **json.loads("{" + lines.rstrip(",\n") + "}"))
    lab.root.script("echo catalogue ${catalogue} end")
    result = lab.boot("--via", "host", *arguments, until=" end")
    assert f"catalogue {URL} end" in result.lines, result
