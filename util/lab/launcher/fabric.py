"""Starts and steers iblab-fabric, the program that holds the switch and the cards' models."""

import os
import socket
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from . import paths
from .errors import EXIT_BROKEN_RULE, LabError
from .options import Card, Options
from .processes import Processes, describe_exit

PROGRAM = "iblab-fabric"
ANSWER_TIMEOUT_S = 120


def _query(*arguments: str) -> str:
    done = subprocess.run([paths.built(PROGRAM), *arguments], capture_output=True, text=True,
                          timeout=ANSWER_TIMEOUT_S)
    if done.returncode:
        raise LabError(done.stderr.strip().removeprefix("iblab: "))
    return done.stdout


def device_id(card: Card) -> int:
    """The PCI device id that the model shows. Also checks the card's settings."""
    return int(_query("--identify", ",".join((card.kind, *card.settings))), 16)


def media(card: Card) -> list[str]:
    """The word "infiniband" or "ethernet", for each port that has a cable."""
    return _query("--media", ",".join((card.kind, *card.settings))).split()


def list_faults() -> str:
    return _query("--list-faults")


@dataclass
class Slot:
    """A card in a machine. The machine inherits `machine_end`."""

    card: Card
    guid: int
    rom: Path | None = None
    waive: bool = False
    ends: tuple[socket.socket, socket.socket] = field(default_factory=socket.socketpair)
    # More that the way of attaching it needs. The fabric takes the descriptors over.
    settings: tuple[str, ...] = ()
    descriptors: dict[str, int] = field(default_factory=dict)

    @property
    def machine_end(self) -> socket.socket:
        return self.ends[0]


@dataclass
class Wiring:
    """The cards of one machine, and the socket on which they raise interrupts in QEMU."""

    slots: list[Slot]
    is_head: bool = False
    interrupts: tuple[socket.socket, socket.socket] | None = None
    nics: list[list[socket.socket]] = field(default_factory=list)  # the fabric's ends of each

    def arguments(self) -> list[str]:
        words = ["--head" if self.is_head else "--node"]
        if self.interrupts:
            words += ["--interrupts", str(self.interrupts[1].fileno())]
        for ends in self.nics:
            words += ["--nic", ",".join(str(end.fileno()) for end in ends)]
        for slot in self.slots:
            settings = [slot.card.kind, f"fd={slot.ends[1].fileno()}", f"guid={slot.guid:#x}"]
            if slot.rom:
                settings.append(f"rom={slot.rom.stat().st_size}")
            if slot.waive:
                settings.append("waive=ipxe")
            settings += [f"{name}={fd}" for name, fd in slot.descriptors.items()]
            words += ["--card", ",".join((*settings, *slot.card.settings, *slot.settings))]
        return words

    def fabric_ends(self) -> list[socket.socket]:
        return [*(slot.ends[1] for slot in self.slots), *(self.interrupts or ())[1:],
                *(end for ends in self.nics for end in ends)]


class Fabric:
    def __init__(self, processes: Processes, options: Options, machines: list[Wiring],
                 faults: list[str], tap: int | None) -> None:
        """With a `tap` it also runs the embedded subnet manager and gateway."""
        ours, theirs = socket.socketpair()
        command = [str(paths.built(PROGRAM)), "--control", str(theirs.fileno()),
                   "--mtu", str(options.mtu), "--group-rate", str(options.group_rate)]
        command += ["--tap", str(tap)] if tap is not None else []
        command += ["--ethernet-mtu", str(options.ethernet_mtu), "--vlan", str(options.vlan)]
        command += ["--lacp"] if options.lacp else []
        command += ["--lossless"] if options.lossless else []
        command += ["--pcap", str(options.pcap)] if options.pcap else []
        for partition in options.partition:
            command += ["--partition", f"{partition.pkey:#x}:{partition.membership}"]
        for fault in faults:
            command += ["--fault", fault]
        inherited = [theirs]
        for machine in machines:
            command += machine.arguments()
            inherited += machine.fabric_ends()
        taken = [fd for machine in machines for slot in machine.slots
                 for fd in slot.descriptors.values()]
        fds = [end.fileno() for end in inherited] + taken + ([] if tap is None else [tap])
        self._process = processes.spawn(command, self._ended, fds=fds)
        for end in inherited:
            end.close()
        for fd in taken:
            os.close(fd)
        ours.settimeout(ANSWER_TIMEOUT_S)
        self._socket, self._answers = ours, ours.makefile()
        self.ask("ping")

    @staticmethod
    def _ended(status: int) -> None:
        if status == EXIT_BROKEN_RULE:
            raise LabError("the driver broke a rule of the card", EXIT_BROKEN_RULE)
        raise LabError(f"the fabric stopped with {describe_exit(status)}")

    def ask(self, request: str) -> str:
        """Sends a line. The answer is some lines of text, then "ok" or "error: REASON"."""
        answer = ""
        try:
            self._socket.sendall(request.encode() + b"\n")
            for line in self._answers:
                if line == "ok\n":
                    return answer
                if line.startswith("error: "):
                    raise LabError(line.removeprefix("error: ").strip())
                answer += line
        except TimeoutError:
            raise LabError(f"the fabric did not answer in {ANSWER_TIMEOUT_S} s") from None
        except ConnectionError:
            pass
        self._ended(self._process.wait(ANSWER_TIMEOUT_S))
        return answer
