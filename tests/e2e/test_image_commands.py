"""imgextract, the digest commands, and requests with forms and headers."""

import hashlib
import json
import random
import subprocess

import pytest

from harness import sha256
from head_programs import python_program

SERVER = "http://192.0.2.1:8080"
DIGESTS = "md5", "sha1", "sha224", "sha256", "sha384", "sha512"
CONTENT = random.Random(1).randbytes(70_000) * 20


def pack(command):
    return subprocess.run(command.split(), input=CONTENT, capture_output=True, check=True).stdout


def extract_each(lab, commands):
    lines = []
    for number, command in enumerate(commands):
        lab.root.write(f"f{number}.packed", pack(command))
        lines += [f"imgextract http://head/f{number}.packed", f"sha256sum f{number}", "imgfree"]
    return lines, [f"{sha256(CONTENT)}  f{number}" for number in range(len(commands))]


def test_what_the_real_packers_make_is_extracted(lab):
    lines, digests = extract_each(lab, [
        "gzip", "xz -1", "xz -1 --check=crc32 --x86 --lzma2=dict=1MiB", "xz -0 --check=sha256",
        "xz -0 -T2 --block-size=4096", "zstd", "zstd -1 --long=25 --no-check", "pzstd -p2 -1 -c"])
    lab.root.write("wide.xz", pack("xz --lzma2=preset=0,dict=192MiB,mf=hc3"))
    lab.root.script(*lines, "imgextract http://head/wide.xz || echo finished")
    result = lab.boot("--via", "host", "--memory", 128, until="finished")
    assert set(digests) <= set(result.lines)
    assert "Out of memory: decompressing needs 192.0 MiB" in result.console


@pytest.mark.parametrize("via", ["lkrn", pytest.param("efi", marks=pytest.mark.full)])
def test_the_libraries_run_without_an_operating_system(lab, via):
    """The two machines' CPUs differ, so SHA-256 runs once in plain code and once with SSSE3."""
    lines, digests = extract_each(lab, ["gzip", "xz -1", "zstd"])
    lab.root.write("file", CONTENT[:1000])
    lab.root.script(*lines, *(f"{name}sum file" for name in DIGESTS), "echo finished")
    digests += [f"{hashlib.new(name, CONTENT[:1000]).hexdigest()}  file" for name in DIGESTS]
    assert set(digests) <= set(lab.boot("--via", via, until="finished").lines)


def test_digests_are_printed_or_stored(lab):
    lab.root.write("file", CONTENT)
    lab.root.write("empty", b"")
    lab.root.script(*(f"{name}sum http://head/file empty" for name in DIGESTS),
                    "md5sum --set a file", "md5sum -s b:hexhyp file", "echo ${a} ${b}",
                    "md5sum absent ||", "imgfree", "kernel vmlinuz", "md5sum vmlinuz",
                    "initrd initrd.img", "boot")
    result = lab.boot("--via", "host")
    for name in DIGESTS:
        assert f"{hashlib.new(name, CONTENT).hexdigest()}  file" in result.lines
        assert f"{hashlib.new(name).hexdigest()}  empty" in result.lines
    digest = hashlib.md5(CONTENT).digest()
    assert f"{digest.hex()} {digest.hex('-')}" in result.lines
    assert "absent: TFTP server 192.0.2.1 has no such file" in result.console
    lab.root.assert_booted(result)


@pytest.fixture
def ask(lab):
    """Runs script lines. Returns the console, and the requests as the server understood them."""
    def run(*lines, how=("--via", "host")):
        log = lab.file("requests", "")
        lab.root.script(*lines, "echo finished")
        result = lab.boot(*how, "--wait-port", "tcp:8080", "--exec",
                          python_program("form_server.py", log), until="finished")
        return result.console, [json.loads(line) for line in log.read_text().splitlines()]

    return run


def header(request, name):
    return [value for key, value in request["headers"] if key.lower() == name]


def test_a_form_arrives_as_it_was_written(ask):
    console, requests = ask(
        "params", "param mac ${net0/mac}", "param a&b 1+1=2 %41 é;#?", "param empty",
        "param -H X-Token one two", "param --header user-agent mine",
        "params --name other --method put", "param --params other k v",
        f"chain {SERVER}/200?q=1##params", f"imgfetch {SERVER}/200##params",
        f"imgfetch {SERVER}/204##params=other")
    post, used_up, put = requests
    assert "the answer ran" in console
    assert (post["method"], post["query"]) == ("POST", [["q", "1"]])
    assert post["form"] == [["mac", "00:02:c9:a1:b2:c1"], ["a&b", "1+1=2 %41 é;#?"], ["empty", ""]]
    assert header(post, "content-type") == ["application/x-www-form-urlencoded"]
    assert header(post, "x-token") == ["one two"] and header(post, "user-agent") == ["mine"]
    assert (used_up["method"], header(used_up, "x-token")) == ("GET", [])
    assert (put["method"], put["form"]) == ("PUT", [["k", "v"]])


def test_an_answer_without_a_file_leaves_an_empty_image(ask):
    paths = "201", "202", "204", "200-empty"
    console, requests = ask(
        *(f"params -m POST && imgfetch {SERVER}/{path}##params" for path in paths),
        f"params -m HEAD && imgfetch {SERVER}/200##params", "imgstat")
    assert [request["method"] for request in requests] == ["POST"] * 4 + ["HEAD"]
    assert header(requests[0], "content-length") == ["0"]
    for path in *paths, "200":
        assert f"{path} : 0 bytes" in console


def test_a_redirect_keeps_only_what_it_should(ask):
    fill = "params && param k v && param -H X-Token t && imgfetch"
    _, requests = ask(f"{fill} {SERVER}/303?/200##params", f"{fill} {SERVER}/307?/200##params",
                      f"{fill} {SERVER}/308?http://head:8080/200##params")
    assert [(each["method"], each["form"], header(each, "x-token")) for each in requests[1::2]] == [
        ("GET", [], ["t"]), ("POST", [["k", "v"]], ["t"]), ("POST", [["k", "v"]], [])]


def test_bad_parameters_are_refused(ask):
    console, requests = ask(
        "param k v ||", "params --method DELETE ||", "params", "set crlf:hex 0d:0a",
        "param -H X-Tag a${crlf:string}Evil: 1 ||", "param -H a:b c ||",
        "param -H content-length 1 ||", f"imgfetch {SERVER}/200##params",
        "params -n gone && param -p gone k v && params -n gone --delete",
        f"imgfetch {SERVER}/200##params=gone")
    for sentence in ("there is no such list", "--method takes", "cannot hold a control character",
                     "cannot be the name of a header", "must set the header Content-Length"):
        assert sentence in console
    assert [(each["method"], len(each["headers"])) for each in requests] == [("GET", 4)] * 2


@pytest.mark.full
def test_the_server_reads_an_asset_tag_unchanged(ask):
    _, requests = ask("set p key=${asset}&n=1", f"imgfetch {SERVER}/200?${{p}}",
                      how=("--via", "lkrn", "--node-args=-smbios type=3,asset=A&B+C"))
    assert requests[0]["query"] == [["key", "A&B+C"], ["n", "1"]]
