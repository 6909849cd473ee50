"""Files in the two formats of Mellanox's firmware, with filler in place of its code."""

import struct

MAGIC = bytes.fromhex("4d544657 8cdfd000 dead9270 4154beef")
BOOT_CODE_AT = 0x38
CRC_POLYNOMIAL = 0x100b


def _crc_of_top_byte(byte):
    crc = byte << 8
    for _ in range(8):
        crc = (crc << 1 ^ (CRC_POLYNOMIAL if crc & 0x8000 else 0)) & 0xffff
    return crc


CRC_TABLE = [_crc_of_top_byte(byte) for byte in range(256)]


def crc16(data):
    crc = 0xffff
    for byte in data + bytes(2):
        crc = (crc << 8 & 0xffff | byte) ^ CRC_TABLE[crc >> 8]
    return crc ^ 0xffff


def words(*values):
    return struct.pack(f">{len(values)}I", *values)


def with_crc(data):
    return data + words(crc16(data))


def with_sum_byte(value):
    return value | (-sum(words(value)) % 256) << 24


BOOT_CODE = with_crc(words(0, 4).ljust(28, b"\0"))


def connectx3(own_bytes, rom=b""):
    """Failsafe FS2, for halves of 1 MiB. Without a ROM it has `own_bytes`."""
    code, expansion_rom, guids, information = 1, 5, 6, 10
    header_bytes, last = 16, 0xff000000
    version, device, end = 1 << 24 | 8, 3 << 24 | 4, 0xff << 24
    sections = {information: words(version, 2 << 16, 42 << 16 | 5000, device, 0x1003, end),
                guids: words(*range(1, 13)), code: b""}
    taken = BOOT_CODE_AT + len(BOOT_CODE) + sum(header_bytes + len(body) + 4
                                                for body in sections.values())
    sections[code] = bytes(own_bytes - taken)
    if rom:
        sections[expansion_rom] = rom

    image, place = bytearray(MAGIC.ljust(BOOT_CODE_AT, b"\0") + BOOT_CODE), {}
    for number, (kind, body) in enumerate(sections.items(), 1):
        place[kind] = len(image) + header_bytes
        following = last if number == len(sections) else place[kind] + len(body) + 4
        image += with_crc(words(kind, len(body) // 4, 0, following) + body)
    failsafe_in_chunks_of_1_mib = 8 | 4
    image[0x28:BOOT_CODE_AT] = words(with_sum_byte(failsafe_in_chunks_of_1_mib),
                                     with_sum_byte(place[information]), len(image), place[guids])
    return bytes(image)


def connectx4():
    """FS3, of 4 MiB, with no ROM."""
    pci_code, information, manufacturer = 0x02, 0x10, 0xe0
    table_at, size, hardware_id = 0x1000, 4 << 20, 0x209
    relative, device_data = 1 << 31, 1 << 17
    sections = [(information, 0x2000, (bytes(0x118) + words(hardware_id)).ljust(0x400, b"\0")),
                (pci_code, 0x3000, bytes(0x1000)),
                (manufacturer, size - 0x1000, bytes(0x1000))]

    image = bytearray(b"\xff" * size)
    start = (MAGIC.ljust(0x24, b"\0") + words(0x03150101)).ljust(BOOT_CODE_AT, b"\0") + BOOT_CODE
    image[:len(start)] = start
    table = with_crc(b"ITOC" + words(0x04081516, 0x2342cafa, 0xbacafe00, 0, 0, 0))
    for kind, at, body in sections:
        of_device = kind == manufacturer
        table += with_crc(words(kind << 24 | len(body), 0, 0, 0, 0,
                                at if of_device else at | relative,
                                crc16(body) | (device_data if of_device else 0)))
        image[at:at + len(body)] = body
    image[table_at:table_at + len(table)] = table
    return bytes(image)
