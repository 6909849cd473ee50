"""The Linux head's NFS server and SRP target under their witnesses: Debian's Linux and iPXE.

None of our firmware runs here. A broken rule ends a run, so each test also shows that the models
bear what these servers do.
"""

import random
import re

import dma_report
import pytest
from harness import IPXE_LKRN, sha256
from lab.launcher import srp

full, slow = pytest.mark.full, pytest.mark.slow
HUGE_BYTES = 3 << 40
# Each model lacks fast registration, so the initiator gives the target one key for all memory.
LOAD_INITIATOR = "/lab/load_module.sh sd_mod; /lab/load_module.sh ib_srp never_register=1"

# Reads the second sector by INT 13h, and prints it up to its first zero byte.
BOOT_SECTOR = bytes.fromhex(
    "31c0 8ed8 8ec0"  # xor ax, ax; mov ds, ax; mov es, ax
    "b80102 b90200 b600 bb007e cd13"  # one sector, the second, to 0x7e00
    "be007e"  # mov si, 0x7e00
    "ac 84c0 74fe"  # lodsb; test al, al; stay here at the end
    "b40e bb0700 cd10 ebf2"  # print it, and go on
).ljust(510, b"\0") + b"\x55\xaa"


def log_in():
    *_, gid, _, service, _, extension, guid = srp.root_path().split(":")
    return (f"echo id_ext={extension},ioc_guid={guid},dgid={gid},pkey=ffff,service_id={service} "
            "| tee /sys/class/infiniband_srp/srp-*-1/add_target")


def on_node(run, command):
    """Its exit status and its output."""
    run.send(f"{command}; echo status $?\\.\n")
    output = run.expect(re.compile(r"status (\d+)\."))
    return int(run.match[1]), output


def output_of(run, command):
    status, output = on_node(run, command)
    assert status == 0, output
    return output


def disk(lun):
    """The name of a LUN's device, once Linux has found it."""
    place = f"/sys/class/scsi_disk/*:{lun}/device/block"
    return f"$(until [ -b /dev/$(ls {place}) ]; do sleep 0.2; done 2>&-; echo /dev/$(ls {place}))"


@pytest.mark.parametrize("hca", [
    pytest.param("hermon", marks=full),
    pytest.param("connectx5", marks=full),
    *(pytest.param(hca, marks=slow) for hca in ("connectx3", "arbel", "tavor", "connectib")),
])
def test_linux_reads_and_writes_what_the_head_serves(lab, hca):
    digest = lab.root.random_file("data", 3 << 20)
    content = random.Random(hca).randbytes(4 << 20)
    small, huge = lab.directory / "a,b.img", lab.directory / "huge.img"
    small.write_bytes(content)
    with open(huge, "wb") as file:
        file.seek(HUGE_BYTES - 4096)
        file.write(content[:4096])
    with lab.start("--head", "linux", "--via", "linux", "--hca", hca, "--nfs", "--uftp",
                   "--srp", small, "--srp", f"{huge},block=4096,ro") as run:
        run.expect("~ # ")
        assert f"huge.img is {srp.root_path(1)}" in run.result().log
        assert "UFTP version" in run.head("uftp -I lo /dev/null").text

        # A refused login leaves sends on a QP that never reached RTS, and waits for their flush.
        run.on_head("/lab/service.sh srp restart 0002:c903:0000:0001")
        output_of(run, LOAD_INITIATOR)
        assert on_node(run, log_in())[0] != 0
        assert "SRP LOGIN from" in output_of(run, "dmesg | grep REJECTED")
        run.on_head("/lab/service.sh srp restart")

        output_of(run, log_in())
        assert sha256(content) in output_of(run, f"sha256sum {disk(0)}")
        last_block = f"dd if={disk(1)} bs=4096 skip={HUGE_BYTES // 4096 - 1} | sha256sum"
        assert sha256(content[:4096]) in output_of(run, last_block)
        assert on_node(run, f"echo changed >{disk(1)}")[0] != 0
        output_of(run, f"d={disk(0)}; dd if=$d of=$d bs=1M count=2 seek=2 conv=fsync")
        assert small.read_bytes() == 2 * content[:2 << 20]

        assert "rdma 20049" in run.on_head("cat /proc/fs/nfsd/portlist")
        assert "/srv 192.0.2.0/24" in run.on_head("showmount --exports 192.0.2.1")
        run.on_head("mkdir /tmp/more; echo second export >/tmp/more/file; "
                    "exportfs -o ro,fsid=2 192.0.2.0/24:/tmp/more; /lab/service.sh nfs restart tcp")
        assert "rdma" not in run.on_head("cat /proc/fs/nfsd/portlist")
        output_of(run, "/lab/load_module.sh nfsv4; mkdir /mnt; mount -t nfs4 -o "
                       "vers=4.1,addr=192.0.2.1,clientaddr=192.0.2.2 192.0.2.1:/ /mnt")
        # Linux's client opens a file, which it may not do in the server's grace period.
        run.on_head("echo Y >/proc/fs/nfsd/v4_end_grace")
        assert digest in output_of(run, "sha256sum /mnt/srv/data")
        assert "second export" in output_of(run, "cat /mnt/tmp/more/file")
        assert "rsize=1048576" in output_of(run, "grep /mnt /proc/mounts")
        assert "Call Trace" not in run.on_head("dmesg")


@pytest.mark.parametrize("hca", [pytest.param("arbel", marks=full),
                                 pytest.param("hermon", marks=slow)])
def test_ipxe_boots_from_a_disk(lab, hca):
    text = random.Random(hca).randbytes(30).hex()
    image = lab.directory / "disk.img"
    # iPXE cannot read a disk below one cylinder. The BIOS holds back the last character printed.
    image.write_bytes((BOOT_SECTOR + f"{text}...".encode()).ljust(8 << 20, b"\0"))
    lab.root.script(f"sanboot {srp.root_path()}")
    with lab.start("--head", "linux", "--firmware", IPXE_LKRN, "--hca", hca, "--lossless",
                   "--srp", image) as run:
        run.expect(text)
        # The card put both sectors in place itself, and iPXE's key opens all memory to the target.
        report = dma_report.ask(run)
        assert (0x7c00, 0x8000) in report.wrote
        assert (0, (1 << 64) - 1, "remote-write") in report.reaches
        assert {what for _, _, what in report.reaches} >= {"firmware", "queue", "buffer"}
        dma_report.mark(run)
        assert dma_report.overlaps(dma_report.ask(run).wrote, [(0x7c00, 0x8000)]) == []


@pytest.mark.parametrize("spec, message", [
    ("disk,block=500", "'500' is not a block size"),
    ("disk,block=4096", "whole blocks of 4096 bytes"),
    ("disk,rw", "is not a file"),
    ("disk,ro", "need --head linux"),
])
def test_a_disk_that_cannot_be_served_is_refused(lab, spec, message):
    lab.file("disk", 512 * "x")
    result = lab.boot("--srp", lab.directory / spec, check=False)
    assert result.status == 2 and message in result.log
