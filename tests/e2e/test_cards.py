"""Whole boots on the less usual cards, with the firmware as a Linux process."""

import pytest


@pytest.mark.parametrize("card", [
    "tavor,device_id=0x5a44",
    "tavor,ddr_hidden=1",
    "arbel,log_ddr_bytes=27,left_running=1",
    "connectx3,device_id=0x1007,port1=vpi-eth,cabled=12",
])
def test_boots(lab, card):
    lab.root.script("chain demo.ipxe")
    lab.root.assert_booted(lab.boot("--via", "host", "--hca", card))


def test_a_boot_script_may_change_the_type_of_the_other_port(lab):
    lab.root.script("set port-type auto,ib", "ibstat", "chain demo.ipxe")
    result = lab.boot("--via", "host", "--hca", "connectx3,port2=vpi-eth")
    assert "Polling" in result.console
    lab.root.assert_booted(result)
