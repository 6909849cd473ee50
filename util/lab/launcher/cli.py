"""The command line."""

import argparse
import sys
from pathlib import Path

from . import boot, cards, control, demo, options, via
from .errors import EXIT_FAILED, LabError, say
from .options import Card, Options

DEFAULT_GUID = 0x0002c90300a1b2c1
NIC_WAYS = ("efi-snp", "efi-nic")  # the node has a NIC, and an HCA only if one is asked for

EPILOG = f"""Standard output is the node's serial console and standard input its keyboard; on a
terminal, Ctrl-] ends the run. The head is {options.HEAD_ADDRESS}/24 and leases .100 to .200.
Exit status: 0 done, 1 failed, 2 bad usage, 3 a rule of the card was broken, 124 timeout."""


def _add_node_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the node").add_argument
    add("--hca", type=options.card, action="append", metavar="KIND[,NAME=VALUE...]",
        help=f"{', '.join(cards.KINDS)} (default {cards.DEFAULT_KIND}); repeat for more cards. "
        "cabled=1, 2, 12 or none chooses the ports with a cable (default 1); other names are "
        "settings of the model")
    add("--nic", type=options.nic, action="append", default=[],
        metavar="MODEL[,rom=ipxe|FILE][,mac=ADDRESS]",
        help="add one of QEMU's Ethernet cards, cabled to the head: "
        + ", ".join(options.NIC_MODELS))
    add("--model", type=options.setting, action="append", default=[], metavar="NAME=VALUE",
        help="a setting for the model of every card of the node")
    add("--via", choices=list(via.methods()), help="how the firmware starts (default rom)")
    add("--firmware", type=options.existing_file, metavar="FILE",
        help="boot this file in place of ours, and waive the rules that iPXE breaks")
    add("--guid", type=options.guid, default=DEFAULT_GUID, metavar="HEX",
        help=f"the GUID of port 1 (default {DEFAULT_GUID:016x})")
    add("--memory", type=options.count, default=1024, metavar="MIB", help="RAM (default 1024)")
    add("--node-args", type=options.words, action="extend", default=[], metavar="WORDS",
        help="more arguments for QEMU or ibboot-host, as in --node-args='-smbios type=1,serial=7'")
    add("--run", metavar="CMD", help="with --via linux: a shell command to run once ib0 is up")
    add("--nodes", type=options.count, default=1, metavar="N",
        help="with --via host: power on N nodes together; --until waits for them all")
    add("--spread", type=options.seconds, default=0.0, metavar="S",
        help="power the nodes on one by one, the last S seconds after the first")
    add("--delay", type=options.seconds, default=0.0, metavar="S",
        help="wait S seconds between the head's start and power-on")
    add("--uefi-vars", type=options.existing_file, metavar="FILE",
        help="start OVMF with a copy of this variable store, such as one with Secure Boot keys")
    add("--prealloc", action="store_true",
        help="back all of QEMU's RAM before power-on, so that timings hold no page faults")
    add("--no-redirect", action="store_true",
        help="the BIOS does not copy its screen to the serial port")


def _add_head_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the head").add_argument
    add("--head", choices=("embedded", "linux"), default="embedded",
        help="the lab's own subnet manager and gateway (default), or a guest with OpenSM")
    add("--root", type=options.existing_directory, metavar="DIR",
        help="served by TFTP, and by HTTP on port 80 (default: the demo's files)")
    add("--file", default="boot.ipxe", metavar="NAME",
        help="the DHCP boot file name: a TFTP path or a URL; empty for none (default boot.ipxe)")
    add("--dnsmasq", type=options.existing_file, metavar="FILE", help="more dnsmasq configuration")
    add("--nginx", type=options.existing_file, metavar="FILE",
        help="more configuration for nginx's server block")
    add("--exec", action="append", default=[], metavar="CMD",
        help="a shell command, started on the head before power-on and ended with the run")
    add("--wait-port", type=options.port, action="append", default=[], metavar="tcp|udp:PORT",
        help="hold power-on until the embedded head listens there")
    add("--multicast", action="store_true",
        help="run ibboot-serve and uftp for the served files, and name the catalogue in DHCP")
    add("--serve-args", type=options.words, action="extend", default=[], metavar="WORDS",
        help="more arguments for ibboot-serve, as in --serve-args='--rate 50'")
    add("--head-rate", type=options.count, metavar="MBPS",
        help="the embedded head sends at most this many Mb/s; what is beyond that waits")
    add("--head-model", type=options.setting, action="append", default=[], metavar="NAME=VALUE",
        help="a setting for the model of the Linux head's card")
    add("--nfs", nargs="?", const="rdma", choices=("rdma", "tcp"),
        help="the Linux head exports --root as /srv by NFSv4: over RDMA and TCP, or only over tcp")
    add("--srp", type=options.disk, action="append", default=[], metavar="FILE[,block=N][,ro]",
        help="the Linux head serves FILE as a disk by SRP, and writes to it; repeat for more LUNs")
    add("--uftp", action="store_true", help="the Linux head has the programs uftp and uftpd")
    add("--ipoib-mode", choices=("datagram", "connected"), default="datagram",
        help="of the Linux guests (default datagram)")
    add("--opensm-partitions", type=options.existing_file, metavar="FILE",
        help="OpenSM's partitions.conf, in place of the one made from the fabric's options")


