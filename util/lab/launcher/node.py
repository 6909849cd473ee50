"""The machine that boots: QEMU, or the firmware as a Linux process."""

import asyncio
import contextlib
import re
import socket
from pathlib import Path

from . import console, qemu
from .errors import LabError
from .fabric import Fabric, Slot, Wiring
from .nic import NicCable
from .options import Options
from .processes import Processes, describe_exit
from .via import Plan

LINE_END_WAIT_S = 1.0
SEABIOS_SERIAL_CONSOLE = ["-machine", "graphics=off"]


class Node:
    def __init__(self, processes: Processes, options: Options, plan: Plan, index: int) -> None:
        self._processes, self._options, self._plan, self._index = processes, options, plan, index
        is_pc = not plan.host_program and not plan.board
        slots = [Slot(card, options.card_guid(index, number),
                      rom=plan.roms[number] if number < len(plan.roms) else None,
                      waive=plan.runs_ipxe or options.firmware is not None,
                      settings=("prealloc=1",) if is_pc and options.prealloc else ())
                 for number, card in enumerate(options.hca)]
        self._nics = [NicCable(nic, number) for number, nic in enumerate(options.nic)]
        self.wiring = Wiring(slots, interrupts=socket.socketpair() if is_pc else None,
                             nics=[nic.fabric_ends for nic in self._nics])
        self._board = plan.board(self.wiring) if plan.board else None
        self.console = console.Console(self._on_bytes, self._on_line)
        self.machine: qemu.Qemu | None = None
        self.done = asyncio.Event()
        self._fabric: Fabric | None = None
        self._watching_line = False

    def power_on(self, fabric: Fabric, scratch: Path) -> None:
        self._fabric = fabric
        options, plan = self._options, self._plan
        if plan.host_program:
            self._start_process(plan.host_program)
            return
        screen = ["-vga", "std", *([] if options.no_redirect else SEABIOS_SERIAL_CONSOLE)]
        arguments = [*([] if self._board else screen), *plan.qemu_args,
                     *(word for nic in self._nics for word in nic.qemu_arguments()),
                     *(plan.stage(scratch) if plan.stage else []), *options.node_args]
        self.machine = qemu.Qemu(self._processes, self.wiring, options.memory,
                                 [self.console.far_end], arguments, self._on_exit,
                                 prealloc=options.prealloc, board=self._board,
                                 sockets=[nic.machine_end for nic in self._nics])
        for nic in self._nics:
            nic.follow_link(self._tell_machine)

    def _tell_machine(self, command: str) -> None:
        """If QEMU has ended, _on_exit() is about to say why."""
        with contextlib.suppress(LabError, ConnectionError):
            assert self.machine
            self.machine.monitor(command)

    def _start_process(self, program: Path) -> None:
        devices = [slot.machine_end for slot in self.wiring.slots]
        command = [str(program), "--memory", str(self._options.memory)]
        for device in devices:
            command += ["--device-fd", str(device.fileno())]
        line = self.console.far_end
        self._processes.spawn(command + self._options.node_args, self._on_exit, stdin=line,
                              stdout=line, fds=[device.fileno() for device in devices],
                              crowd=self._options.nodes)
        for end in line, *devices:
            end.close()

    def _on_bytes(self, data: bytes) -> None:
        if self._options.nodes == 1:
            console.write_out(data)
        if self._options.until and not self._watching_line:
            self._watching_line = True
            asyncio.get_event_loop().call_later(LINE_END_WAIT_S, self._watch_line, None)

    def _watch_line(self, earlier: str | None) -> None:
        """A prompt never gets its line end, so a line that has stopped growing counts too."""
        line = self.console.partial_line
        if line and line != earlier:
            asyncio.get_event_loop().call_later(LINE_END_WAIT_S, self._watch_line, line)
        else:
            self._watching_line = False
            self._look_for_goal(line)

    def _on_line(self, line: str) -> None:
        if self._options.nodes > 1:
            console.write_out(f"[{self._index}] {line}\n".encode())
        if self._fabric and self._options.handover and re.search(self._options.handover, line):
            self._fabric.ask(f"handover {self._index}")
        self._look_for_goal(line)

    def _look_for_goal(self, line: str) -> None:
        if self._options.until and self._options.until in line:
            self.done.set()
            if self._options.nodes == 1:
                self.console.close()

    def _on_exit(self, status: int) -> None:
        self.console.drain()
        self._look_for_goal(self.console.partial_line)
        if self.done.is_set():
            return
        if self._fabric:
            self._fabric.ask("ping")  # if the fabric ended first, its reason is the true one
        name = "the node" if self._options.nodes == 1 else f"node {self._index}"
        if status:
            hint = qemu.explain_crash() if self.machine and status < 0 else ""
            raise LabError(f"{name} ended with {describe_exit(status)}{hint}")
        if self._options.until:
            raise LabError(f"{name} powered off before it printed {self._options.until!r}")
        self.done.set()
