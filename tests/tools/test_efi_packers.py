"""The PE packer and the UEFI compressor, judged by binutils, sbsigntool and an LHA reader."""

import random
import re
import struct
import subprocess
import sys
from pathlib import Path

import pytest
import secure_boot

TOP = Path(__file__).resolve().parents[2]
IMAGES = {"ibboot.efi": 10, "x86/ibboot-driver.efi": 11}
PROGRAM = """
    static int target = 0x11223344;
    int *pointer = &target;
    char zeroed[100000];
    int efi_main(void) { return *pointer + zeroed[5]; }
"""


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True, timeout=120).stdout


def pack(tool, *arguments):
    return subprocess.run([sys.executable, TOP / "util/pack" / tool, *arguments],
                          capture_output=True, text=True, timeout=300)


def link(directory, *flags):
    (directory / "program.c").write_text(PROGRAM)
    output_of("gcc", "-nostdlib", "-fpie", "-Wl,--build-id=none,-e,efi_main", *flags,
              "-o", directory / "program", directory / "program.c")
    return directory / "program"


def link_as_firmware(directory):
    return link(directory, "-static-pie", "-T", TOP / "src/platform/efi/image.lds")


def test_addresses_and_pointers_survive_packing(tmp_path):
    elf, pe = link_as_firmware(tmp_path), tmp_path / "program.efi"
    assert pack("pe.py", "application", elf, pe).returncode == 0
    symbols = {name: int(address, 16)
               for address, _, name in map(str.split, output_of("nm", elf).splitlines())}
    header = output_of("objdump", "-p", pe)
    assert re.search(rf"AddressOfEntryPoint\s+0*{symbols['efi_main']:x}\n", header)
    assert re.findall(r"\[(\w+)\] DIR64", header) == [f"{symbols['pointer']:x}"]
    assert int(re.search(r"SizeOfImage\s+(\w+)", header)[1], 16) > symbols["zeroed"] + 100000

    output_of("objcopy", "-O", "binary", "-j", ".data", pe, tmp_path / "data")
    data, start = (tmp_path / "data").read_bytes(), symbols["target"] & ~0xFFF
    assert struct.unpack_from("<Q", data, symbols["pointer"] - start) == (symbols["target"],)
    assert struct.unpack_from("<I", data, symbols["target"] - start) == (0x11223344,)


def cut_short(directory):
    elf = link_as_firmware(directory)
    elf.write_bytes(elf.read_bytes()[:100])
    return elf


@pytest.mark.parametrize("make, sentence", [
    (lambda directory: link(directory, "-static", "-no-pie"), "not position-independent"),
    (lambda directory: link(directory, "-static-pie", "-Wl,-N"), "writable and executable"),
    (lambda directory: link(directory, "-static-pie"), "a page of its own"),
    (lambda directory: link(directory, "-shared", "-fpic"), "needs a dynamic linker"),
    (cut_short, "cut short"),
    (lambda _: Path(__file__), "not an x86-64 ELF program"),
])
def test_what_uefi_could_not_run_is_refused(tmp_path, make, sentence):
    result = pack("pe.py", "application", make(tmp_path), tmp_path / "program.efi")
    assert result.returncode == 1 and sentence in result.stderr
    assert not (tmp_path / "program.efi").exists()


@pytest.mark.parametrize("name", IMAGES)
def test_images_are_nx_compatible_and_sign_without_a_warning(tmp_path, name):
    image = TOP / "build" / name
    header = output_of("objdump", "-ph", image)
    assert "NX_COMPAT" in header and re.search(r"SectionAlignment\s+0*1000\n", header)
    assert re.search(rf"Subsystem\s+0*{IMAGES[name]:x}\s", header)
    assert re.findall(r"(\w+), CODE", header) == ["READONLY"]
    assert "warning" not in secure_boot.sign(image, tmp_path / "signed.efi").lower()
    assert "verification OK" in output_of("sbverify", "--cert", secure_boot.CERTIFICATE,
                                          tmp_path / "signed.efi")


def unpack_as_lha(packed, directory):
    """UEFI's stream is that of LHA's method 5, so a level 0 header makes it an archive."""
    size, original_size = struct.unpack_from("<II", packed)
    header = struct.pack("<5sII4xBBBsH", b"-lh5-", size, original_size, 0x20, 0, 1, b"f", 0)
    archive = directory / "archive.lzh"
    archive.write_bytes(bytes([len(header), sum(header) % 256]) + header + packed[8:8 + size])
    return subprocess.run(["lhasa", "pq", archive], capture_output=True, timeout=120).stdout


def skewed():
    """Counts that grow like Fibonacci's numbers give the longest codes."""
    counts = [1, 1]
    while len(counts) < 18:
        counts.append(counts[-1] + counts[-2])
    return bytes(random.Random(1).sample(range(18), sum(counts), counts=counts))


@pytest.mark.parametrize("data", [
    b"x", b"ab", bytes(100000), bytes(range(256)), bytes(range(0, 256, 20)) * 50, skewed(),
    random.Random(2).randbytes(8192) * 3, random.Random(3).randbytes(8193) * 2,
], ids=lambda data: str(len(data)))
def test_compression_loses_nothing(tmp_path, data):
    (tmp_path / "plain").write_bytes(data)
    assert pack("efi_compress.py", tmp_path / "plain", tmp_path / "packed").returncode == 0
    assert unpack_as_lha((tmp_path / "packed").read_bytes(), tmp_path) == data


def test_the_roms_driver_is_the_built_one_in_less_room(tmp_path):
    driver = (TOP / "build/x86/ibboot-driver.efi").read_bytes()
    packed = (TOP / "build/x86/ibboot-driver.efiz").read_bytes()
    assert unpack_as_lha(packed, tmp_path) == driver
    assert len(packed) < 0.7 * len(driver)
    assert packed.count(b"ibboot-stamp-rec") == 1 and b"ibboot-stamp-rec" not in driver
