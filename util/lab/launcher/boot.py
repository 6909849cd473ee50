"""One run of `iblab boot`, from downloads to the last console line."""

import asyncio
import contextlib
import functools
import os
import re
import resource
import socket
import sys
from pathlib import Path

from . import console, control, fabric, namespace, paths, servers, via, waiting
from .errors import LabError, say
from .head import Head, Site
from .head_embedded import EmbeddedHead
from .head_linux import LinuxHead
from .node import Node
from .options import Card, Options
from .processes import Processes


def describe_faults() -> str:
    ours = "".join(f"{name:<22}{text}\n" for name, text in servers.SERVER_FAULTS.items())
    return fabric.list_faults() + ours


class Run:
    """The constructor does all that needs the outside world; execute() runs in the namespaces."""

    def __init__(self, options: Options) -> None:
        try:
            re.compile(options.handover)
        except re.error as error:
            raise LabError(f"--handover is not a regular expression: {error}") from None
        options.hca = [Card(card.kind, (*options.model, *card.settings)) for card in options.hca]
        self.options = options
        self.has_keyboard = console.keyboard_is_ours()
        self.scratch = paths.cache_dir() / "run"
        outages = [servers.parse_outage(spec) for spec in options.fault
                   if servers.is_server_fault(spec)]
        request = via.Request(options, [fabric.device_id(card) for card in options.hca])
        media = {medium for card in options.hca for medium in fabric.media(card)}
        media.update("ethernet" for _ in options.nic)
        options.ethernet_only = media == {"ethernet"}
        if (options.vlan or options.lacp) and "ethernet" not in media:
            raise LabError("--vlan and --lacp need a cabled Ethernet port, such as that of "
                           "--hca connectx3,port1=eth")
        if options.head == "linux" and len(media) > 1:
            raise LabError("the Linux head serves InfiniBand or Ethernet, but not both at once")
        self.plan = via.methods()[options.via](request)
        logs = options.logs.absolute() if options.logs else self.scratch
        logs.mkdir(parents=True, exist_ok=True)
        site = Site(options.root or self.plan.demo_root(), self.scratch, logs, self.plan.dnsmasq,
                    outages)
        self.head: Head = (LinuxHead if options.head == "linux" else EmbeddedHead)(options, site)

    def execute(self) -> int:
        options = self.options
        asyncio.set_event_loop(asyncio.new_event_loop())
        deadline, processes = waiting.Deadline(options.timeout), Processes(options.verbose)
        self.nodes = [Node(processes, options, self.plan, index) for index in range(options.nodes)]
        self.head.connect()
        machines = [self.head.wiring] if self.head.wiring else []
        machines += [node.wiring for node in self.nodes]
        faults = [spec for spec in options.fault if not servers.is_server_fault(spec)]
        self.fabric = fabric.Fabric(processes, options, machines, faults, self.head.tap)
        # Outside the event loop, which a signal may break off at any point.
        with contextlib.ExitStack() as stack:
            stack.callback(processes.end_all)
            listener = (stack.enter_context(control.listen(options.control)) if options.control
                        else None)
            stack.callback(self._report)
            waiting.complete(self._boot(processes, deadline, listener))
        return 0

    async def _boot(self, processes: Processes, deadline: waiting.Deadline,
                    listener: socket.socket | None) -> None:
        options = self.options
        await self.head.start(processes, deadline)
        if listener:
            await control.serve(listener, self._handlers())
        async with deadline.waiting_for("the end of --delay"):
            await asyncio.sleep(options.delay)
        self._power_on()
        async with deadline.waiting_for(f"{options.until!r} on the console" if options.until
                                        else "power-off"):
            for node in self.nodes:
                await node.done.wait()
        self.fabric.ask("ping")  # a rule broken at the last moment still fails the run

    def _power_on(self) -> None:
        self.fabric.ask("power-on")
        for outage in self.head.site.outages:
            if outage.length_s is not None:
                asyncio.get_event_loop().call_later(outage.length_s, self.head.end_outage,
                                                    outage.name)
        interval_s = self.options.spread / max(len(self.nodes) - 1, 1)
        for index, node in enumerate(self.nodes):
            if index and interval_s:
                asyncio.get_event_loop().call_later(index * interval_s, node.power_on, self.fabric,
                                                    self.scratch)
            else:
                node.power_on(self.fabric, self.scratch)
        if self.has_keyboard:
            console.attach_keyboard(self.nodes[0].console)

    def _report(self) -> None:
        """Also after a failure, when the screen and the counters matter most."""
        machine = self.nodes[0].machine
        with contextlib.suppress(LabError):
            self.fabric.ask("end-capture")
            if self.options.stats:
                counters = self.fabric.ask("stats")
                sys.stderr.writelines(f"iblab: stat {line}\n" for line in counters.splitlines())
                sys.stderr.flush()
        if self.options.screen and machine:
            try:
                machine.save_screen(self.options.screen)
            except (LabError, OSError) as error:
                say(f"no screen was saved: {error}")
        if self.options.logs:
            try:
                waiting.complete(self.head.save_logs())
            except LabError as error:
                say(f"the head's logs were not saved: {error}")

    def _handlers(self) -> dict[str, control.Handler]:
        async def fault(spec: str) -> tuple[int, str]:
            if len(spec.split()) != 1:
                raise LabError("fault takes one SPEC")
            return 0, self.fabric.ask(f"fault {spec.strip()}")

        async def stats(_: str) -> tuple[int, str]:
            return 0, self.fabric.ask("stats")

        async def dma(argument: str) -> tuple[int, str]:
            if argument not in ("", "mark"):
                raise LabError("dma takes nothing, or the word mark")
            return 0, self.fabric.ask("dma-mark" if argument else "dma")

        async def on_machine(name: str, argument: str) -> tuple[int, str]:
            machine = self.nodes[0].machine
            if not machine:
                raise LabError(f"{name} needs a node that runs in QEMU")
            if name == "screen":
                machine.save_screen(Path(argument).absolute())
            return 0, machine.monitor(argument) if name == "monitor" else ""

        return {
            "fault": fault,
            "stats": stats,
            "dma": dma,
            "head": self.head.run,
            "screen": functools.partial(on_machine, "screen"),
            "monitor": functools.partial(on_machine, "monitor"),
        }


def run(options: Options) -> int:
    prepared = Run(options)
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 1 << 16), most_files))
    if not prepared.has_keyboard:
        return namespace.run_inside(prepared.scratch, prepared.execute)
    if os.isatty(0):
        say("keys go to the node; Ctrl-] ends the run")
    with console.raw_terminal():
        return namespace.run_inside(prepared.scratch, prepared.execute)
