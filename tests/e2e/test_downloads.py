"""HTTP against servers that misbehave: every byte right, or a sentence and a catchable failure."""

import gzip
import hashlib
import lzma
import random
import re
import struct
import subprocess
import zlib

import pytest

from harness import sha256
from head_programs import debian_program, python_program, quoted

SERVER = "http://192.0.2.1:8080"
SIZE = 3_000_000


@pytest.fixture
def moody(lab):
    """Runs script lines. The result's .requests are (path, first byte asked for, client port)."""
    def run(*lines, until="the script ended"):
        log = lab.directory / "requests"
        lab.root.script(*lines, "echo the script ended")
        result = lab.boot("--via", "host", "--wait-port", "tcp:8080", "--exec",
                          python_program("moody_server.py", lab.root.path, log), until=until)
        result.requests = [(path, int(start), port) for path, start, port
                           in map(str.split, log.read_text().splitlines())]
        return result

    run.digest = lab.root.random_file("file", SIZE)
    return run


def get(mood, digest, name="file"):
    return f"imgfetch --sha256 {digest} {SERVER}/{mood}/{name}"


def refuse(mood, name="file", options=""):
    return f"imgfetch {options} {SERVER}/{mood}/{name} && echo ACCEPTED {mood}/{name} ||"


def starts(result, mood):
    return [start for path, start, _ in result.requests if path.startswith(f"/{mood}/")]


def test_each_framing_on_kept_connections(moody):
    moods = ["plain", "chunked", "forgetful", "plain", "redirect", "unframed"]
    result = moody(*(get(mood, moody.digest) for mood in moods))
    ports = [port for _, _, port in result.requests]
    assert ports[0] == ports[1] == ports[2] != ports[3]
    assert "Trying again" not in result.console
    assert re.search(r"/chunked/file: 2\.8 MiB in \d+\.\d+ s \(\d+\.\d [KMG]iB/s\)", result.console)


