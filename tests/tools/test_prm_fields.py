"""The compiler refuses a hardware field that is misplaced or used on the wrong layout."""

import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
PREAMBLE = """
#include "drivers/infiniband/prm/prm.h"
PRM_LAYOUT(first, 8);
PRM_LAYOUT(second, 8);
PRM_FIELD(struct first, FLAG, 4, 3, 3);
PRM_FIELD64(struct first, ADDRESS, 0);
"""


def compile_errors(source):
    command = ["gcc", "-std=gnu11", "-fsyntax-only", "-Isrc", "-Isrc/include", "-xc", "-"]
    result = subprocess.run(command, input=PREAMBLE + source, cwd=CHECKOUT, text=True,
                            capture_output=True, timeout=120)
    return result.stderr if result.returncode else ""


def test_a_field_on_its_own_layout_compiles():
    assert compile_errors("int f(const struct first *p) { return prm_get(p, FLAG); }") == ""


@pytest.mark.parametrize("source, words", [
    ("void f(struct second *p) { prm_set(p, FLAG, 1); }", "_Generic"),
    ("void f(struct first *p) { prm_set(p, ADDRESS, 1); }", "ADDRESS_in"),
    ("PRM_FIELD(struct first, BEYOND, 8, 0, 0);", 'assertion failed: "BEYOND"'),
    ("PRM_FIELD(struct first, ASKEW, 2, 0, 0);", 'assertion failed: "ASKEW"'),
    ("PRM_FIELD(struct first, BACKWARDS, 0, 1, 2);", 'assertion failed: "BACKWARDS"'),
    ("PRM_FIELD64(struct first, HALF_OUT, 4);", 'assertion failed: "HALF_OUT"'),
])
def test_a_mistake_does_not_compile(source, words):
    assert words in compile_errors(source)
