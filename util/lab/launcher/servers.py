"""The configuration of dnsmasq and nginx, the same on both heads, and the head's own faults."""

import ipaddress
import re
from dataclasses import dataclass
from pathlib import Path

from .errors import LabError
from .options import ETHERNET_MTU, HEAD_ADDRESS, Options

SMALL_POOL = 101  # .100 to .200
CATALOGUE = "ibboot.catalogue"
CATALOGUE_OPTION = 224
SERVER_FAULTS = {
    "no-dhcp": "the head's dnsmasq leases nothing; TFTP and DNS still work",
    "no-http": "the head's nginx does not run",
}


@dataclass(frozen=True)
class Outage:
    """A server that is missing from the start."""

    name: str
    length_s: float | None  # from power-on; None is for good


def is_server_fault(spec: str) -> bool:
    return re.split(r"[=@+]", spec)[0] in SERVER_FAULTS


def parse_outage(spec: str) -> Outage:
    match = re.fullmatch(r"([a-z-]+)(?:\+(\d+(?:\.\d+)?)(s|ms))?", spec)
    if not match:
        raise LabError(f"bad fault {spec!r}: it takes only a length, as in no-dhcp+60s")
    return Outage(match[1], float(match[2]) / (1 if match[3] == "s" else 1000)
                  if match[2] else None)


def read_config(file: Path | None) -> str:
    """A user's file as any editor saves it: with CRLF, a byte-order mark, or in UTF-16. Bytes that
    are not UTF-8 reach the server unchanged, since they may be part of a file's name."""
    content = file.read_bytes() if file else b""
    encoding = "utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    try:
        return re.sub(r"\r\n?", "\n", content.decode(encoding, errors="surrogateescape"))
    except UnicodeDecodeError as error:
        raise LabError(f"{file} is damaged: {error}") from None


def encode_config(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def explain_failure(log: str, config: str) -> str:
    """Adds the line that a server's log names, since the user never sees the joined file."""
    named = re.search(r"(?:at line |\.conf:)(\d+)", log)
    lines = config.split("\n")[int(named[1]) - 1:] if named else []
    return log + (f"\nThat line is: {lines[0]}" if lines else "")


def network(options: Options) -> ipaddress.IPv4Network:
    """A /24, unless more nodes boot than its pool holds."""
    return ipaddress.IPv4Network((HEAD_ADDRESS, 24 if options.nodes <= SMALL_POOL else 16), False)


def dnsmasq_config(options: Options, *, interface: str, root: str, state: str, dhcp: bool,
                   extra: str) -> str:
    subnet = network(options)
    first = ipaddress.IPv4Address(HEAD_ADDRESS) + 99
    last = first + (SMALL_POOL - 1 if options.nodes <= SMALL_POOL else 2 * options.nodes)
    lines = [
        f"interface={interface}", "bind-interfaces", "no-resolv", "no-hosts", "log-facility=-",
        f"host-record=head,head.lab,{HEAD_ADDRESS}", "local=/lab/",
        "enable-tftp", f"tftp-root={root}", f"tftp-max={max(50, 2 * options.nodes)}",
    ]
    if dhcp:
        lines += [
            f"dhcp-range={first},{last},{subnet.netmask},1h", f"dhcp-leasefile={state}/leases",
            f"dhcp-lease-max={max(1000, 2 * options.nodes)}", "log-dhcp", "dhcp-authoritative",
            "no-ping",  # or each new address costs 3 s
        ]
        if options.ethernet_only and options.ethernet_mtu != ETHERNET_MTU:
            lines.append(f"dhcp-option-force=option:mtu,{options.ethernet_mtu}")
        if options.multicast:
            lines.append(f'dhcp-option={CATALOGUE_OPTION},"http://{HEAD_ADDRESS}/{CATALOGUE}"')
        if options.file:
            quoted = options.file.replace("\\", "\\\\").replace('"', '\\"')
            lines.append(f'dhcp-boot="{quoted}",,{HEAD_ADDRESS}')
    # dnsmasq takes the last dhcp-boot that fits, so the user's lines override ours.
    lines += [extra, read_config(options.dnsmasq)]
    return "\n".join(lines) + "\n"


def nginx_config(options: Options, *, root: str, state: str, logs: str) -> str:
    temporary = "".join(f'\t{kind}_temp_path "{state}/nginx";\n'
                        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    catalogue = (f'\t\tlocation = /{CATALOGUE} {{ root "{state}"; }}\n' if options.multicast
                 else "")
    return f"""user root root;
daemon off;
master_process off;
pid "{state}/nginx.pid";
error_log stderr;
events {{ worker_connections {max(512, 4 * options.nodes)}; }}
http {{
{temporary}\taccess_log "{logs}/access.log";
\ttypes {{ text/html html; text/plain txt ipxe; }}
\tdefault_type application/octet-stream;
\tsendfile on;
\tserver {{
\t\tlisten 80 default_server backlog=4096;
\t\troot "{root}";
{catalogue}{read_config(options.nginx)}
\t}}
}}
"""
