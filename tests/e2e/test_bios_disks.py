"""Remote disks under a BIOS: Debian's loaders, and tests/firmware/disk_client.S for the rest."""

import os
import re

import pytest

import boot_tables
import dma_report
import tgt
from disks import MIB, grub_disk, run
from harness import BUILD, DEFAULT_GUID, debian, demo
from isolinux import isolinux_iso

URL = "http://192.0.2.1"
NAME_OFFSET, FAR_SECTOR = 0x1b0, 40000  # as in disk_client.S


def client(name):
    code = (BUILD / "tests/disk_client.bin").read_bytes()
    return code[:NAME_OFFSET] + name.encode() + code[NAME_OFFSET + len(name):]


def client_disk(lab, name, sector_bytes=512, reads=4):
    """Gives its URL. The sectors that the client reads in turn start with "far1", "far2" etc."""
    with open(lab.root.write(name, client(name)), "r+b") as disk:
        for number in range(1, reads + 1):
            os.pwrite(disk.fileno(), f"far{number}".encode().ljust(sector_bytes, b"\0"),
                      number * FAR_SECTOR * sector_bytes)
    return f"{URL}/{name}"


def local_disks(lab, *names):
    for name in names:
        (lab.directory / name).write_bytes(client(name).ljust(1 << 20, b"\0"))
    return "--node-args=" + " ".join(f"-drive format=raw,file={lab.directory / name}"
                                     for name in names)


def ask(node, command):
    """What the client prints for one command."""
    node.send(command)
    return node.expect("ready\n").removesuffix("ready\n").strip()


def started(node, drive):
    node.expect(f"started from {drive:02x}\nready\n")


def test_drives_and_their_numbers_and_giving_up(lab):
    one, two = client_disk(lab, "one"), client_disk(lab, "two")
    lab.root.write("blank", bytes(1 << 20))
    lab.root.script(f"sanboot {URL}/blank || echo refused",
                    f"sanhook --drive 0 {one} || echo refused",
                    f"sanhook --drive 0xff {two}", "imgfetch initrd.img",
                    f"sanboot {one} || echo back", "imgstat",
                    "sanboot --no-describe --drive 0x81 || echo back",
                    "sanunhook --drive 0x82", "sanboot --no-describe")
    with lab.start("--via", "lkrn", local_disks(lab, "first", "second")) as node:
        node.expect("blank: The disk has no boot sector")
        node.expect("A remote disk cannot be drive 0")
        started(node, 0x80)
        assert ask(node, "d") == "count 04 80=one/04 81=second/04 82=two/04 83=first/04"
        assert ask(node, "w") == "write 03"
        assert ask(node, "s") == ("carry=00 flags=00 stack=00 esp=00 registers=00 sse=00 cr4=00 "
                                  "gdt=00 a20=00 high=far1")
        by_88h, below_16m, blocks = (int(word, 16) for word in ask(node, "m").split()[1:])
        assert by_88h == below_16m == 15 * 1024
        hidden = min(dma_report.ask(node).reaches)[0] - (16 * MIB + (blocks << 16))
        assert 0 <= hidden < 16 * MIB
        # Only Linux's announcement of long mode stops the card.
        ask(node, "e")
        assert ask(node, "r") == "read 00 far2"
        node.send("8")
        node.expect("The loader of drive 0x80 gave up. The images that were loaded before it")

        assert "initrd.img" not in node.expect("Booting local disk 0x81")
        started(node, 0x81)
        assert ask(node, "d") == "count 03 80=first/03 81=second/03 82=two/03"
        node.send("9")
        node.expect("The loader of drive 0x81 gave up.\n")

        started(node, 0x80)
        assert ask(node, "d") == "count 02 80=first/02 81=second/02"


@pytest.mark.full
def test_port_answers_or_recovers_under_a_menu_and_a_failure_is_passed_on(lab):
    lab.root.script("echo at ${ip}", f"sanboot {client_disk(lab, 'one')}")
    with lab.start("--via", "lkrn") as node:
        node.expect(re.compile(r"^at (\S+)\n", re.MULTILINE))
        address = node.match[1]
        started(node, 0x80)
        node.fault("lid-change")
        node.on_head(f"until {demo.busybox()} ping -c 1 -W 1 {address}; do sleep 0.1; done")
        assert ask(node, "r") == "read 00 far1"
        node.fault("card-fatal")
        assert ask(node, "r").endswith("read 00 far2")

        ask(node, "b")
        assert node.head(f"{demo.busybox()} ping -c 1 -W 1 {address}").status
        node.fault("sm-failover")
        node.fault("lid-change")
        assert ask(node, "r").endswith("read 00 far3")
        lab.root.write("one", b"another disk")
        assert re.fullmatch(r"(?s).*ibboot: http://192.0.2.1/one: .*\nread 04", ask(node, "r"))


