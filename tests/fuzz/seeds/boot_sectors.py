"""What a BIOS reads from a disk itself."""

from struct import pack


def validation_entry(platform):
    return pack("<BB26xHH", 1, platform, -(platform << 8 | 1) - 0xaa55 & 0xffff, 0xaa55)


def image_entry(media):
    return pack("<BBHxxHI20x", 0x88, media, 0, 4, 40)


def boot_media():
    yield bytes(446) + bytes.fromhex("80010100 830f3f63") + pack("<II", 63, 100 * 16 * 63 - 63)
    yield bytes(446) + bytes.fromhex("80202100 83feffff") + pack("<II", 2048, 1 << 30)
    yield b"\0CD001\1EL TORITO SPECIFICATION".ljust(0x47, b"\0") + pack("<I", 33)
    yield validation_entry(0) + image_entry(0)
    yield validation_entry(0xef) + image_entry(0) + pack("<BBH28x", 0x91, 0, 1) + image_entry(2)
