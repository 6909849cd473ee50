"""A QEMU machine whose cards are models in the fabric program."""

import json
import re
import socket
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from . import paths
from .errors import LabError
from .fabric import Wiring
from .processes import Processes

MONITOR_TIMEOUT_S = 60
TEXT_SCREEN = 0xb8000
COLUMNS, ROWS = 80, 25
FIRST_BROKEN_VERSION = (10, 0)


def _program() -> str:
    return paths.program("qemu-system-x86_64", "qemu-system-x86")


def escape(path: Path) -> str:
    """A path as the value of a QEMU option."""
    return str(path).replace(",", ",,")


def explain_crash() -> str:
    """What is known about a crash of the installed QEMU, if anything."""
    banner = subprocess.run([_program(), "--version"], capture_output=True, text=True,
                            timeout=MONITOR_TIMEOUT_S).stdout
    version = re.search(r"version (\d+)\.(\d+)", banner)
    if version and (int(version[1]), int(version[2])) >= FIRST_BROKEN_VERSION:
        return (f". QEMU {version[1]}.{version[2]} cannot attach the lab's cards: since 10.0 its "
                "x-pci-proxy-dev device crashes without KVM. Use QEMU 7.2, or --via host.")
    return ""


@dataclass
class Board:
    """A kind of machine, with its memory and cards."""

    command: list[str]  # QEMU, and the arguments that make the machine
    fds: list[int] = field(default_factory=list)  # which QEMU inherits
    close: Callable[[], None] = lambda: None  # closes our copies of them


def _pc(wiring: Wiring, memory_mib: int, prealloc: bool) -> Board:
    assert wiring.interrupts
    ends = [wiring.interrupts[0], *(slot.machine_end for slot in wiring.slots)]
    command = [
        _program(), "-object", f"memory-backend-memfd,id=ram,size={memory_mib}M,"
                               f"prealloc={'on' if prealloc else 'off'}",
        "-machine", "q35,memory-backend=ram", "-m", str(memory_mib),
        # Models raise MSI-X by writing guest memory through qtest, which must have this name.
        "-chardev", f"socket,id=qtest,fd={wiring.interrupts[0].fileno()}",
        "-qtest", "chardev:qtest", "-qtest-log", "/dev/null",
    ]
    for index, slot in enumerate(wiring.slots):
        device = f"x-pci-proxy-dev,id=hca{index},fd={slot.machine_end.fileno()}"
        command += ["-device", device + (f",romfile={escape(slot.rom)}" if slot.rom else "")]

    def close() -> None:
        for end in ends:
            end.close()

    return Board(command, [end.fileno() for end in ends], close)


class Qemu:
    def __init__(self, processes: Processes, wiring: Wiring, memory_mib: int,
                 serial: list[socket.socket], arguments: list[str], on_exit: Callable[[int], None],
                 prealloc: bool = False, board: Board | None = None,
                 sockets: Sequence[socket.socket] = ()) -> None:
        """QEMU takes over the `sockets`, which `arguments` name by their descriptors."""
        board = board or _pc(wiring, memory_mib, prealloc)
        self._monitor, monitor_end = socket.socketpair()
        self._monitor.settimeout(MONITOR_TIMEOUT_S)
        self._replies = self._monitor.makefile()
        self._greeted = False
        inherited = [monitor_end, *serial, *sockets]
        # QEMU drops an access to a card while another thread waits for that card's answer.
        accel = "tcg,thread=single" if "-smp" in arguments else "tcg"
        command = [
            *board.command, "-nodefaults", "-no-user-config", "-display", "none", "-accel", accel,
            "-chardev", f"socket,id=monitor,fd={monitor_end.fileno()}",
            "-mon", "chardev=monitor,mode=control",
        ]
        for index, line in enumerate(serial):
            command += ["-chardev", f"socket,id=serial{index},fd={line.fileno()}",
                        "-serial", f"chardev:serial{index}"]
        processes.spawn(command + arguments, on_exit,
                        fds=[*board.fds, *(end.fileno() for end in inherited)])
        board.close()
        for end in inherited:
            end.close()

    def _execute(self, name: str, arguments: dict[str, object]) -> object:
        if not self._greeted:
            self._greeted = True
            self._execute("qmp_capabilities", {})
        self._monitor.sendall(json.dumps({"execute": name, "arguments": arguments}).encode())
        for line in self._replies:
            reply = json.loads(line)
            if "error" in reply:
                raise LabError(f"QEMU refused {name}: {reply['error']['desc']}")
            if "return" in reply:
                return reply["return"]
        raise LabError("QEMU has ended")

    def monitor(self, command: str) -> str:
        return str(self._execute("human-monitor-command", {"command-line": command}))

    def save_screen(self, file: Path) -> None:
        """A picture for .ppm and .png; otherwise the text of the VGA text mode."""
        if file.suffix in (".ppm", ".png"):
            self._execute("screendump", {"filename": str(file), "format": file.suffix[1:]})
            return
        self._execute("pmemsave", {"val": TEXT_SCREEN, "size": 2 * COLUMNS * ROWS,
                                   "filename": str(file)})
        text = file.read_bytes()[::2].replace(b"\0", b" ").decode("cp437")
        rows = [text[row * COLUMNS:][:COLUMNS].rstrip() + "\n" for row in range(ROWS)]
        file.write_text("".join(rows), encoding="utf-8")
