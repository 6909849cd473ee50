"""What a run was asked to do, and the checks on each value."""

import argparse
import math
import os
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from . import cards

HEAD_ADDRESS = "192.0.2.1"
HEAD_GUID = 0x0002c90300fe0001  # of the Linux head's first port
GUIDS_PER_CARD = 0x10
DEFAULT_PKEY = 0x7fff
ETHERNET_MTU = 1500
NIC_MODELS = {"virtio": "virtio-net-pci", "e1000": "e1000", "e1000e": "e1000e"}
RATE_CODES = {10: 3, 20: 6, 40: 7, 56: 12, 100: 16, 200: 17, 400: 21}  # by Gb/s of a 4X link


@dataclass(frozen=True)
class Card:
    kind: str
    settings: tuple[str, ...] = ()  # NAME=VALUE, for the fabric program and the model


@dataclass(frozen=True)
class Nic:
    model: str = "virtio"
    rom: Path | None = None
    ipxe_rom: bool = False
    mac: str = ""


@dataclass(frozen=True)
class Disk:
    file: Path
    block: int = 512
    read_only: bool = False


@dataclass(frozen=True)
class Partition:
    pkey: int  # without the membership bit
    membership: str  # the node's: full, limited or none


class Options(argparse.Namespace):
    """Filled by cli.py, whose help says what each field means."""

    hca: list[Card]
    via: str
    firmware: Path | None
    head: str
    root: Path | None
    file: str
    dnsmasq: Path | None
    nginx: Path | None
    exec: list[str]
    wait_port: list[tuple[str, int]]
    multicast: bool
    serve_args: list[str]
    head_rate: int | None
    guid: int
    memory: int
    lossless: bool
    fault: list[str]
    pcap: Path | None
    until: str | None
    timeout: float | None
    model: list[str]
    node_args: list[str]
    run: str | None
    nodes: int
    spread: float
    delay: float
    uefi_vars: Path | None
    no_redirect: bool
    prealloc: bool
    screen: Path | None
    handover: str
    mtu: int
    group_rate: int
    partition: list[Partition]
    opensm_partitions: Path | None
    ipoib_mode: str
    head_model: list[str]
    nfs: str | None
    srp: list[Disk]
    uftp: bool
    control: Path | None
    logs: Path | None
    stats: bool
    verbose: bool
    nic: list[Nic]
    ethernet_mtu: int
    vlan: int
    lacp: bool
    ethernet_only: bool  # no option: the node has cables, and all of them are Ethernet

    @property
    def boot_pkey(self) -> int:
        """The partition on which the head serves."""
        return self.partition[0].pkey if self.partition else DEFAULT_PKEY

    def card_guid(self, node: int, card: int) -> int:
        """Of the card's first port."""
        return (self.guid + (node * len(self.hca) + card) * GUIDS_PER_CARD) % (1 << 64)


def _refuse(text: str, wanted: str) -> argparse.ArgumentTypeError:
    return argparse.ArgumentTypeError(f"{text!r} is not {wanted}")


def setting(text: str) -> str:
    if not re.fullmatch(r"[\w-]+(=[^,]+)?", text):
        raise _refuse(text, "NAME=VALUE")
    return text


def card(text: str) -> Card:
    kind, *settings = text.split(",")
    if kind not in cards.KINDS:
        raise _refuse(kind, "one of " + ", ".join(cards.KINDS))
    return Card(kind, tuple(setting(item) for item in settings))


def nic(text: str) -> Nic:
    model, *items = text.split(",")
    settings = dict(item.partition("=")[::2] for item in items)
    rom, mac = settings.pop("rom", None), settings.pop("mac", None)
    if model not in NIC_MODELS:
        raise _refuse(model, "one of " + ", ".join(NIC_MODELS))
    if settings:
        raise _refuse(next(iter(settings)), "rom or mac")
    if mac is not None and not re.fullmatch(r"[0-9a-f][02468ace](:[0-9a-f]{2}){5}", mac.lower()):
        raise _refuse(mac, "a unicast address such as 52:54:00:12:34:56")
    return Nic(model, None if rom in (None, "ipxe") else existing_file(rom or ""), rom == "ipxe",
               mac or "")


def disk(text: str) -> Disk:
    """The settings are taken from the end, since a file's name may hold a comma."""
    name, block, read_only = text, 512, False
    while match := re.fullmatch(r"(.+),(?:ro|block=([^,/]*))", name, re.DOTALL):
        if match[2] not in (None, "512", "1024", "2048", "4096"):
            raise _refuse(match[2], "a block size of 512, 1024, 2048 or 4096")
        name, block, read_only = match[1], int(match[2] or block), read_only or not match[2]
    file = existing_file(name)
    if not file.stat().st_size or file.stat().st_size % block:
        raise _refuse(name, f"one or more whole blocks of {block} bytes")
    if not read_only and not os.access(file, os.W_OK):
        raise _refuse(name, "writable; add ,ro")
    return Disk(file, block, read_only)


def between(least: int, most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not re.fullmatch(r"[0-9]+", text) or not least <= int(text) <= most:
            raise _refuse(text, f"a whole number from {least} to {most}")
        return int(text)

    return number


def guid(text: str) -> int:
    digits = text.lower().removeprefix("0x").replace(":", "")
    if not re.fullmatch(r"[0-9a-f]{16}", digits) or int(digits, 16) < 2:
        raise _refuse(text, "a GUID of 16 hexadecimal digits")
    return int(digits, 16)


def partition(text: str) -> Partition:
    match = re.fullmatch(r"(?:0x)?([0-9a-f]{1,4})(?::(full|limited|none))?", text.lower())
    if not match or not int(match[1], 16) & DEFAULT_PKEY:
        raise _refuse(text, "a hexadecimal P_Key, then :full, :limited or :none")
    return Partition(int(match[1], 16) & DEFAULT_PKEY, match[2] or "full")


def port(text: str) -> tuple[str, int]:
    match = re.fullmatch(r"(tcp|udp):(\d{1,5})", text)
    if not match or not 0 < int(match[2]) < 65536:
        raise _refuse(text, "tcp:PORT or udp:PORT")
    return match[1], int(match[2])


def seconds(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = -1
    if not math.isfinite(value) or value < 0:
        raise _refuse(text, "a number of seconds")
    return value


def count(text: str) -> int:
    if not re.fullmatch(r"[0-9]+", text) or not int(text):
        raise _refuse(text, "a whole number above 0")
    return int(text)


def words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise _refuse(text, f"a list of words ({error})") from None


def existing_file(text: str) -> Path:
    if not os.path.isfile(text):
        raise _refuse(text, "a file")
    return Path(text).absolute()


def existing_directory(text: str) -> Path:
    if not os.path.isdir(text):
        raise _refuse(text, "a directory")
    return Path(text).absolute()


def output_file(text: str) -> Path:
    if not os.path.isdir(Path(text).absolute().parent) or os.path.isdir(Path(text)):
        raise _refuse(text, "a file name in a directory that exists")
    return Path(text).absolute()