@pytest.mark.full
def test_next_boot_device_and_a_pxe_program_get_the_drives(lab):
    lab.root.write("client.0", client(""))
    lab.root.script(f"sanhook {client_disk(lab, 'one')}", "exit")
    with lab.start("--via", "lkrn", local_disks(lab, "first")) as node:
        started(node, 0x80)
        assert ask(node, "d") == "count 02 80=one/02 81=first/02"
        assert ask(node, "r") == "read 00 far1"

    lab.root.script(f"sanhook {URL}/one", "chain client.0", "sanboot")
    with lab.start("--via", "lkrn") as node:
        node.expect("ready\n")
        assert ask(node, "d") == "count 01 80=one/01"
        keep_undi = "04"
        assert ask(node, "u") == f"status {keep_undi}"
        assert ask(node, "r").endswith("read 00 far1")
        ask(node, "u")
        node.send("x")
        started(node, 0x80)
        assert ask(node, "r").endswith("read 00 far1")
        assert ask(node, "r").endswith("read 00 far2")


@pytest.mark.parametrize("via", [pytest.param("bios-only-rom", marks=pytest.mark.full), "lkrn"])
def test_isolinux_boots_linux_which_finds_the_card_stopped(lab, via):
    """The lab's own check of the hand-over shows the latter."""
    extra = lab.root.extra_initrd("more", 5 << 20)
    lab.root.write("initrd.img", b"".join((lab.root.path / name).read_bytes()
                                          for name in ("initrd.img", "more")))
    isolinux_iso(lab, "linux.iso")
    lab.root.script(f"sanboot {URL}/linux.iso")
    result = lab.boot("--via", via)
    lab.root.assert_booted(result)
    assert extra in result.console


@pytest.mark.full
def test_grub_boots_linux_from_beyond_2_tib_and_linux16_stops_the_card(lab):
    """test_running_card.py has GRUB on a CD, and its other way to start Linux."""
    module = debian.unpack("grub-pc-bin", "grub-common") / "usr/lib/grub/i386-pc/linux16.mod"
    grub_disk(lab, "disk", ["insmod /linux16.mod", f"linux16 /vmlinuz {demo.KERNEL_ARGUMENTS}",
                            "initrd16 /initrd.img", "boot"],
              files={module.name: module}, start=3 << 40)
    lab.root.script(f"sanboot {URL}/disk")
    lab.root.assert_booted(lab.boot("--via", "lkrn", "--hca", "connectx5"))


def ibfts_in_base_memory(lab, node):
    dump = lab.directory / "base"
    node.monitor(f'pmemsave 0 {640 << 10} "{dump}"')
    memory = dump.read_bytes()
    end = int.from_bytes(memory[0x413:0x415], "little") << 10
    return [at >= max(end, 512 << 10) for at in range(0, len(memory), 16)
            if memory.startswith(b"iBFT", at)]


@pytest.mark.full
def test_large_sectors_and_the_ibft_under_each_kind_of_program(lab):
    target = tgt.Tgt(lab)
    for size in 2048, 4096:
        client_disk(lab, str(size), size)
        target.add(str(size), (lab.root.path / str(size), size))
    lab.root.write("client.0", client(""))
    reporting = boot_tables.reporting(lab)
    lab.root.write("initrd.img", reporting["files"]["initrd.img"])
    lab.root.script(f"sanboot {tgt.root_path('2048')} ||", "chain --autofree client.0",
                    f"sanboot --keep {tgt.root_path('4096')} ||", "chain --autofree client.0",
                    f"kernel {URL}/vmlinuz {demo.KERNEL_ARGUMENTS} {reporting['arguments']}",
                    f"initrd {URL}/initrd.img", "boot")
    with lab.start("--via", "lkrn", *target.options()) as node:
        for tables_left in [], [True]:
            started(node, 0x80)
            assert ask(node, "r") == "read 00 far1"
            assert ibfts_in_base_memory(lab, node) == [True]
            node.send("8")
            node.expect("ready\n")
            assert ibfts_in_base_memory(lab, node) == tables_left
            node.send("x")
        result = node.wait()
    lab.root.assert_booted(result)
    assert boot_tables.reported(result)["target0/target-name"] == f"{tgt.IQN}:4096"


@pytest.mark.full
def test_cd_that_cannot_boot_says_why(lab):
    floppy = lab.root.write("tree/floppy", bytes(1440 << 10))
    for name, options in ("data.iso", []), ("floppy.iso", ["-b", floppy.name]):
        run("xorriso", "-report_about", "SORRY", "-as", "mkisofs", "-quiet",
            "-o", lab.root.write(name, b""), *options, floppy.parent)
    lab.root.script(f"sanboot {URL}/data.iso ||", f"sanboot {URL}/floppy.iso ||", "echo over")
    result = lab.boot("--via", "lkrn", until="over")
    assert "data.iso: The CD is not bootable" in result.console
    assert "floppy.iso: The CD boots as an emulated floppy disk" in result.console


@pytest.mark.slow
def test_read_succeeds_after_opensm_has_dropped_the_silent_port(lab):
    lab.root.script(f"sanboot {client_disk(lab, 'one', reads=1)}")
    with lab.start("--via", "lkrn", "--head", "linux") as node:
        started(node, 0x80)
        ask(node, "b")
        node.on_head("/lab/service.sh opensm restart")
        node.on_head("until saquery -N | grep -q NodeRecord; do sleep 1; done")
        assert f"{DEFAULT_GUID:016x}" not in node.on_head("saquery -N")
        assert ask(node, "r").endswith("read 00 far1")
        assert f"{DEFAULT_GUID:016x}" in node.on_head("saquery -N")