def test_a_broken_download_resumes_only_where_that_is_safe(moody):
    moods = ["reset", "no_ranges", "no_validator", "changed", "changed_unchecked"]
    result = moody(*(get(mood, moody.digest) for mood in moods))
    assert starts(result, "reset")[0] == 0 < starts(result, "reset")[1]
    assert starts(result, "no_ranges") == starts(result, "changed") == [0, SIZE // 2]
    assert starts(result, "no_validator") == [0, 0]
    assert starts(result, "changed_unchecked") == [0, SIZE // 2, 0]


def test_nginx_is_killed_and_restarted_in_mid_download(lab):
    digest, place = lab.root.random_file("file", SIZE), lab.directory
    temporary = "".join(f"{kind}_temp_path nginx;"
                        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    for name, rate in ("crawling", "10k"), ("restarted", "0"):
        lab.file(name, f"""
            user root root; daemon off; master_process off; pid nginx.pid; events {{}}
            http {{ {temporary} access_log {name}.log;
                    server {{ listen 8080; root {lab.root.path.relative_to(place)};
                              limit_rate {rate}; limit_rate_after 1m; }} }}""")
    nginx = debian_program("nginx", "nginx", "-e", "stderr", "-p", ".", "-c")
    runs = f"cd {quoted(place)}; {nginx} crawling; sleep 1; exec {nginx} restarted"
    lab.root.script(f"imgfetch --sha256 {digest} {SERVER}/file", "echo all bytes right", "shell")
    with lab.start("--via", "host", "--wait-port", "tcp:8080", "--exec", runs) as node:
        node.expect(re.compile(r"file: [3-9]\d% of"))
        node.on_head(f"kill -KILL $(cat {quoted(place)}/nginx.pid)")
        node.expect("Trying again")
        node.expect("all bytes right")
    status, length = re.search(r'" (\d+) (\d+) ', (place / "restarted.log").read_text()).groups()
    assert status == "206" and 0 < int(length) < SIZE * 0.7


def test_a_server_that_goes_down_between_two_files_is_waited_for(lab):
    lab.root.script("imgfetch http://head/boot.ipxe", "prompt between",
                    "imgfetch http://head:81/boot.ipxe ||", "imgfetch http://head/boot.ipxe")
    with lab.start("--via", "host") as node:
        node.expect("between")
        node.on_head('kill -KILL $(cat "$IBLAB_SCRATCH/nginx.pid")')
        node.send("\r")
        node.expect("Gave up after 3 tries")
        for _ in range(3):
            node.expect("Trying again")


def test_a_stalled_or_busy_server_is_waited_for(moody):
    result = moody(get("stall", moody.digest), get("busy", moody.digest))
    assert "The server sent nothing for 12 s. Trying again" in result.console
    assert re.search(r"file: (49|50)% of 2\.8 MiB, .*/s", result.raw.decode())
    assert starts(result, "stall") == [0, SIZE // 2]
    assert result.console.count("503 Service Unavailable. Trying again in 2.") >= 1


def test_failures_are_bounded_named_and_catchable(moody):
    result = moody("set download-retries 2", refuse("short"), refuse("loop"), refuse("huge"),
                   refuse("mute", options="--timeout 1000"),
                   refuse("plain", options="--sha256 " + "0" * 64),
                   "imgfetch http://192.0.2.1/missing ||", "imgfetch http://192.0.2.1:81/x ||",
                   "imgfetch ftp://192.0.2.1/x ||", "imgstat")
    assert "ACCEPTED" not in result.console
    for sentence in [f"ended short, after {SIZE - 1} of {SIZE} bytes. Gave up after 3 tries.",
                     "Too many redirects", "Out of memory: the file has 5.0 GiB, but only",
                     "The server sent nothing for 1 s.", f"its SHA-256 is {moody.digest}",
                     "http://192.0.2.1/missing: The server answered 404 Not Found.",
                     "refused", "ftp is not supported"]:
        assert sentence in result.console
    assert len(starts(result, "short")) == 3
    assert len(starts(result, "loop")) == 21
    assert not re.search(r"^file : ", result.console, re.MULTILINE), "a failed image stayed loaded"


def test_a_body_of_unknown_length_is_checked_against_its_format(lab, moody):
    content = random.Random(1).randbytes(300_000) + bytes(300_000)
    lab.root.extra_initrd("cpio", 100_000)
    archive = (lab.root.path / "cpio").read_bytes()
    files = {
        "gzip": gzip.compress(content),
        "xz": lzma.compress(content),
        "zstd": subprocess.run(["zstd"], input=content, capture_output=True, check=True).stdout,
        "cpio": archive,
        "mixed": archive + bytes(-len(archive) % 512) + gzip.compress(content),
        "gzip_first": gzip.compress(b"small") + bytes(3) + archive,
        "xz_first": lzma.compress(b"small") + archive,
        "kernel": (lab.root.path / "vmlinuz").read_bytes(),
    }
    lines = ["set download-retries 0"]
    for name, data in files.items():
        lab.root.write(name, data)
        lines += [get("unframed", sha256(data), name), refuse("unframed_short", name)]
    result = moody(*lines)
    assert "ACCEPTED" not in result.console
    assert result.console.count("data is incomplete") == 7
    assert "The kernel is truncated" in result.console


def test_extraction_resumes_in_mid_stream(lab, moody):
    content = random.Random(2).randbytes(1_000_000) * 3
    lab.root.write("packed.gz", gzip.compress(content))
    result = moody(f"imgextract {SERVER}/reset/packed.gz", "kernel vmlinuz", "boot", until=None)
    assert f"host: initrd sha256 {sha256(content)}" in result.console
    assert starts(result, "reset")[1] > 0


@pytest.mark.slow
def test_extraction_is_right_past_4_gib(lab):
    """One gzip member, whose length field has wrapped. A full flush lets a block be repeated."""
    piece, count = random.Random(3).randbytes(4099) * 256, 4200
    packer = zlib.compressobj(wbits=-zlib.MAX_WBITS)
    block = packer.compress(piece) + packer.flush(zlib.Z_FULL_FLUSH)
    digest, crc = hashlib.sha256(), 0
    for _ in range(count):
        digest.update(piece)
        crc = zlib.crc32(piece, crc)
    lab.root.write("large.gz", gzip.compress(b"")[:10] + block * count + packer.flush()
                   + struct.pack("<II", crc, len(piece) * count % (1 << 32)))
    lab.root.script("imgextract http://${next-server}/large.gz", "chain vmlinuz")
    result = lab.boot("--via", "host", "--memory", 4400)
    assert f"host: initrd sha256 {digest.hexdigest()}" in result.console