def _add_fabric_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the fabric").add_argument
    add("--lossless", action="store_true", help="hold a datagram until a receive buffer is posted")
    add("--fault", action="append", default=[], metavar="SPEC",
        help="inject a fault, NAME[=VALUE][@START][+LENGTH]; `iblab faults` lists them")
    add("--pcap", type=options.output_file, metavar="FILE", help="record the fabric for Wireshark")
    add("--mtu", type=int, choices=(256, 512, 1024, 2048, 4096), default=2048,
        help="of the broadcast groups (default 2048)")
    add("--group-rate", type=int, choices=options.RATE_CODES, default=10, metavar="GBPS",
        help="of the broadcast groups, which a slower port cannot join: 10 (default), 20, 40, 56, "
             "100, 200 or 400")
    add("--partition", type=options.partition, action="append", default=[],
        metavar="PKEY[:full|limited|none]",
        help="add a partition, with the node's membership; the head serves on the first one")
    add("--ethernet-mtu", type=options.between(576, 9600), default=options.ETHERNET_MTU,
        metavar="BYTES", help="of the Ethernet switch (default 1500); DHCP announces any other")
    add("--vlan", type=options.between(1, 4094), default=0, metavar="N",
        help="on Ethernet, the head serves only frames that are tagged for VLAN N")
    add("--lacp", action="store_true", help="the node's Ethernet ports must answer LACP")


def _add_run_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the run").add_argument
    add("--until", metavar="TEXT", help="exit 0 after the console line that holds TEXT")
    add("--timeout", type=options.seconds, metavar="S", help="exit 124 after S seconds")
    add("--handover", default=demo.KERNEL_STARTED, metavar="REGEX",
        help="at a console line that matches, the node's cards must be stopped (default: the "
        "first line of the demo's initrd, or of the host build's kernel); empty for no check")
    add("--screen", type=options.output_file, metavar="FILE",
        help="save the screen at the end: as text, or as a picture if FILE ends in .ppm or .png")
    add("--control", type=options.output_file, metavar="SOCKET", help="listen for `iblab control`")
    add("--logs", type=Path, metavar="DIR", help="keep the head's logs there")
    add("--stats", action="store_true", help="print the fabric's counters at the end")
    add("--verbose", action="store_true", help="show the head's logs and the lab's commands")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="iblab", description="A software InfiniBand fabric.")
    commands = parser.add_subparsers(dest="command", required=True)
    booting = commands.add_parser("boot", help="boot a node", epilog=EPILOG, allow_abbrev=False)
    for add in _add_node_options, _add_head_options, _add_fabric_options, _add_run_options:
        add(booting)
    steering = commands.add_parser("control", help="steer a run that was given --control")
    steering.add_argument("socket", type=Path)
    steering.add_argument("request", nargs=argparse.REMAINDER,
                          help="fault SPEC | stats | dma [mark] | head COMMAND | screen FILE | "
                          "monitor COMMAND")
    commands.add_parser("faults", help="list the faults")
    commands.add_parser("demo-root", help="build the demo's files and print their directory")
    return parser


def _complete(parser: argparse.ArgumentParser, chosen: Options) -> None:
    """Fills the defaults that depend on other options, and refuses what cannot go together."""
    chosen.via = chosen.via or via.default_for(chosen.firmware)
    if chosen.via in NIC_WAYS:
        chosen.hca, chosen.nic = chosen.hca or [], chosen.nic or [options.Nic()]
    else:
        chosen.hca = chosen.hca or [Card(cards.DEFAULT_KIND)]
    for card in chosen.hca:
        ways = cards.KINDS[card.kind].only_via
        if ways and chosen.via not in ways:
            parser.error(f"--hca {card.kind} needs --via " + " or --via ".join(ways))
    for wrong, message in (
        (chosen.nic and chosen.via in ("host", "ofw"), "--nic needs a node that is a PC in QEMU"),
        (chosen.nodes > 1 and chosen.via != "host", "--nodes needs --via host"),
        (chosen.run and chosen.via != "linux", "--run needs --via linux"),
        (chosen.uefi_vars and not chosen.via.startswith("efi"), "--uefi-vars needs a UEFI --via"),
        (chosen.screen and chosen.via == "host", "--via host has no screen"),
        (chosen.opensm_partitions and chosen.head != "linux",
         "--opensm-partitions needs --head linux"),
        ((chosen.nfs or chosen.srp or chosen.uftp) and chosen.head != "linux",
         "--nfs, --srp and --uftp need --head linux"),
        (chosen.wait_port and chosen.head != "embedded", "--wait-port needs the embedded head"),
        (chosen.multicast and chosen.head != "embedded", "--multicast needs the embedded head"),
        (chosen.head_rate and chosen.head != "embedded", "--head-rate needs the embedded head"),
        (chosen.serve_args and not chosen.multicast, "--serve-args needs --multicast"),
        (chosen.spread and chosen.nodes == 1, "--spread needs --nodes"),
        (chosen.until == "", "--until needs some text"),
    ):
        if wrong:
            parser.error(message)


def main() -> int:
    parser = _parser()
    chosen = parser.parse_args(namespace=Options())
    try:
        if chosen.command == "control":
            status, output = control.request(chosen.socket, " ".join(chosen.request))
            sys.stdout.write(output)
            return status
        if chosen.command == "faults":
            sys.stdout.write(boot.describe_faults())
            return 0
        if chosen.command == "demo-root":
            print(demo.root())
            return 0
        _complete(parser, chosen)
        return boot.run(chosen)
    except LabError as error:
        say(str(error))
        return error.status
    except OSError as error:
        say(str(error))
        return EXIT_FAILED
    except KeyboardInterrupt:
        return 130
