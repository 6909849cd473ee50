"""Seeds for the shell. corpus/script has a longer script."""

from struct import pack


def script():
    yield b"set p key=${asset}\necho http://head/x?${p}\nisset ${p} || exit 1\nimgstat\n"


def keys():
    yield b"ech\t one two\x1b[D\x1b[3~\x01\x05\x17\r\x1b[A\x1bOH\x0b\xc3\xa9\x7fim\t\t\x15exit\r"


def stamp():
    def entry(tag, value):
        return pack("<BH", tag, len(value)) + value

    yield (entry(1, b"hostname=node") + entry(1, b"net0/mtu=1500")
           + entry(2, b"#!ipxe\necho ${hostname}\n"))
