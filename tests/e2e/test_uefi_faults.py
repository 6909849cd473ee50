"""CPU exceptions, stack guards and the watchdog under UEFI. probes.efi reports in brackets."""

import re
import shutil

import pytest

from harness import BUILD
from stock_machine import StockMachine, function_at

PROBES = BUILD / "tests/probes.efi"
SYMBOLS = BUILD / "x86/ibboot-probes.elf"
OVMF = "/usr/share/OVMF/OVMF_{}_4M.fd"


def machine_running(directory, *lines):
    """It has no card, and powers off where it would reset."""
    volume = directory / "volume"
    (volume / "EFI/BOOT").mkdir(parents=True)
    shutil.copy(PROBES, volume / "EFI/BOOT/BOOTX64.EFI")
    (volume / "ibboot.ipxe").write_text("\n".join(["#!ipxe", "probe-watch", *lines]))
    variables = shutil.copy(OVMF.format("VARS"), directory)
    return StockMachine(
        directory, "-drive", f"if=pflash,format=raw,readonly=on,file={OVMF.format('CODE')}",
        "-drive", f"if=pflash,format=raw,file={variables}",
        "-drive", f"if=virtio,format=raw,readonly=on,file=fat:{volume}")


def test_a_program_borrows_the_machine_and_an_exception_afterwards_names_its_place(lab):
    lab.root.link("program.efi", PROBES)  # it finds itself running, and returns
    lab.root.script("probe-watch", "probe-tss", "probe-state", "chain program.efi ||",
                    "probe-state", "probe-trap")
    with lab.start("--via", "efi", "--firmware", PROBES, "--node-args=-no-reboot") as node:
        ours = re.compile(r"\[now: our handlers, [1-9]\d* guards, 1 cards running]")
        node.expect(ours)
        node.expect("[early client refused]")
        node.expect("[watchdog 300]\n[start: other handlers, 0 guards, 1 cards running]")
        node.expect("[TSS 0x100]")
        node.expect("chainload loop")
        node.expect("[watchdog 300]")
        node.expect(ours)
        node.expect(re.compile(r"invalid instruction at ibboot\+(0x\w+) "))
        assert function_at(SYMBOLS, node.match[1]) == "probe_trap"
        node.expect("The machine resets in a minute.\n[stall of 60000000 us, 0 cards running]")
        assert node.wait().status == 0


@pytest.mark.full
@pytest.mark.parametrize("command", ["probe-overflow", "probe-root-overflow"])
def test_a_stack_overflow_hits_the_guard_and_the_machine_resets(tmp_path, command):
    with machine_running(tmp_path, command) as machine:
        offset = machine.expect(r"page fault at ibboot\+(0x\w+) ")[1]
        machine.expect("a task's stack overflowed")
        machine.expect("stall of 60000000 us")
        machine.wait_for_power_off()
    assert function_at(SYMBOLS, offset) == "fill_stack"


@pytest.mark.full
def test_a_fault_in_the_firmwares_console_still_ends_in_a_reset(tmp_path):
    with machine_running(tmp_path, "probe-break-console", "echo lost") as machine:
        machine.expect("breaking the console")
        machine.wait_for_power_off()
        assert "lost" not in machine.text


@pytest.mark.full
def test_the_watchdog_is_fed_during_a_wait_and_ends_a_hang(tmp_path):
    with machine_running(tmp_path, "prompt --key h waiting", "probe-hang") as machine:
        machine.expect("waiting")
        machine.expect(r"\[watchdog 300]")
        machine.type("h")
        machine.expect("hanging")
        machine.wait_for_power_off()
