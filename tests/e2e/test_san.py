"""Remote disks by HTTP, from nginx to the host build."""

from harness import sha256

SERVER = "http://192.0.2.1"


def test_a_disk_of_an_odd_length_is_read_whole(lab):
    lab.root.random_file("disk", 9_000_001)
    content = (lab.root.path / "disk").read_bytes()
    lab.root.script(f"sanboot {SERVER}/disk")
    result = lab.boot("--via", "host")
    assert f"host: disk sha256 {sha256(content + bytes(-len(content) % 512))}" in result.lines
    assert (lab.logs / "access.log").read_text().count("GET /disk") < 12
