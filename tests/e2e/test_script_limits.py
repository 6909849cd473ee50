"""The deepest nesting on the firmware's real stack, which under a BIOS ends at a guard page."""

import pytest

DEPTH = 32


def nest_to_the_limit(lab, *at_the_bottom):
    """By autoboot, which takes more stack for each level than chain does."""
    # Stored as bytes, so that each reference is expanded only when it is used.
    references = [f"set v{n}:hexraw " + f"${{v{n - 1}:string}}".encode().hex()
                  for n in range(2, DEPTH + 1)]
    lab.root.script("inc depth", f"iseq ${{depth}} {DEPTH} && goto bottom ||", "autoboot", "exit",
                    ":bottom", "set v1 end", *references, f"echo reached ${{v{DEPTH}:string}}",
                    "chain demo.ipxe || echo refused at ${depth}", *at_the_bottom)


def assert_limit_was_reached(result):
    assert {"reached end", f"refused at {DEPTH}"} <= set(result.lines), result
    assert f"scripts are nested more than {DEPTH} deep" in result.console


def test_the_bios_stack_holds_the_deepest_nesting(lab):
    nest_to_the_limit(lab, "initrd http://head.lab/initrd.img", "echo downloaded")
    result = lab.boot("--via", "lkrn", until="downloaded")
    assert_limit_was_reached(result)
    assert "downloaded" in result.lines


@pytest.mark.slow
def test_linux_boots_from_the_deepest_nesting_under_uefi(lab):
    """The kernel's stub runs on the same stack."""
    nest_to_the_limit(lab, *(lab.root.path / "demo.ipxe").read_text().splitlines())
    result = lab.boot("--via", "efi")
    assert_limit_was_reached(result)
    lab.root.assert_booted(result)
