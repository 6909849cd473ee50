"""The lab around an eHCA: which machines may hold one, the card's faults, and the Linux head."""

import pytest

EHCA = ("--via", "host", "--hca", "ehca")


@pytest.mark.parametrize("arguments, words", [
    (("--via", "lkrn", "--hca", "ehca"), "--hca ehca needs --via host or --via ofw"),
    ((*EHCA, "--model", "port1=eth"), "only InfiniBand"),
    ((*EHCA, "--model", "log_pkeys=5"), "at most 16 P_Keys"),
])
def test_an_impossible_adapter_is_refused(lab, arguments, words):
    result = lab.boot(*arguments, check=False)
    assert result.status in (1, 2) and words in result.log, result


def test_a_failed_call_reaches_the_driver(lab):
    result = lab.boot("--via", "host", "--hca", "ehca,trace=1", "--fault", "command-fail=1",
                      until="hardware fault (status -1)")
    first_call = next(line for line in result.log.splitlines() if ": H_" in line)
    assert first_call.endswith(": -1")


@pytest.mark.full
def test_the_linux_head_has_a_mellanox_card_and_serves_an_ehca(lab):
    digest = lab.root.random_file("data", 2 << 20)
    lab.root.script(f"imgfetch --sha256 {digest} http://head/data", "ifstat", "prompt intact")
    with lab.start(*EHCA, "--head", "linux", "--ipoib-mode", "connected") as run:
        run.expect("connections: 2")
        run.expect("intact")
        assert "mlx4_0" in run.on_head("ls /sys/class/infiniband")
        assert "IBM eHCA" in run.on_head("ibnetdiscover")
