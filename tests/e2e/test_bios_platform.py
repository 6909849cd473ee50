"""The BIOS platform on a stock machine: loaders, consoles, registers and the ways out."""

import re
import struct
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, CHECKOUT
from stock_machine import StockMachine, function_at

LKRN = BUILD / "ibboot.lkrn"
PROBES = BUILD / "tests/probes.lkrn"
ROM = BUILD / "123411e8.rom"
SEABIOS = Path("/usr/share/seabios/bios-256k.bin")
GOODBYE = "No bootable device"
PROMPT = "ibboot> "


def stamped(directory, image, *lines):
    script, output = directory / "stamp.ipxe", directory / f"stamped{image.suffix}"
    script.write_text("".join(f"{line}\n" for line in ("#!ipxe", *lines)))
    subprocess.run([CHECKOUT / "util/ibboot-stamp", image, "--script", script, "--output", output],
                   check=True, timeout=120)
    return output


def card(rom, slot=5):
    """Like an HCA, this device has a BAR of 1 MiB."""
    return ["-device", f"edu,romfile={rom},addr={slot}", "-boot", "order=n"]


def clear_rom_bar(machine, slot):
    machine.monitor(f"o /w 0xcf8 {0x80000030 | slot << 11:#x}")
    machine.monitor("o /w 0xcfc 0")


def disk(directory, content):
    (directory / "disk").write_bytes(content.ljust(1 << 20, b"\0"))
    return ["-drive", f"format=raw,file={directory}/disk"]


def our_rom_in_memory(machine):
    space = machine.memory(0xc0000, 0x30000)
    start = space.index(b"ibboot (PCI") // 2048 * 2048
    return space[start:][:space[start + 2] * 512]


def base_memory_kib(machine):
    return int.from_bytes(machine.memory(0x413, 2), "little")


def bios(directory, has_pmm):
    image = SEABIOS.read_bytes()
    assert b"$PMM" in image
    (directory / "bios").write_bytes(image if has_pmm else image.replace(b"$PMM", b"$NIL"))
    return ["-bios", directory / "bios"]


@pytest.mark.parametrize("has_pmm", [True, False], ids=["pmm", "no-pmm"])
def test_rom_runs_and_returns_to_the_bios(tmp_path, has_pmm):
    rom = stamped(tmp_path, ROM, "shell")
    with StockMachine(tmp_path, *bios(tmp_path, has_pmm), *card(rom),
                      "-boot", "reboot-timeout=-1") as machine:
        machine.expect(PROMPT)
        resident = our_rom_in_memory(machine)
        assert sum(resident) % 256 == 0
        assert b"ibboot (PCI 00:05.0)\0" in resident
        assert len(resident) <= 12 << 10
        assert base_memory_kib(machine) < 639
        machine.type("exit\r")
        machine.expect(GOODBYE)
        assert base_memory_kib(machine) == 639


@pytest.mark.full
def test_rom_without_an_address_borrows_a_bar(tmp_path):
    rom = stamped(tmp_path, ROM, "shell")
    with StockMachine(tmp_path, *bios(tmp_path, False), *card(rom, 5), *card(rom, 6)) as machine:
        machine.expect(PROMPT)
        clear_rom_bar(machine, 6)
        bars = machine.monitor("info pci")
        machine.type("exit\r")
        machine.expect("InfiniBand network boot")
        machine.expect(PROMPT)
        assert machine.monitor("info pci") == bars


def test_rom_under_a_strict_pci_3_bios(tmp_path):
    rom = stamped(tmp_path, ROM, "shell")
    boot_sector = (BUILD / "tests/pci3_bios.bin").read_bytes()
    with StockMachine(tmp_path, *disk(tmp_path, boot_sector + rom.read_bytes()), *card(rom),
                      "-boot", "order=c") as machine:
        machine.expect(PROMPT)
        assert "Booting from ROM" not in machine.text
        assert b"ibboot (PCI 00:05.0)" in machine.memory(0xd0000, 512), "the segment that it named"
        payload = rom.read_bytes()[rom.read_bytes()[2] * 512:][:4096]
        assert machine.memory(0x1100000, len(payload)) == payload, "the block from its PMM"


@pytest.mark.full
def test_rom_behind_another_image(tmp_path):
    other = bytearray(b"\x55\xaa\x01".ljust(512, b"\0"))
    struct.pack_into("<H2x4s12xH2xB", other, 0x18, 0x1c, b"PCIR", 1, 0xff)
    (tmp_path / "two.rom").write_bytes(other + ROM.read_bytes())
    with StockMachine(tmp_path, *card(stamped(tmp_path, tmp_path / "two.rom", "shell"))) as machine:
        assert machine.expect(f"{PROMPT}|damaged")[0] == PROMPT.encode()


