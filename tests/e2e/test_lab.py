"""The lab's own promises. Small shell scripts stand in for the firmware."""

import contextlib
import os
import pty
import re
import select
import shutil
import signal
import socket
import struct
import subprocess
import sys

import pytest
from harness import BUILD, CHECKOUT, IBLAB, TIMEOUT_S, WAIT_S, debian, sha256


def stand_in(lab, script, interpreter="/bin/sh"):
    program = lab.file("stand-in", f"#!{interpreter}\n{script}\n")
    program.chmod(0o755)
    return "--via", "host", "--firmware", program


def iblab(*arguments, prefix=(IBLAB,), **options):
    return subprocess.run([str(word) for word in (*prefix, *arguments)], capture_output=True,
                          text=True, stdin=subprocess.DEVNULL, timeout=TIMEOUT_S, **options)


def test_the_console_is_passed_on_both_ways_and_ends_with_the_wanted_line(lab):
    node = stand_in(lab, r'read -r line; printf "\033[1m$line\033[0m, you\r\nmore\n"; sleep 999')
    result = lab.boot(*node, until="hello, y", keys="hello\n")
    assert result.raw == b"\x1b[1mhello\x1b[0m, you\r\n"


def test_a_prompt_counts_as_a_line(lab):
    assert lab.boot(*stand_in(lab, "printf 'ready> '; sleep 999"), until="ready>").raw == b"ready> "


@pytest.mark.parametrize("script, timeout, status, message", [
    ("sleep 999", 1, 124, "timeout: 1 s passed"),
    ("echo almost", TIMEOUT_S, 1, "powered off before it printed 'done'"),
    ("exit 7", TIMEOUT_S, 1, "the node ended with status 7"),
])
def test_a_run_that_misses_its_goal_fails(lab, script, timeout, status, message):
    result = lab.boot(*stand_in(lab, script), until="done", timeout=timeout, check=False)
    assert result.status == status and message in result.log, result


@pytest.mark.parametrize("arguments, message", [
    ("--hca mlx5", "is not one of hermon"),
    ("--hca sinai,cabled=2", "has no port 2"),
    ("--hca arbel,cabled=3", "give 1, 2, 12 or none"),
    ("--model colour=red", "colour"),
    ("--guid 1234", "16 hexadecimal digits"),
    ("--memory 0", "above 0"),
    ("--timeout nan", "a number of seconds"),
    ("--root missing", "is not a directory"),
    ("--pcap missing/capture", "a directory that exists"),
    ("--partition 0x8000", "P_Key"),
    ("--fault gremlins", "no fault has that name"),
    ("--fault no-dhcp=3", "takes only a length"),
    ("--via rom --firmware prose", "is not an option ROM"),
    ("--via rom --nodes 2", "--nodes needs --via host"),
    ("--dnsmasq prose", "That line is: Neither a ROM"),
    ("--nginx prose", "That line is: Neither a ROM"),
])
def test_bad_input_is_explained(tmp_path, arguments, message):
    (tmp_path / "prose").write_text("Neither a ROM nor a configuration;\n")
    done = iblab("boot", "--via", "host", *arguments.split(), cwd=tmp_path)
    assert done.returncode and message in done.stderr and "Traceback" not in done.stderr
    assert done.stdout == ""


