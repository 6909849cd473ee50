import subprocess
from pathlib import Path

import pytest

CHECK = Path(__file__).resolve().parents[2] / "util" / "check-layers"
DRIVER = "src/drivers/hermon/qp.c"
TREE = {
    "src/include/ipxe/span.h": "bool span_take(void);\n",
    "src/lib/span.c": "bool span_take(void)\n{\n}\n",
    "src/include/ipxe/tcp.h": "struct tcp;\nextern struct list sockets;\n",
    "src/net/tcp.c": "struct list sockets = {};\n",
    "src/include/ipxe/verbs.h": "struct qp *ib_create_qp(int a,\n\tint b);\n",
    "src/net/verbs.c": "struct qp *ib_create_qp(int a,\n\tint b)\n{\n}\n",
    "src/include/ipxe/inline.h": "#include <ipxe/tcp.h>\n",
    "src/include/ipxe/platform.h": "int platform_time(void);\n",
    "src/platform/bios/time.c": "int platform_time(void)\n{\n}\n",
    "src/config/all.image": "file: all\nplatform: bios\ndrivers/hermon\ndrivers/arbel\n",
    "src/drivers/hermon/feature": "name: Hermon\nneeds: drivers/hcr\n",
    "src/drivers/arbel/feature": "name: Arbel\n",
    "src/drivers/hcr/feature": "name: commands\n",
    **dict.fromkeys(["src/drivers/hcr/cmd.h", "src/drivers/arbel/prm.h", "src/core/own.h",
                     "src/arch/x86/cpu.h", "util/lab/wire/packet.h"], ""),
}


def check(root, files):
    for name, text in {**TREE, **files}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return subprocess.run([CHECK, root], capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize("source, include, complaint", [
    ("src/boot/a.c", "<ipxe/tcp.h>", ""),
    ("src/lib/a.c", "<ipxe/platform.h>", ""),
    ("src/platform/bios/a.c", '"../../arch/x86/cpu.h"', ""),
    (DRIVER, "<ipxe/verbs.h>", ""),
    (DRIVER, '"../hcr/cmd.h"', ""),
    ("util/lab/engine/a.c", '"wire/packet.h"', ""),
    ("src/core/a.c", "<ipxe/tcp.h>", "core is below net"),
    ("src/core/a.c", "<ipxe/inline.h>", "core is below net"),
    (DRIVER, "<ipxe/tcp.h>", "only the verbs part"),
    (DRIVER, '"../arbel/prm.h"', "only a feature that needs it"),
    ("src/drivers/a.c", '"hcr/cmd.h"', "only a feature that needs it"),
    ("src/net/a.c", '"../core/own.h"', "crosses a folder"),
    ("src/platform/efi/a.c", '"../../arch/x86/cpu.h"', "crosses a folder"),
    ("src/new/a.c", "<ipxe/span.h>", "no layer"),
    ("util/lab/a.c", "<ipxe/span.h>", "share no definition"),
])
def test_each_rule(tmp_path, source, include, complaint):
    result = check(tmp_path, {source: f"#include {include}\n"})
    assert result.returncode == bool(complaint), result.stderr
    assert complaint in result.stderr


def test_a_header_moves_with_its_definitions(tmp_path):
    result = check(tmp_path, {"src/lib/span.c": "#include <ipxe/span.h>\n",
                              "src/shell/span.c": TREE["src/lib/span.c"]})
    assert "lib is below shell" in result.stderr
