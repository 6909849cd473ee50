"""Seeds for management datagrams, connections and IPoIB."""

from struct import pack

from network import HEAD, NODE, ip_header


def step(choice, piece=b""):
    """As ib_fuzz_next cuts its input."""
    return bytes([choice, len(piece)]) + piece


def flips(*changes):
    """Pairs of an offset in a good datagram, and the bits to flip there."""
    return bytes(number for change in changes for number in change)


def mad():
    smp, counters, send, new_lid, answer = 0, 1, 3, 4, 5
    yield step(smp) + step(smp, flips((3, 3))) + step(counters)
    yield step(send) + step(answer) + step(new_lid) + step(answer)
    yield step(send) + step(answer, flips((4, 3)))  # the administrator refuses


def cm():
    request, wait, reject, reply, ready, disconnect = range(6)
    after_sending, data, to_accepted = 0x10, 0x20, 0x40
    yield (step(after_sending | reply) + step(data, b"\x08\0\0\0" + ip_header(17, 0))
           + step(disconnect))
    yield step(after_sending | wait) + step(reject)
    yield step(request) + step(to_accepted | ready) + step(to_accepted | disconnect)


def ipoib():
    inward, is_arp, is_dhcp, echoed = 1, 2, 0x10, 0x40
    options = b"\x35\1\1\x3d\7\1abcdef\xff"
    for choice, length in (is_arp | inward | echoed, 20), (is_arp, 6):
        address = (b"\0\0\0\x48\xfe\x80" + bytes(13) + b"\1")[:length]
        yield step(choice, pack(">HHBBH", 32 if length == 20 else 1, 0x800, length, 4, 1)
                   + address + HEAD + bytes(length) + NODE)
    yield step(0x80 | is_dhcp, options) + step(is_dhcp | inward | echoed, options)
