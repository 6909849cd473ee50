"""The recipe of docs/debugging.md, with Debian's gdb."""

import re
import subprocess

import pytest

from harness import BUILD, CTRL_B, WAIT_S


@pytest.mark.full
@pytest.mark.parametrize("via, symbols", [("lkrn", "x86/bios/full/core.elf"),
                                          ("efi", "x86/ibboot-application.elf")])
def test_gdb_stops_in_a_command(lab, tmp_path, via, symbols):
    stub = f"--node-args=-gdb unix:{tmp_path}/gdb,server=on,wait=off"
    with lab.start("--via", via, "--fault", "no-dhcp", stub) as node:
        node.expect("Ctrl-B")
        node.send(CTRL_B)
        node.expect("ibboot>")
        node.send("report\r")
        node.expect(re.compile(r"ibboot_main is at (0x\w+)\n"))
        commands = [f"symbol-file -o {node.match[1]}-(long)ibboot_main {BUILD / symbols}",
                    "target remote gdb", "hbreak ping_host", "echo armed\\n", "continue",
                    "backtrace", "print call->operands[0]", "detach"]
        with subprocess.Popen(["timeout", str(WAIT_S), "gdb", "-batch", "-nx", BUILD / symbols,
                               *(f"-ex={command}" for command in commands)],
                              cwd=tmp_path, stdout=subprocess.PIPE, text=True) as gdb:
            assert "armed\n" in gdb.stdout
            node.send("ping 192.0.2.99\r")
            said = gdb.stdout.read()
    assert re.search(r"#0 .*ping_host .*ping\.c", said), said
    assert re.search(r"#\d .*shell_prompt", said), said
    assert '"192.0.2.99"' in said
