"""A QEMU machine with no HCA and no network, for what the BIOS platform does by itself."""

import json
import re
import socket
import subprocess
import time
from pathlib import Path

PATIENCE_S = 180
TEXT_SCREEN, COLUMNS, ROWS = 0xb8000, 80, 25


def function_at(elf, offset):
    """The function that an exception's message points to."""
    return subprocess.run(["addr2line", "-fe", elf, offset], text=True, capture_output=True,
                          check=True, timeout=120).stdout.split()[0]


class StockMachine:
    """Use it in a `with` statement. It powers off where the BIOS would reboot."""

    def __init__(self, directory, *arguments, redirect=True, memory="256M"):
        self._directory = Path(directory)
        self._serial, serial_end = socket.socketpair()
        self._monitor, monitor_end = socket.socketpair()
        self._serial.settimeout(PATIENCE_S)
        self._monitor.settimeout(PATIENCE_S)
        self._replies = self._monitor.makefile()
        self.output = b""
        self._seen = 0
        self._process = subprocess.Popen(
            ["qemu-system-x86_64", "-nodefaults", "-no-user-config", "-display", "none",
             "-machine", "q35,graphics=" + ("off" if redirect else "on"), "-m", memory,
             "-vga", "std", "-no-reboot", "-boot", "reboot-timeout=0",
             "-chardev", f"socket,id=serial,fd={serial_end.fileno()}", "-serial", "chardev:serial",
             "-chardev", f"socket,id=monitor,fd={monitor_end.fileno()}",
             "-mon", "chardev=monitor,mode=control", *map(str, arguments)],
            stdin=subprocess.DEVNULL, pass_fds=[serial_end.fileno(), monitor_end.fileno()])
        serial_end.close()
        monitor_end.close()
        self._greeted = False

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        for end in self._replies, self._monitor, self._serial:
            end.close()
        print(self.text)

    @property
    def text(self):
        return self.output.decode(errors="replace")

    def expect(self, pattern):
        """The first match in the serial output since the last one."""
        deadline = time.monotonic() + PATIENCE_S
        while not (match := re.compile(pattern.encode()).search(self.output, self._seen)):
            more = self._serial.recv(4096)
            assert more and time.monotonic() < deadline, f"never printed {pattern!r}"
            self.output += more
        self._seen = match.end()
        return match

    def wait_for_power_off(self):
        deadline = time.monotonic() + PATIENCE_S
        while more := self._serial.recv(4096):
            assert time.monotonic() < deadline, "still running"
            self.output += more
        assert self._process.wait(PATIENCE_S) == 0

    def type(self, text):
        self._serial.sendall(text.encode())

    def _execute(self, name, **arguments):
        if not self._greeted:
            self._greeted = True
            self._execute("qmp_capabilities")
        self._monitor.sendall(json.dumps({"execute": name, "arguments": arguments}).encode())
        while "return" not in (reply := json.loads(self._replies.readline())):
            assert "error" not in reply, reply
        return reply["return"]

    def monitor(self, command):
        return self._execute("human-monitor-command", **{"command-line": command})

    def memory(self, address, size):
        dump = self._directory / "memory"
        self._execute("pmemsave", val=address, size=size, filename=str(dump))
        return dump.read_bytes()

    def screen(self):
        """Each row's text, and each row's attributes."""
        cells = self.memory(TEXT_SCREEN, 2 * COLUMNS * ROWS)
        rows = [cells[2 * COLUMNS * row:][:2 * COLUMNS] for row in range(ROWS)]
        return [row[::2].decode("cp437").rstrip() for row in rows], [row[1::2] for row in rows]
