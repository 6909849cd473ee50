"""TFTP against real servers. --sha256 makes the firmware refuse any wrong byte."""

from tftp_servers import atftpd

PORT = 6969


def fetch(lab, name, size, port=69):
    digest = lab.root.random_file(name, size)
    return (f"imgfetch --sha256 {digest} tftp://${{next-server}}:{port}/{name} && "
            f"echo got {name} || echo lost {name}")


def test_dnsmasq_with_edge_sizes_a_missing_file_and_a_closed_port(lab):
    sizes = [1, 2012, 4024, 3_000_000]
    lab.root.script(*(fetch(lab, f"f{size}", size) for size in sizes),
                    "set download-retries 0",
                    f"imgfetch tftp://head.lab:{PORT}/f1 || echo caught", "imgfetch absent")
    result = lab.boot("--via", "host", until="has no such file")
    for size in sizes:
        assert f"got f{size}" in result.lines, result
    assert "caught" in result.lines, result


def test_dnsmasq_without_options_wraps_its_block_numbers(lab):
    lab.root.script(fetch(lab, "big", 66_000 * 512), "echo finished")
    result = lab.boot("--via", "host", "--dnsmasq", lab.file("plain.conf", "tftp-no-blocksize\n"),
                      until="finished")
    assert "got big" in result.lines, result


def test_atftpd_sends_windows_of_large_blocks_also_under_loss(lab):
    size = 4_000_000
    lab.root.script("prompt ready", fetch(lab, "clean", size, PORT), "prompt ready",
                    fetch(lab, "lossy", size // 8, PORT), "shell")
    with lab.start("--via", "host", *atftpd(PORT)) as node:
        node.expect("ready")
        before = node.stats()["node0.hca0.tx_packets"]
        node.send("\r")
        node.expect("got clean")
        # One acknowledgement for each block would make 247, and for each packet 2,000.
        assert node.stats()["node0.hca0.tx_packets"] - before < 150
        node.expect("ready")
        for fault in "loss=2", "duplicate=2", "reorder=2":
            node.fault(fault)
        node.send("\r")
        node.expect("got lossy")