def test_pxe_image_stops_a_rom_that_hides_and_spares_its_data(tmp_path):
    program = stamped(tmp_path, BUILD / "ibboot.pxe", "shell").read_bytes()
    boot_sector = (BUILD / "tests/pxe_rom.bin").read_bytes()
    with StockMachine(tmp_path, *disk(tmp_path, boot_sector + program),
                      "-boot", "reboot-timeout=-1") as machine:
        machine.expect(PROMPT)
        machine.type("exit\r")
        machine.expect(GOODBYE)
        assert machine.memory(0x7000, 0xc00) == b"B" * 0xc00
        undi_shutdown, unload_stack, stop_undi = "<E>", "<p>", "<U>"
        assert undi_shutdown + unload_stack + stop_undi in machine.text


@pytest.mark.full
def test_rom_reads_its_card_again_if_its_copy_was_overwritten(tmp_path):
    rom, ram = stamped(tmp_path, ROM, "shell"), tmp_path / "ram"
    piece = rom.read_bytes()[30000:30032]
    with StockMachine(tmp_path, *card(rom, 5), *card(rom, 6), "-machine", "memory-backend=ram",
                      "-object", f"memory-backend-file,id=ram,size=64M,share=on,mem-path={ram}",
                      memory="64M") as machine:
        machine.expect(PROMPT)
        copies = [found.start() for found in re.finditer(re.escape(piece), ram.read_bytes())]
        assert len(copies) == 3, "one from PMM for each ROM, and the one that was unpacked"
        with open(ram, "r+b") as memory:
            for address in copies:
                memory.seek(address)
                memory.write(bytes(len(piece)))
        machine.type("exit\r")
        machine.expect("InfiniBand network boot")
        machine.expect(PROMPT)


@pytest.mark.full
def test_damaged_image_says_so_and_returns(tmp_path):
    image = bytearray(LKRN.read_bytes())
    image[-30000] ^= 1
    (tmp_path / "damaged").write_bytes(image)
    with StockMachine(tmp_path, "-kernel", tmp_path / "damaged") as machine:
        machine.expect("This copy of ibboot is damaged")
        machine.expect(GOODBYE)


@pytest.mark.full
def test_32_bit_cpu_is_told_so(tmp_path):
    with StockMachine(tmp_path, "-cpu", "qemu32", *card(ROM)) as machine:
        machine.expect("ibboot needs a 64-bit CPU")
        machine.expect(GOODBYE)


@pytest.mark.full
@pytest.mark.parametrize("redirect", [True, False], ids=["redirected", "plain"])
def test_screen_and_serial_line_each_get_everything_once(tmp_path, redirect):
    long_line = "0123456789" * 10
    script = tmp_path / "script"
    script.write_text("#!ipxe\n" + "".join(f"echo filler {n}\n" for n in range(30))
                      + f"echo {long_line}\necho nœud é \033[1;31mred\033[0m plain\nshell\n")
    with StockMachine(tmp_path, "-kernel", LKRN, "-initrd", script, redirect=redirect) as machine:
        machine.expect(PROMPT)
        assert machine.text.count("filler 29") == 1
        assert f"\r\n{long_line}\r\nnœud é \033[1;31mred\033[0m plain\r\n" in machine.text

        for key in "e c h o spc a c left b home end d ret".split():
            machine.monitor(f"sendkey {key} 10")
        machine.expect("\nabcd\r\n")
        machine.type("echo " + "pasted" * 10 + "\r")
        machine.expect("\n" + "pasted" * 10 + "\r\n")
        machine.expect(PROMPT)

        rows, attributes = machine.screen()
        at = rows.index("n?ud é red plain")
        assert rows[at - 3:at] == ["filler 29", long_line[:80], long_line[80:]]
        assert attributes[at][6:12] == bytes([0x07, 0x0c, 0x0c, 0x0c, 0x07, 0x07])
        assert rows[-5:-3] == [PROMPT + "echo abcd", "abcd"]


