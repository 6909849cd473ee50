"""Remote disks by HTTP and the root path, from nginx and dnsmasq to the host build."""

import os

import pytest

import stamping
from harness import sha256
from head_programs import debian_program, quoted

SERVER = "http://192.0.2.1"
MIB = 1 << 20


def serve_disk(lab, size=3 * MIB, name="disk"):
    """Returns what the host build prints on booting it."""
    lab.root.random_file(name, size)
    return f"host: disk sha256 {sha256((lab.root.path / name).read_bytes() + bytes(-size % 512))}"


def requests(lab, path):
    return (lab.logs / "access.log").read_text().count(f"GET {path} ")


def test_a_disk_of_an_odd_length_is_read_through_a_redirect_in_few_requests(lab):
    booted = serve_disk(lab, 9_000_001)
    lab.root.script("sanboot moved?mac=${mac}")
    nginx = lab.file("nginx", "keepalive_requests 3; location = /moved { return 302 /disk; }")
    result = lab.boot("--via", "host", "--nginx", nginx, "--file", f"{SERVER}/boot.ipxe")
    assert booted in result.lines and "Trying again" not in result.console
    assert requests(lab, "/moved?mac=00:02:c9:a1:b2:c1") == 1 and requests(lab, "/disk") <= 11


def test_each_refusal_has_its_sentence_and_a_sparse_disk_of_3_tib_its_last_sector(lab):
    serve_disk(lab)
    lab.root.write("empty", b"")
    lab.root.random_file("other", 3 * MIB)
    with open(lab.root.write("huge", b""), "r+b") as huge:
        os.pwrite(huge.fileno(), b"the end", (3 << 40) - 7)
    refusals = {
        f"sanboot {SERVER}/whole": "/whole: The server ignores ranges",
        "sanboot http://me:sesame@192.0.2.1/absent": "me:***@192.0.2.1/absent: The server answered "
                                                     "404",
        f"sanboot {SERVER}/signed?sesame": f"/signed: redirected to {SERVER}/absent: The server",
        f"sanboot {SERVER}/empty": "/empty: The file is empty.",
        "sanboot aoe:e0.0": "Disks of the kind aoe: are not supported.",
        f"sanboot --uuid 1234 {SERVER}/disk": '"1234" is not a UUID.',
        f"sanhook {SERVER}/disk && sanhook {SERVER}/other": "Drive 0x80 is hooked already.",
        "sanunhook && sanunhook && sanboot": "This machine has no disk 0x80.",
    }
    lab.root.script(*(f"{line} ||" for line in refusals),
                    f"sanboot --drive 0x81 -f read,{(3 << 40) - 7},7 {SERVER}/absent {SERVER}/huge",
                    f"sanboot --keep --drive 0x82 -f write,0,512,0 {SERVER}/disk ||", "echo done")
    nginx = lab.file("nginx", f"location = /whole {{ alias {lab.root.path}/disk; max_ranges 0; }}"
                              "location = /signed { return 302 /absent?$args; }")
    result = lab.boot("--via", "host", "--nginx", nginx)
    for sentence in *refusals.values(), "Trying the next path.", "The disk is read-only.":
        assert sentence in result.console, result
    assert "sesame" not in result.console
    assert f"host: read sha256 {sha256(b'the end')}" in result.lines
    assert [line for line in result.lines if line == "done" or "gone" in line][-3:] == [
        "host: drive 0x81 is gone", "done", "host: drive 0x82 is gone"]


def test_a_file_that_changes_is_an_error_also_by_a_path_that_never_saw_the_old_one(lab):
    serve_disk(lab)
    lab.root.link("other", lab.root.path / "disk")
    lab.root.script(f"sanhook {SERVER}/disk {SERVER}/other", "prompt hooked", "sanboot ||",
                    "sanboot -f read,0,512 ||", "echo done")
    with lab.start("--via", "host") as node:
        node.expect("hooked")
        disk = lab.root.path / "disk"
        with open(disk, "r+b") as file:
            os.pwrite(file.fileno(), b"new", 2 * MIB)
        os.utime(disk, (0, disk.stat().st_mtime + 2))
        node.send("\r")
        for _ in range(2):
            node.expect("/disk: The file has changed on the server.")
            node.expect("/other: This is another disk than the one that was hooked.")
        assert "sha256" not in node.wait().console


