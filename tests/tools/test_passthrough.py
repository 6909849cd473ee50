"""The passthrough launcher, on a fake sysfs tree and with a script in QEMU's place."""

import os
import shlex
import struct
import subprocess
import sys

import fake_sysfs
import pytest
from firmware import BUILD

CARD = "0000:03:00.0"
NEIGHBOUR = "0000:03:00.1"
HERMON = (0x15B3, 0x673C)
UNTOUCHED = ("mlx4_core", "(null)")


def rom_image(device, code_type, last=True, more_devices=()):
    pci_data = struct.pack("<4sHHHHB3xHHBB6x", b"PCIR", 0x15B3, device, 28 if more_devices else 0,
                           28, 3, 1, 0, code_type, 0x80 * last)
    listed = b"".join(struct.pack("<H", other) for other in more_devices)
    return (struct.pack("<2s22xH2x", b"\x55\xaa", 28) + pci_data + listed).ljust(512, b"\0")


def combined_rom(device):
    return rom_image(device, 0, last=False) + rom_image(device, 3)


class Host:
    def __init__(self, root):
        self.root = root
        self.sysfs = fake_sysfs.FakeSysfs(root / "sys")
        self.sysfs.add_driver("vfio-pci")
        for name, content in (("dev/vfio/7", b""), ("ro,ms/15b3673c.rom", combined_rom(0x673C)),
                              ("ro,ms/15b36282.rom", combined_rom(0x6282))):
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content)
        self.qemu_does("exit 0")

    def add_card(self, driver="mlx4_core", group=7, ids=HERMON):
        self.sysfs.add_device(CARD, ids, driver, group)

    def qemu_does(self, commands):
        qemu = self.root / "qemu"
        qemu.write_text(f"""#!/bin/sh
            printf '%s\\n' "$@" > {self.root}/arguments
            for link in {self.sysfs.bus}/devices/*/driver; do
                basename "$(readlink "$link")"
            done > {self.root}/drivers
            {commands}
        """)
        qemu.chmod(0o755)

    def seen_by_qemu(self, what):
        path = self.root / what
        return path.read_text().splitlines() if path.exists() else None

    def launch(self, *arguments, user=()):
        return subprocess.run(
            [*user, sys.executable, fake_sysfs.__file__, self.sysfs.root, "--dev",
             self.root / "dev", "--images", self.root / "ro,ms", "--qemu", self.root / "qemu",
             "--memory", "1", *arguments], capture_output=True, text=True, timeout=120)

    def refusal(self, *arguments, **options):
        result = self.launch(*arguments, **options)
        assert result.returncode == 1 and "Traceback" not in result.stderr
        assert self.seen_by_qemu("arguments") is None
        return result.stderr


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


def test_a_ready_card_gets_its_rom_and_further_arguments(host):
    host.add_card("vfio-pci")
    host.qemu_does("exit 3")
    assert host.launch("03:00.0", "--", "-smp", "2").returncode == 3
    arguments = host.seen_by_qemu("arguments")
    assert (f"vfio-pci,bus=riser,sysfsdev={host.sysfs.device(CARD)},"
            f"romfile={host.root}/ro,,ms/15b3673c.rom,bootindex=0") in arguments
    assert arguments[-2:] == ["-smp", "2"]
    assert host.sysfs.state(CARD) == ("vfio-pci", "(null)")


def test_a_card_is_not_rebound_unasked(host):
    host.add_card()
    assert "bound to mlx4_core, not to vfio-pci. Add --bind" in host.refusal(CARD)
    assert host.sysfs.state(CARD) == UNTOUCHED


@pytest.mark.parametrize("ending, status", [
    ("exit 0", 0),
    ("exit 1", 1),
    ("kill -KILL $$", 137),
    ("kill -TERM $PPID; exec sleep 100", 143),
    ("kill -INT $PPID; exec sleep 100", 130),
    ("kill -HUP $PPID; exec sleep 100", 129),
])
def test_the_card_goes_back_however_the_run_ends(host, ending, status):
    host.add_card()
    host.qemu_does(ending)
    assert host.launch("--bind", CARD).returncode == status
    assert host.seen_by_qemu("drivers") == ["vfio-pci"]
    assert host.sysfs.state(CARD) == UNTOUCHED


def test_a_card_without_a_driver_gets_back_its_override_and_no_driver(host):
    host.add_card(None)
    (host.sysfs.device(CARD) / "driver_override").write_text("none\n")
    assert host.launch("--bind", CARD).returncode == 0
    assert host.sysfs.state(CARD) == (None, "none")


def test_check_changes_nothing_and_prints_the_command(host):
    host.add_card()
    result = host.launch("--bind", "--check", "--uefi", CARD)
    assert result.returncode == 0
    assert "would move from mlx4_core to vfio-pci" in result.stderr
    assert sum("if=pflash" in word for word in shlex.split(result.stdout)) == 2
    assert host.sysfs.state(CARD) == UNTOUCHED and host.seen_by_qemu("arguments") is None


def test_others_in_the_group_move_only_when_asked(host):
    host.add_card()
    host.sysfs.add_device("0000:00:01.0", (0x8086, 1), "pcieport", 7, pci_class=0x060400)
    host.sysfs.add_device(NEIGHBOUR, (0x8086, 2), "ahci", 7)
    refusal = host.refusal("--bind", CARD)
    assert f"{NEIGHBOUR} shares IOMMU group 7 and is bound to ahci" in refusal
    assert "0000:00:01.0" not in refusal and host.sysfs.state(CARD) == UNTOUCHED

    assert host.launch("--bind-group", CARD).returncode == 0
    assert host.seen_by_qemu("drivers") == ["pcieport", "vfio-pci", "vfio-pci"]
    assert host.sysfs.state(NEIGHBOUR) == ("ahci", "(null)")