@pytest.mark.full
def test_timer_interrupts_do_not_hide_the_redirection(tmp_path):
    """The second ROM starts with a timer so fast that a tick comes with nearly every BIOS call."""
    rom = stamped(tmp_path, ROM, "echo unrepeated", "shell")
    with StockMachine(tmp_path, *card(rom, 5), *card(rom, 6), "-icount", "shift=6") as machine:
        machine.expect(PROMPT)
        for write in "0x43 0x34", "0x40 0x80", "0x40 0":
            machine.monitor(f"o /b {write}")
        machine.type("exit\r")
        machine.expect("unrepeated")
        machine.expect("This is the ibboot shell")
        assert machine.text.count("unrepeated") == 2


@pytest.mark.full
def test_idle_cpu_halts(tmp_path):
    with StockMachine(tmp_path, "-kernel", LKRN, "-append", "shell") as machine:
        machine.expect(PROMPT)
        assert any("HLT=1" in machine.monitor("info registers") for _ in range(5000))


@pytest.mark.parametrize("version, cpu", [("32", "qemu64"), ("64", "max")])
def test_machine_facts_and_power_off(tmp_path, version, cpu):
    line = "echo ${manufacturer} ${uuid} ${platform} && probe-machine && poweroff"
    uuid = "00112233-4455-6677-8899-aabbccddeeff"
    with StockMachine(tmp_path, "-kernel", PROBES, "-append", line, "-uuid", uuid, "-cpu", cpu,
                      "-smbios", "type=1,manufacturer=Acme", "-rtc", "base=2033-05-18T03:33:20",
                      "-machine", f"smbios-entry-point-type={version}",
                      "-boot", "reboot-timeout=-1", "-action", "reboot=reset") as machine:
        machine.wait_for_power_off()
        assert f"Acme {uuid} pcbios" in machine.text
        assert re.search(r"clock 2000000\d{3}\b", machine.text)
        if cpu == "max":
            assert len(set(re.search(r"entropy (\w+) (\w+)", machine.text).groups())) == 2
        else:
            assert "no entropy" in machine.text


@pytest.mark.full
def test_reboot(tmp_path):
    with StockMachine(tmp_path, "-kernel", LKRN, "-append", "reboot",
                      "-action", "reboot=reset") as machine:
        machine.expect("InfiniBand network boot")
        machine.expect("SeaBIOS")
        machine.expect("InfiniBand network boot")
        assert "Hard Disk" not in machine.text


@pytest.mark.full
def test_bar_above_4_gib(tmp_path):
    size, shared = 4 << 30, tmp_path / "shared"
    with open(shared, "wb") as file:
        file.write(b"ping")
        file.truncate(size)
    with StockMachine(tmp_path, "-kernel", PROBES, "-append", "probe-bar",
                      "-object", f"memory-backend-file,id=m,size={size},share=on,mem-path={shared}",
                      "-device", "ivshmem-plain,memdev=m") as machine:
        assert int(machine.expect(r"BAR at (0x\w+)\r")[1], 16) >= 1 << 32
    with open(shared, "rb") as file:
        file.seek(size - 4)
        assert file.read() == b"ping"


@pytest.mark.full
def test_exception_names_the_place(tmp_path):
    with StockMachine(tmp_path, "-kernel", PROBES, "-append", "probe-trap") as machine:
        offset = machine.expect(r"invalid instruction at ibboot\+(0x\w+) ")[1]
        machine.expect(GOODBYE)
    assert function_at(BUILD / "x86/bios/probes/core.elf", offset).startswith("probe_trap")


@pytest.mark.full
def test_stack_overflow_hits_the_guard(tmp_path):
    with StockMachine(tmp_path, "-kernel", PROBES, "-append", "probe-overflow") as machine:
        machine.expect("a task's stack overflowed")


def test_local_disk(tmp_path):
    # mov %dl,%al; xor $0xa1,%al; mov $0x3f8,%dx; out %al,%dx; int $0x18. Prints "!" for 0x80.
    sector = bytes.fromhex("88d0 34a1 baf803 ee cd18").ljust(510, b"\0") + struct.pack("<H", 0xaa55)
    line = "sanboot --no-describe --drive 0x81 || sanboot --no-describe"
    with StockMachine(tmp_path, "-kernel", LKRN, "-append", line,
                      *disk(tmp_path, sector)) as machine:
        machine.expect("There is no local disk 0x81")
        machine.expect(r"Booting local disk 0x80.\s+!")


@pytest.mark.full
def test_disk_without_a_boot_sector_is_refused(tmp_path):
    with StockMachine(tmp_path, "-kernel", LKRN, "-append", "sanboot --no-describe",
                      *disk(tmp_path, b"")) as machine:
        machine.expect("Local disk 0x80 has no boot sector")
        machine.expect(GOODBYE)
