"""nfs:// against Linux's NFS server, on the Linux head.

A head costs many seconds to boot, so each test checks many things.
"""

import contextlib
import gzip
import hashlib
import random
import re
import time

import pytest
from harness import CTRL_C, WAIT_S, demo, sha256
from kernel_log import kernel_warnings

MIB = 1 << 20
WRITTEN = "node0.hca0.remote_write_bytes"
NO_RDMA = "192.0.2.1 offers no RDMA on port 20049. Using NFS over TCP."
EXPORT = "exportfs -o ro,no_subtree_check"


def start(lab, *arguments):
    """DHCP names a script on NFS, which ends in the shell."""
    lab.root.script("shell", "chain demo.ipxe")
    return lab.start("--head", "linux", "--nfs", "--via", "host",
                     "--file", "nfs://head/srv/boot.ipxe", *arguments)


def begin(node, command):
    node.send(f"{command} && echo =good || echo =bad\r")


def outcome(node):
    text = node.expect(re.compile(r"^=(good|bad)$", re.MULTILINE))
    good = node.match[1] == "good"
    node.expect("ibboot>")
    return good, text


def succeeds(node, command):
    begin(node, command)
    good, text = outcome(node)
    assert good, text
    return text


def fetches(node, path, digest):
    return succeeds(node, f"imgfetch --sha256 {digest} nfs://head/{path} && imgfree")


def refuses(node, path, sentence):
    node.send(f"imgfetch nfs://head/{path}\r")
    text = node.expect("ibboot>")
    assert sentence in text and "Trying again" not in text, text


def assert_server_keeps_nothing(node):
    assert node.on_head("ls /proc/fs/nfsd/clients").split() == []
    assert node.stats()["node0.hca0.remote_regions"] == 0
    assert kernel_warnings(node.on_head("dmesg -r | grep -v v4recovery")) == []  # a notice


@pytest.mark.full
def test_files_links_refusals_and_tcp(lab):
    big, small = lab.root.random_file("big", 9 * MIB + 3), lab.root.random_file("a b/c%d", 5)
    lab.root.write("empty", b"")
    packed = lab.root.write("big.gz", gzip.compress((lab.root.path / "big").read_bytes(), 1))
    with start(lab) as node:
        node.expect("ibboot>")
        before = node.stats()
        assert "TCP" not in fetches(node, "srv/big", big)
        after = node.stats()
        assert after[WRITTEN] - before[WRITTEN] == 9 * MIB + 3
        fetches(node, "srv/a%20b/c%25d", small)
        fetches(node, "srv/empty", sha256(b""))
        assert big in succeeds(node, f"imgextract --sha256 {sha256(packed.read_bytes())} "
                                     "nfs://192.0.2.1:20049/srv/big.gz && sha256sum big")

        node.on_head("cd /srv; ln -s 'a b' directory; ln -s '../directory/c%d' 'a b/relative'; "
                     "ln -s /srv/directory/relative absolute; ln -s loop loop; mkfifo pipe; "
                     "ln -s /etc/passwd outside; "
                     "ln -s $(printf './%.0s' $(seq 2040))absolute long; "
                     "cp empty secret; echo 1 >>secret; chown 7 secret; chmod 600 secret; "
                     "mkdir -m 700 closed; touch closed/file")
        for path in "directory/c%25d", "directory/relative", "absolute", "long":
            fetches(node, f"srv/{path}", small)
        for path, sentence in [("srv/loop", 'link "loop" is in a loop'),
                               ("srv/outside", 'has no "etc" there, or does not export it'),
                               ("etc/passwd", 'has no "etc" there, or does not export it'),
                               ("srv/absent", 'has no "absent" there'),
                               ("srv/secret", 'denies access to "/srv/secret"'),
                               ("srv/closed/file", 'denies access to "file"'),
                               ("srv/big/more", '"big" is not a directory'),
                               ("srv/directory", "That is a directory"),
                               ("srv/pipe", "That is a device or the like")]:
            refuses(node, path, sentence)
        succeeds(node, "set uid 7 && imgfetch nfs://head/srv/secret && clear uid")
        assert_server_keeps_nothing(node)

        node.on_head("exportfs -ua")
        refuses(node, "srv/big", "Check that /etc/exports admits it")
        node.on_head(f"{EXPORT},fsid=0 192.0.2.0/24:/srv")
        for path in "directory/relative", "srv/directory/relative", "absolute":
            fetches(node, path, small)
        refuses(node, "other/big", 'has no "other" there')

        node.on_head("/lab/service.sh nfs restart tcp --no-nfs-version 4.1")
        refuses(node, "big", "does not offer NFS 4.1")
        node.on_head("/lab/service.sh nfs restart tcp --nfs-version 4.1")
        before = node.stats()
        fetches(node, "big", big)
        fetches(node, "absolute", small)
        assert node.stats()[WRITTEN] == before[WRITTEN]
        assert node.result().console.count(NO_RDMA) == 1
        assert_server_keeps_nothing(node)

        node.on_head("/lab/service.sh nfs restart")
        node.send("imgfree && exit\r")
        result = node.wait()
    lab.root.assert_booted(result)


