import subprocess
from pathlib import Path

import pytest

CHECK = Path(__file__).resolve().parents[2] / "util" / "check-layers"
HEADERS = ["src/include/ipxe/" + name for name in ("span.h", "tcp.h", "verbs.h", "new.h")] + [
    "src/drivers/infiniband/hcr/cmd.h", "src/drivers/infiniband/arbel/prm.h", "src/core/own.h"]
DRIVER = "src/drivers/infiniband/hermon/qp.c"


@pytest.mark.parametrize("source, include, complaint", [
    ("src/boot/a.c", "<ipxe/tcp.h>", ""),
    (DRIVER, "<ipxe/verbs.h>", ""),
    (DRIVER, '"../hcr/cmd.h"', ""),
    ("src/core/a.c", "<ipxe/tcp.h>", "core is below net"),
    ("src/include/ipxe/span.h", "<ipxe/tcp.h>", "lib is below net"),
    (DRIVER, "<ipxe/tcp.h>", "only the verbs part"),
    (DRIVER, '"../arbel/prm.h"', "never see one another"),
    ("src/net/a.c", '"../core/own.h"', "crosses a folder"),
    ("src/net/a.c", "<ipxe/new.h>", "has no layer"),
    ("util/lab/a.c", "<ipxe/span.h>", "share no definition"),
])
def test_each_rule(tmp_path, source, include, complaint):
    for name in [*HEADERS, source]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / source).write_text(f"#include {include}\n")
    result = subprocess.run([CHECK, tmp_path], capture_output=True, text=True, timeout=60)
    assert result.returncode == bool(complaint)
    assert complaint in result.stderr
