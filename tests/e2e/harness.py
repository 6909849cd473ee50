"""Runs util/iblab for a test. conftest.py offers a Lab as the fixture `lab`.

    def test_boots(lab):
        lab.root.script("echo hello", "chain demo.ipxe")
        result = lab.boot("--via", "host", "--hca", "arbel")
        assert "hello" in result.lines
        lab.root.assert_booted(result)

    def test_shell(lab):
        with lab.start("--via", "host", "--fault", "no-dhcp") as node:
            node.send(CTRL_B)
            node.expect("ibboot>")
            assert node.head("ip address").status == 0
"""

import hashlib
import os
import random
import re
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(CHECKOUT / "util"))

from lab.launcher import console, control, cpio, debian, demo, paths  # noqa: E402
from lab.launcher.cli import DEFAULT_GUID  # noqa: E402

__all__ = ["BUILD", "CHECKOUT", "DEFAULT_GUID", "Lab", "cpio", "debian", "demo"]

IBLAB = CHECKOUT / "util/iblab"
BUILD = paths.build_dir()
IPXE_FILES = debian.unpack("ipxe")  # installed, it would add itself to the machine's GRUB menu
IPXE_LKRN = IPXE_FILES / "boot/ipxe.lkrn"
AWKWARD_NAME = "a b,'c\"$d#e;f:g\\h`i`=é日"  # each of these is special to some program
CTRL_B, CTRL_C = "\x02", "\x03"

# Only there to end a test that hangs; a loaded machine is several times slower than a quiet one.
TIMEOUT_S = 600
WAIT_S = 300


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def eventually(look):
    """Polls until `look` gives something true, and returns that."""
    deadline = time.monotonic() + WAIT_S
    while not (found := look()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.05)
    return found


def counters(text):
    return {name: int(value) for name, value in re.findall(r"(\S+) (\d+)$", text, re.MULTILINE)}


@dataclass
class Result:
    status: int
    raw: bytes  # the console, byte for byte
    log: str  # the lab's standard error

    @property
    def console(self):
        """Without escape sequences and carriage returns."""
        return console.plain_text(self.raw)

    @property
    def lines(self):
        return self.console.splitlines()

    @property
    def stats(self):
        """The counters of the fabric ("sa_joins") and the cards ("node0.hca0.doorbells")."""
        return counters("\n".join(re.findall(r"^iblab: stat (.*)", self.log, re.MULTILINE)))

    def __repr__(self):
        log = re.sub(r"^iblab: stat .* 0\n", "", self.log, flags=re.MULTILINE)
        return (f"status {self.status}\n--- console\n{self.console[-6000:]}\n"
                f"--- lab\n{log[-6000:]}")


@dataclass
class Output:
    status: int
    text: str


class Root:
    """The served directory. It starts with the demo's vmlinuz, initrd.img and boot.ipxe, and with
    the same script as demo.ipxe."""

    def __init__(self, path):
        self.path = path
        path.mkdir()
        for name in "vmlinuz", "initrd.img", "boot.ipxe":
            self.link(name, demo.root() / name)
        self.link("demo.ipxe", demo.root() / "boot.ipxe")

    def _place(self, name):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # never write through a link into the cache
        return path

    def link(self, name, target):
        self._place(name).symlink_to(target)

    def write(self, name, content):
        path = self._place(name)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        path.chmod(0o644)  # dnsmasq serves only what everyone may read
        return path

    def script(self, *lines, name="boot.ipxe"):
        return self.write(name, "".join(f"{line}\n" for line in ("#!ipxe", *lines)))

    def random_file(self, name, size):
        """Returns its SHA-256. The bytes depend only on the name and the size."""
        content = random.Random(name).randbytes(size)
        self.write(name, content)
        return sha256(content)

    def extra_initrd(self, name, size):
        """A second initrd for the demo. Returns the line that Linux prints if it arrives whole."""
        content = random.Random(name).randbytes(size)
        with open(self.write(name, b""), "wb") as file:
            archive = cpio.Archive(file)
            archive.add_bytes(f"extra/{name}", content)
            archive.finish()
        return f"demo: extra {sha256(content)}  /extra/{name}"

    def assert_booted(self, result):
        """The node started vmlinuz with initrd.img, and each byte of them was right."""
        assert result.status == 0, result
        if "host: booted" in result.console:
            wanted = [f"host: {kind} sha256 {sha256((self.path / name).read_bytes())}"
                      for kind, name in (("kernel", "vmlinuz"), ("initrd", "initrd.img"))]
        else:
            wanted = ["demo: initrd sha256 " + (demo.root() / "initrd.sha256").read_text().strip()]
        for line in wanted:
            assert line in result.console, result