@contextlib.contextmanager
def in_mid_download(node):
    """Of /srv/data. Inside the block the fabric loses all data, so it cannot end early."""
    before = node.stats()
    node.fault("loss=100%@17MiB")
    begin(node, "imgfetch nfs://head/srv/data && sha256sum data && imgfree")
    deadline = time.monotonic() + WAIT_S
    while node.stats()["fault_lost"] == before["fault_lost"]:
        assert time.monotonic() < deadline
        time.sleep(0.02)
    yield
    node.fault("none")


@pytest.mark.full
def test_restarts_changes_and_ctrl_c(lab):
    data = lab.root.write("data", random.Random(1).randbytes(27 * MIB)).read_bytes()
    with start(lab, "--hca", "tavor") as node:
        node.expect("ibboot>")
        before = node.stats()[WRITTEN]
        with in_mid_download(node):
            node.on_head("exportfs -ua")  # as systemd does, and so the rest has to wait
        node.on_head("/lab/service.sh nfs stop")
        node.expect("port 2049 refused the connection")
        node.on_head("exportfs -a && /lab/service.sh nfs start")
        text = outcome(node)[1]
        assert sha256(data) in text and "starts again" not in text
        assert node.stats()[WRITTEN] - before <= len(data) + 16 * MIB

        for change, data in [("printf new | dd of=data conv=notrunc", b"new" + data[3:]),
                             ("cp data next && printf NEW | dd of=next conv=notrunc && "
                              "mv next data", b"NEW" + data[3:])]:
            with in_mid_download(node):
                node.on_head(f"cd /srv && {change}")
            text = outcome(node)[1]
            assert sha256(data) in text and "starts again" in text
        assert_server_keeps_nothing(node)

        with in_mid_download(node):
            assert node.stats()["node0.hca0.remote_regions"] > 0
            node.send(CTRL_C)
            assert "nfs://head/srv/data: 27.0 MiB" not in node.expect("ibboot>")
            assert node.stats()["node0.hca0.remote_regions"] == 0


@pytest.mark.parametrize("via, hca", [
    *(pytest.param(*case, marks=pytest.mark.full)
      for case in [("rom", "arbel"), ("efi", "connectx5"), ("host", "ehca")]),
    *(pytest.param(*case, marks=pytest.mark.slow)
      for case in [("efi-rom", "hermon"), ("lkrn", "connectib"), ("host", "sinai")])])
def test_linux_boots_and_all_of_it_came_by_rdma_write(lab, via, hca):
    script = lab.root.script(f"kernel vmlinuz {demo.KERNEL_ARGUMENTS}", "initrd ../srv/initrd.img",
                             "boot")
    result = lab.boot("--head", "linux", "--nfs", "--via", via, "--hca", hca,
                      "--file", "nfs://head.lab/srv/boot.ipxe")
    lab.root.assert_booted(result)
    files = script, lab.root.path / "vmlinuz", lab.root.path / "initrd.img"
    assert result.stats[WRITTEN] == sum(file.stat().st_size for file in files)
    assert result.stats["node0.hca0.remote_refusals"] == 0


@pytest.mark.slow
def test_an_ethernet_port_takes_tcp(lab):
    lab.root.script("initrd initrd.img", "boot vmlinuz")
    result = lab.boot("--head", "linux", "--nfs", "tcp", "--via", "host",
                      "--hca", "hermon,port1=eth", "--file", "nfs://192.0.2.1/srv/boot.ipxe")
    lab.root.assert_booted(result)
    assert result.console.count("net0 cannot do RDMA. Using NFS over TCP.") == 1


@pytest.mark.slow
def test_a_file_of_over_4_gib(lab):
    digest = hashlib.sha256()
    for _ in range(4097):
        digest.update(bytes(MIB))
    digest.update(b"end")
    with start(lab, "--memory", 4600, "--timeout", 3000) as node:
        node.expect("ibboot>")
        node.on_head("truncate -s 4097M /srv/huge && printf end >>/srv/huge")
        node.send(f"imgfetch --sha256 {digest.hexdigest()} nfs://head/srv/huge\r")
        assert "huge: 4.0 GiB in" in node.expect("ibboot>", timeout=3000)
        assert node.stats()[WRITTEN] > 4097 * MIB