def test_a_mirror_of_another_file_does_not_take_over(lab):
    serve_disk(lab)
    serve_disk(lab, name="other")
    lab.root.script(f"sanhook {SERVER}/disk {SERVER}/other", "prompt hooked", "sanboot ||")
    with lab.start("--via", "host") as node:
        node.expect("hooked")
        (lab.root.path / "disk").unlink()
        node.send("\r")
        node.expect("/other: This is another disk than the one that was hooked.")
        assert "sha256" not in node.wait().console


@pytest.mark.full
def test_a_mirror_takes_over_and_an_expired_redirect_is_asked_for_again(lab):
    booted = serve_disk(lab)
    for name in "first", "signed1", "signed2":
        lab.root.write(name, (lab.root.path / "disk").read_bytes())
    os.utime(lab.root.path / "first", (0, 0))
    os.utime(lab.root.path / "signed2", (0, (lab.root.path / "signed1").stat().st_mtime))
    nginx = lab.file("nginx", """location = /mirror {
        if (-f $document_root/signed1) { return 302 /signed1; } return 302 /signed2; }""")
    lab.root.script(f"sanhook {SERVER}/first {SERVER}/mirror", "prompt first",
                    f"sanboot -f read,{MIB},512", "prompt signed1", "sanboot")
    with lab.start("--via", "host", "--nginx", nginx) as node:
        for name in "first", "signed1":
            node.expect(f"\n{name}")
            (lab.root.path / name).unlink()
            node.send("\r")
        node.expect(booted)


