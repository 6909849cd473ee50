"""--head-rate. Linux's own queues hold the packets, and never fill: Linux stops a socket that has
its share in them, just as when an InfiniBand link has no credits."""

from pathlib import Path

from . import namespace

BURST_MS = 5
SMALLEST_BURST_BYTES = 16384
MOST_SEGMENTS = 64
QUEUE_PACKETS = 1 << 20
UNICAST, MULTICAST = 2, 3  # classes of the queueing discipline


def limit(interface: str, mbps: int, mtu: int) -> None:
    """Unicast and multicast are each sure of half, and take what the other leaves."""
    bytes_per_ms = mbps * 125
    burst = max(BURST_MS * bytes_per_ms, SMALLEST_BURST_BYTES)
    device = f"add dev {interface}"
    ceiling = f"ceil {mbps}mbit burst {burst} cburst {burst} quantum {mtu}"
    commands = [f"qdisc {device} root handle 1: htb default {UNICAST}",
                f"class {device} parent 1: classid 1:1 htb rate {mbps}mbit {ceiling}"]
    for kind in UNICAST, MULTICAST:
        commands += [f"class {device} parent 1:1 classid 1:{kind} htb rate {500 * mbps}kbit "
                     + ceiling, f"qdisc {device} parent 1:{kind} pfifo limit {QUEUE_PACKETS}"]
    commands.append(f"filter {device} parent 1: protocol ip u32 match ip dst 224.0.0.0/4 "
                    f"flowid 1:{MULTICAST}")
    namespace.configure_network(commands, "tc")

    # TCP means its share to last a millisecond or two, but overrates a link with no delay. A
    # hundred connections would queue for seconds, where on a real link they take 10 ms.
    Path("/proc/sys/net/ipv4/tcp_limit_output_bytes").write_text(str(2 * max(bytes_per_ms, mtu)))
    segments = min(max(bytes_per_ms // mtu, 1), MOST_SEGMENTS)
    namespace.configure_network([f"link set {interface} gso_max_segs {segments}"])