class Session:
    """A run in progress. Leaving the `with` block ends it, and fails if the lab had failed."""

    def __init__(self, command, socket):
        self._socket = socket
        self._log = tempfile.TemporaryFile()
        self._raw = b""
        self._read_to = 0
        self.output_times = []  # when each piece of the console came
        self._ended = self._waited = False
        self._changed = threading.Condition()
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        stderr=self._log, bufsize=0)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        while not self._ended:
            data = self.process.stdout.read(1 << 16)
            with self._changed:
                self._raw += data
                self.output_times += [time.monotonic()] if data else []
                self._ended = not data
                self._changed.notify_all()

    def result(self):
        """All that has happened so far."""
        log = os.pread(self._log.fileno(), 1 << 26, 0).decode(errors="replace")
        return Result(self.process.poll(), self._raw, log)

    def expect(self, wanted, timeout=WAIT_S):
        """Waits for a text or a compiled pattern after the previous match. Returns the console
        from there to the end of this match, and leaves the match in self.match."""
        pattern = re.compile(re.escape(wanted)) if isinstance(wanted, str) else wanted

        def found():
            self.match = pattern.search(console.plain_text(self._raw), self._read_to)
            return self.match or self._ended

        with self._changed:
            self._changed.wait_for(found, timeout)
        assert self.match, f"never saw {wanted!r}\n{self.result()}"
        start, self._read_to = self._read_to, self.match.end()
        return self.match.string[start:self._read_to]

    def send(self, keys):
        self.process.stdin.write(keys.encode() if isinstance(keys, str) else keys)

    def request(self, text):
        """See `iblab control --help`. Waits until the head is up."""
        with self._changed:
            for _ in range(WAIT_S * 20):
                if self._socket.exists() or self._ended:
                    break
                self._changed.wait(0.05)
        try:
            return Output(*control.request(self._socket, text, TIMEOUT_S))
        except (control.LabError, OSError) as error:
            raise AssertionError(f"{text}: {error}\n{self.result()}") from None

    def _must(self, text):
        output = self.request(text)
        assert output.status == 0, f"{text}: status {output.status}\n{output.text}"
        return output.text

    def head(self, command):
        """Runs a shell command on the head, of either kind."""
        return self.request(f"head {command}")

    def on_head(self, command):
        """The output of a command that must succeed."""
        return self._must(f"head {command}")

    def fault(self, spec):
        """Injects a fault now. "none" ends them all."""
        self._must(f"fault {spec}")

    def stats(self):
        return counters(self._must("stats"))

    def monitor(self, command):
        """A command of QEMU's monitor, such as "sendkey ctrl-b" or "system_reset"."""
        return self._must(f"monitor {command}")

    def screen(self):
        """The 25 rows of the VGA text screen."""
        file = self._socket.with_suffix(".txt")
        self._must(f"screen {file}")
        return file.read_text().splitlines()

    def wait(self, timeout=TIMEOUT_S + 60):
        """Until the run ends by itself."""
        self.process.wait(timeout)
        self._reader.join(WAIT_S)
        self._waited = True
        return self.result()

    def __enter__(self):
        return self

    def __exit__(self, error, *_):
        failed = self.process.poll() and not self._waited
        self.process.terminate()
        try:
            result = self.wait(WAIT_S)
        finally:
            self.process.kill()
            for file in self.process.stdin, self.process.stdout:
                file.close()
        if error:
            print(result)
        assert error or not failed, result


class Lab:
    def __init__(self, directory):
        self.directory = directory
        self.root = Root(directory / "root")
        self.logs = directory / "logs"  # dnsmasq.log, access.log and so on
        self._runs = 0

    def file(self, name, text):
        """Writes a file that is not served, for --dnsmasq and the like."""
        (self.directory / name).write_text(text)
        return self.directory / name

    def start(self, *arguments, until=None, timeout=TIMEOUT_S):
        """The arguments come last, so they can override --root and the rest."""
        self._runs += 1
        socket = self.directory / f"control{self._runs}"
        command = [IBLAB, "boot", "--root", self.root.path, "--control", socket, "--stats",
                   "--logs", self.logs, "--timeout", timeout,
                   *([f"--until={until}"] if until else []), *arguments]
        return Session([str(word) for word in command], socket)

    def boot(self, *arguments, until=None, timeout=TIMEOUT_S, keys="", check=True):
        """Runs to the line with `until`, or without it until the node ends, as the demo's Linux
        and the host build's kernel do. Unless `check` is off, the status must be 0."""
        with self.start(*arguments, until=until, timeout=timeout) as session:
            if keys:
                session.send(keys)
            result = session.wait(timeout + WAIT_S)
        assert not check or result.status == 0, result
        return result