@pytest.mark.full
def test_a_lost_link_a_new_manager_and_a_restart_of_the_server_cost_no_byte(lab):
    booted, place = serve_disk(lab, 12 * MIB), lab.directory
    temporary = "".join(f"{kind}_temp_path nginx;"
                        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    lab.file("own.conf", f"""user root root; daemon off; master_process off; pid nginx.pid;
        events {{}} http {{ {temporary} access_log off; server {{ listen 8080; root root; }} }}""")
    nginx = debian_program("nginx", "nginx", "-e", "stderr", "-p", ".", "-c", "own.conf")
    runs = f"cd {quoted(place)}; {nginx}; until [ -e go ]; do sleep 0.1; done; exec {nginx}"
    lab.root.script(f"sanhook {SERVER}:8080/disk", "prompt hooked", "sanboot")
    with lab.start("--via", "host", "--wait-port", "tcp:8080", "--exec", runs,
                   "--fault", "no-cable@3MiB+2s", "--fault", "sm-failover@6MiB",
                   "--fault", "lid-change@9MiB") as node:
        node.expect("hooked")
        node.on_head(f"kill -KILL $(cat {quoted(place)}/nginx.pid)")
        node.send("\r")
        node.expect("Trying again.")
        lab.file("go", "")
        node.expect(booted)


def boot_root_path(lab, root_path, *options, more="", check=True):
    config = lab.file("dnsmasq", f'dhcp-option=option:root-path,"{root_path}"\n'
                                 f"dhcp-option=encap:175,176,1b\n{more}\n")
    return lab.boot("--via", "host", "--dnsmasq", config, *options, check=check)


def test_the_root_path_boots_alone_and_after_a_boot_file_that_comes_back(lab):
    booted = serve_disk(lab)
    result = boot_root_path(lab, "http://${next-server}/disk", "--file", "",
                            more="dhcp-option=encap:175,189,129b")
    assert booted in result.lines and "Booting from drive 0x81." in result.lines

    lab.root.script("echo the script runs")
    lines = boot_root_path(lab, f"{SERVER}/disk").lines
    assert (lines.index("host: drive 0x80 has 6144 sectors of 512 bytes")
            < lines.index("the script runs") < lines.index(booted))


@pytest.mark.full
def test_dhcp_can_skip_the_boot_keep_the_drive_and_name_the_loader(lab):
    serve_disk(lab)
    result = boot_root_path(lab, f"{SERVER}/disk", "--file", "", more="dhcp-option=encap:175,9,1b")
    assert "skip-san-boot is set" in result.console and "sha256" not in result.console

    result = boot_root_path(lab, f"{SERVER}/disk", "--file", "", check=False,
                            more="dhcp-option=encap:175,8,1b\ndhcp-option=encap:175,188,absent")
    assert "no loader absent" in result.console
    assert result.console.index("Nothing could be booted") < result.console.index("0x80 is gone")


def test_a_kept_drive_keeps_its_port_when_autoboot_fails(lab):
    booted = serve_disk(lab)
    script = lab.file("script", "#!ipxe\nset keep-san 1\nset san-filename absent\n"
                                "autoboot || sanboot\n")
    result = boot_root_path(lab, f"{SERVER}/disk", "--file", "", f"--node-args=--script {script}")
    assert "no loader absent" in result.console and booted in result.lines


@pytest.mark.full
@pytest.mark.parametrize("script", ["sanboot --no-describe || exit",
                                    "sanboot --no-describe --drive 0x80 || exit",
                                    "sanunhook && sanboot || exit"])
def test_a_root_path_leaves_a_script_its_local_disk(lab, script):
    serve_disk(lab)
    lab.root.script(script)
    result = boot_root_path(lab, f"{SERVER}/disk")
    assert "This machine has no disk 0x80." in result.console and "sha256" not in result.console


@pytest.mark.full
@pytest.mark.parametrize("command", ["sanboot", "sanboot ${root-path}"])
def test_a_script_boots_the_root_path(lab, command):
    booted = serve_disk(lab)
    lab.root.script(command, "exit")
    assert booted in boot_root_path(lab, f"{SERVER}/disk").lines


@pytest.mark.full
@pytest.mark.parametrize("command", ["exit", "exit 1", "chain leave.ipxe"])
def test_exit_leaves_without_booting_the_root_path(lab, command):
    serve_disk(lab)
    lab.root.script(command)
    lab.root.script("exit", name="leave.ipxe")
    console = boot_root_path(lab, f"{SERVER}/disk", check=False).console
    assert "Drive 0x80 is" in console
    assert "Booting from drive" not in console and "Nothing could" not in console


@pytest.mark.full
def test_a_script_that_ends_well_still_leaves_if_the_root_path_does_not_boot(lab):
    serve_disk(lab)
    lab.root.script("echo done")
    result = boot_root_path(lab, f"{SERVER}/disk", more="dhcp-option=encap:175,188,absent")
    assert "no loader absent" in result.console and "Nothing could" not in result.console


@pytest.mark.parametrize("root_path, remark", [
    ("192.0.2.1:/srv/root", False), ("nfs://192.0.2.1/srv/root", False),
    (f"{SERVER}/absent.squashfs", True)])
def test_a_root_path_for_linux_stops_no_boot(lab, root_path, remark):
    result = boot_root_path(lab, root_path)
    lab.root.assert_booted(result)
    assert ("Going on without the root path." in result.console) == remark


@pytest.mark.full
def test_require_signatures_rules_a_root_path_out(lab):
    serve_disk(lab)
    record = stamping.record(lab.directory, "--set", "require-signatures=yes")
    result = boot_root_path(lab, f"{SERVER}/disk", "--file", "", f"--node-args=--record {record}",
                            check=False)
    assert "require-signatures rules it out" in result.console and not requests(lab, "/disk")


@pytest.mark.full
def test_the_report_hides_a_secret_in_the_root_path(lab):
    lab.root.script("set root-path iscsi:me:sesame@192.0.2.1::::iqn.2000-01.lab:a", "report")
    result = lab.boot("--via", "host")
    assert "root-path:string = (hidden)" in result.console and "sesame" not in result.console