def test_a_bridge_is_never_rebound(host):
    host.add_card()
    host.sysfs.add_device("0000:00:01.0", (0x8086, 1), "shpchp", 7, pci_class=0x060400)
    assert "It is a bridge" in host.refusal("--bind-group", CARD)


def test_a_failed_binding_undoes_the_earlier_ones(host):
    host.add_card()
    host.sysfs.add_device(NEIGHBOUR, (0x8086, 2), "ahci", 7)
    host.sysfs.refuse("vfio-pci", NEIGHBOUR)
    assert f"Cannot bind {NEIGHBOUR} to vfio-pci" in host.refusal("--bind-group", CARD)
    assert host.sysfs.state(CARD) == UNTOUCHED
    assert host.sysfs.state(NEIGHBOUR) == ("ahci", "(null)")


def test_a_card_that_does_not_go_back_is_reported(host):
    host.add_card()
    host.sysfs.refuse("mlx4_core", CARD)
    result = host.launch("--bind", CARD)
    assert result.returncode == 1
    assert f"Cannot give {CARD} back to mlx4_core" in result.stderr


def test_a_card_that_the_host_uses_is_left_alone(host):
    host.add_card()
    for name, flags in (("ib0", "0x1003"), ("ib1", "0x1002")):
        (host.sysfs.device(CARD) / "net" / name).mkdir(parents=True)
        (host.sysfs.device(CARD) / "net" / name / "flags").write_text(flags)
    refusal = host.refusal("--bind", CARD)
    assert "ip link set ib0 down" in refusal and "ib1" not in refusal


def test_all_that_is_missing_is_said_at_once(host):
    host.add_card()
    (host.sysfs.bus / "drivers" / "vfio-pci").rmdir()
    (host.root / "qemu").unlink()
    refusal = host.refusal("--uefi", "--ovmf", host.root, CARD)
    for advice in ("--bind", "modprobe vfio-pci", "install qemu-system-x86", "install ovmf"):
        assert advice in refusal


def test_no_iommu(host):
    host.add_card(group=None)
    assert "intel_iommu=on" in host.refusal("--bind", CARD)


def test_a_user_learns_of_the_device_node_and_the_memory_limit(host):
    host.add_card("vfio-pci", group=8)
    user = ["prlimit", "--memlock=65536"]
    if os.geteuid() == 0:
        user += ["unshare", "--map-user=1000"]
    refusal = host.refusal(CARD, user=user)
    assert f"Cannot open {host.root}/dev/vfio/8" in refusal and "ulimit -l" in refusal


@pytest.mark.parametrize("arguments, sentence", [
    (["../../x"], "is not a PCI address"),
    (["04:00.0"], f"no PCI device at 0000:04:00.0. Mellanox devices in this machine: {CARD}."),
    ([CARD], "which is 15b3:1017. It drives Mellanox (15b3) devices 6282, 673c."),
    (["--rom", "missing.rom", CARD], "There is no ROM file missing.rom."),
    (["--images", "missing", CARD], "There are no ROMs in missing."),
])
def test_a_wrong_card_or_rom(host, arguments, sentence):
    host.add_card("vfio-pci", ids=(0x15B3, 0x1017))
    assert sentence in host.refusal(*arguments)


@pytest.mark.parametrize("content, arguments, sentence", [
    (combined_rom(0x6282), [], f"is for 15b3:6282, but {CARD} is 15b3:673c."),
    (rom_image(0x673C, 0), ["--uefi"], "has no UEFI image"),
    (rom_image(0x673C, 3), [], "has no BIOS image"),
    (combined_rom(0x673C)[:-1], [], "no sound image at byte 512"),
    (b"MZ" + bytes(1000), [], "is not a whole PCI option ROM"),
    (b"", [], "is not a whole PCI option ROM"),
], ids=["other-card", "bios-only", "uefi-only", "cut", "program", "empty"])
def test_a_rom_that_would_not_start_is_refused(host, content, arguments, sentence):
    host.add_card()
    rom = host.root / "ro,ms/15b3673c.rom"
    rom.write_bytes(content)
    assert sentence in host.refusal("--bind", "--check", "--rom", rom, *arguments, CARD)
    assert sentence in host.refusal("--bind", *arguments, CARD)
    assert host.sysfs.state(CARD) == UNTOUCHED


def test_a_rom_may_name_the_card_in_its_device_list(host):
    host.add_card("vfio-pci")
    (host.root / "any.rom").write_bytes(rom_image(0x6340, 0, more_devices=(0x634A, 0x673C)))
    assert host.launch("--check", "--rom", host.root / "any.rom", CARD).returncode == 0


@pytest.mark.parametrize("names, arguments, chosen", [
    (["", "-bios", "-uefi"], [], ""), (["", "-bios", "-uefi"], ["--uefi"], ""),
    (["-bios", "-uefi"], [], "-bios"), (["-bios", "-uefi"], ["--uefi"], "-uefi"),
])
def test_the_built_roms_are_accepted(host, names, arguments, chosen):
    host.add_card("vfio-pci")
    (host.root / "ro,ms/15b3673c.rom").unlink()
    for name in names:
        (host.root / f"ro,ms/15b3673c{name}.rom").symlink_to(BUILD / f"15b3673c{name}.rom")
    result = host.launch("--check", *arguments, CARD)
    assert result.returncode == 0 and f"/15b3673c{chosen}.rom," in result.stdout, result