def test_the_head_has_a_network_of_its_own_beside_other_runs(lab):
    lab.root.write("greeting", "hello\n")
    node = stand_in(lab, "sleep 999")
    nginx = lab.file("nginx", "location /teapot { return 418; }")
    with lab.start(*node, "--nginx", nginx) as one, lab.start(*node, "--mtu", 4096) as other:
        for run, mtu in (one, 2044), (other, 4092):
            assert run.on_head("ip -o link | wc -l") == "2\n"
            assert f"mtu {mtu}" in run.on_head("ip link show $IBLAB_INTERFACE")
            assert "192.0.2.1/24" in run.on_head("ip address")
        fetch = f"{debian.unpack('busybox-static')}/bin/busybox wget -qO- http://192.0.2.1"
        assert one.on_head(f"{fetch}/greeting") == "hello\n"
        assert "418" in one.head(f"{fetch}/teapot").text
        assert "404" in other.head(f"{fetch}/teapot").text
        assert one.request("fault loss").status == 1


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_no_process_outlives_the_run(lab, ending):
    """Each process holds the pipe of standard error, so its end means that all have gone."""
    command = [IBLAB, "boot", *stand_in(lab, "echo up; exec sleep 999"), "--verbose",
               "--exec", "trap '' TERM HUP; setsid sleep 999 &"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as run:
        assert run.stdout.readline() == b"up\n"
        run.send_signal(ending)
        run.communicate(timeout=WAIT_S)
    assert run.returncode == (-ending if ending == signal.SIGKILL else 128 + ending)
    assert not list((BUILD / "run").iterdir())


def test_a_signal_ends_a_run_that_is_busy_with_a_request(lab):
    with lab.start(*stand_in(lab, "echo up; sleep 999")) as run, \
            socket.socket(socket.AF_UNIX) as client, contextlib.chdir(lab.directory):
        run.expect("up")
        client.connect("control1")
        client.sendall(bytes(8 << 20))  # more than a socket holds, so the run is reading now
        run.process.terminate()
        result = run.wait()
    assert result.status == 128 + signal.SIGTERM and "stopped by SIGTERM" in result.log, result


def test_a_terminal_passes_ctrl_c_to_the_node_and_is_restored(lab):
    ours, theirs = pty.openpty()

    def settings():
        return subprocess.run(["stty", "-g"], stdin=theirs, capture_output=True, check=True).stdout

    def read_until(text):
        seen = b""
        while text not in seen:
            assert select.select([ours], [], [], WAIT_S)[0], seen
            seen += os.read(ours, 4096)

    before = settings()
    node = stand_in(lab, "echo up; head -c 1 | od -An -tx1; sleep 999")
    with contextlib.ExitStack() as stack:
        run = subprocess.Popen(["setsid", "--ctty", IBLAB, "boot", *node], stdin=theirs,
                               stdout=theirs, stderr=theirs)
        stack.callback(run.kill)
        read_until(b"up")
        os.write(ours, b"\x03")
        read_until(b"03")
        os.write(ours, b"\x1d")
        assert run.wait(WAIT_S) == 130
    assert settings() == before


def test_a_broken_rule_ends_the_run_and_is_named(lab):
    def message(command, payload):
        return struct.pack("<iiQ", command, 0, len(payload)) + payload

    messages = [message(2, struct.pack("<IIi", 0x10, 0xe0000000, 4)),  # BAR 0
                message(2, struct.pack("<IIi", 0x04, 6, 2)),  # memory and bus mastering on
                message(4, struct.pack("<QQIi", 0xe0080680, 1, 1, 1))]  # one byte of the HCR
    node = stand_in(lab, f"""
import os, sys
device = int(sys.argv[sys.argv.index("--device-fd") + 1])
for message in {messages}:
    os.write(device, message)
    os.read(device, 24)
print("done")
""", sys.executable)
    result = lab.boot(*node, until="done", check=False)
    assert result.status == 3 and "node0.hca0: broken rule register-width" in result.log, result


def test_a_card_left_running_fails_the_handover(lab):
    node = stand_in(lab, "echo host: kernel sha256 0")
    assert lab.boot(*node).stats["node0.hca0.handover_checks"] == 1
    result = lab.boot(*node, "--model", "left_running=1", check=False)
    assert result.status == 3 and "broken rule handover" in result.log, result


def test_installed_it_boots_without_root_and_without_the_checkout(tmp_path):
    home = tmp_path / "lib, ibboot"
    shutil.copytree(CHECKOUT / "util/lab/launcher", home / "lab/launcher")
    for file in IBLAB, BUILD / "iblab-fabric", BUILD / "ibboot-host":
        shutil.copy(file, home)
    (tmp_path / "iblab").symlink_to(home / "iblab")
    (tmp_path / "cache/ibboot").mkdir(parents=True)
    (tmp_path / "cache/ibboot/debian").symlink_to(debian.cache())
    done = iblab("boot", "--via", "host", "--timeout", TIMEOUT_S, cwd="/",
                 prefix=("unshare", "--map-user=1000", "--map-group=1000", tmp_path / "iblab"),
                 env={"PATH": "/usr/bin", "XDG_CACHE_HOME": str(tmp_path / "cache")})
    assert done.returncode == 0 and "host: booted" in done.stdout, done


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_users_configuration_overrides_ours_however_it_was_saved(lab, encoding):
    config = lab.directory / "dnsmasq"
    config.write_bytes("dhcp-boot=other.ipxe\r\n# café\r\n".encode(encoding))
    lab.root.script("echo the other one", name="other.ipxe")
    result = lab.boot("--via", "host", "--dnsmasq", config, until="the other one")
    assert "boot.ipxe" not in result.console


def test_bytes_of_another_encoding_reach_the_server_unchanged(lab):
    config = lab.directory / "dnsmasq"
    config.write_bytes(b"dhcp-boot=caf\xe9.ipxe\n")
    lab.root.script("echo the other one", name=os.fsdecode(b"caf\xe9.ipxe"))
    lab.boot("--via", "host", "--dnsmasq", config, until="the other one")
    config.write_bytes("dhcp-boot=cut".encode("utf-16")[:-1])
    result = lab.boot("--via", "host", "--dnsmasq", config, check=False)
    assert result.status == 1 and f"{config} is damaged" in result.log, result


def test_a_partition_that_opensm_cannot_read_ends_the_run(lab):
    partitions = lab.file("partitions", "Default=0x7fff, ipoib : ALL=full ;\nBoot=0x12 : NONSENSE;")
    result = lab.boot("--via", "host", "--head", "linux", "--opensm-partitions", partitions,
                      check=False)
    assert result.status == 1 and "PARSE ERROR: line 2" in result.log, result


def test_500_nodes_are_each_heard(lab):
    result = lab.boot(*stand_in(lab, "echo up; exec sleep 999"), "--nodes", 500, until="up")
    assert sorted(result.lines) == sorted(f"[{index}] up" for index in range(500))


def test_keys_from_a_file_all_arrive(lab):
    keys = lab.file("keys", "0123456789" * 100_000)  # more than the serial line holds
    with open(keys) as file:
        done = subprocess.run([IBLAB, "boot", *stand_in(lab, "head -c 1000000 | sha256sum")],
                              stdin=file, capture_output=True, text=True, timeout=TIMEOUT_S)
    assert done.returncode == 0 and sha256(keys.read_bytes()) in done.stdout, done


def test_a_signal_ends_a_run_whose_output_nobody_reads(lab):
    with subprocess.Popen([IBLAB, "boot", *stand_in(lab, "exec yes")], stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, pipesize=4096) as run:
        assert run.stdout.readline() == b"y\n"
        assert select.select([run.stdout], [], [], WAIT_S)[0]
        run.terminate()
        assert b"stopped by SIGTERM" in run.stderr.read()


def test_servers_that_start_late_serve_in_the_end(lab):
    lab.root.script("set download-retries -1", "chain demo.ipxe")
    result = lab.boot("--via", "host", "--fault", "no-dhcp+1s", "--fault", "no-http+3s")
    lab.root.assert_booted(result)
    started, restarted = (lab.logs / "dnsmasq.log").read_text().split("started, version")[1:]
    assert "IP range" not in started and "DHCPACK" in restarted


def test_a_failed_command_reaches_the_firmware(lab):
    result = lab.boot("--via", "host", "--fault", "command-fail=1", check=False)
    assert "QUERY_FW" in result.console, result


def test_the_tap_carries_bodies_of_every_size(lab):
    """The tap's offloads: the lab, not the kernel, cuts TCP up and sums it."""
    sizes = [1, 2003, 2004, 2005, 65535, 300_001]
    for size in sizes:
        lab.root.write(str(size), bytes(range(251)) * (size // 251) + bytes(size % 251))
    lab.root.script(*(f"imgfetch --sha256 {sha256((lab.root.path / str(size)).read_bytes())} "
                      f"http://head/{size}" for size in sizes), "echo fetched", "prompt")
    with lab.start("--via", "host") as run:
        run.expect("fetched")
        names, values = run.on_head("grep ^Tcp: /proc/self/net/snmp").splitlines()
        assert dict(zip(names.split(), values.split()))["InCsumErrors"] == "0"


def test_the_screen_is_saved_at_the_end(lab):
    lab.root.script("echo on the screen", "echo done", "prompt")
    screen = lab.directory / "screen.txt"
    lab.boot("--screen", screen, until="done")
    assert "on the screen" in screen.read_text().splitlines()


def test_a_crash_of_qemu_10_is_explained(lab):
    qemu = lab.file("qemu-system-x86_64", '#!/bin/sh\nulimit -c 0\n'
                    '[ "$1" = --version ] || kill -SEGV $$\necho QEMU emulator version 10.0.2\n')
    qemu.chmod(0o755)
    done = iblab("boot", env={**os.environ, "PATH": f"{lab.directory}:{os.environ['PATH']}"})
    assert done.returncode == 1 and "QEMU 10.0 cannot attach the lab's cards" in done.stderr


def test_the_manual_names_every_option_method_and_fault():
    manual = "".join(page.read_text() for page in CHECKOUT.glob("docs/lab*.md"))
    usage = iblab("boot", "--help").stdout
    names = {*re.findall(r"^  (--[a-z-]+)", usage, re.MULTILINE),
             *re.search(r"--via \{(.*?)\}", usage)[1].split(","),
             *re.findall(r"^[a-z-]+", iblab("faults").stdout, re.MULTILINE)}
    assert len(names) > 60
    assert [name for name in names if not re.search(rf"`{name}[ `=\[]", manual)] == []
