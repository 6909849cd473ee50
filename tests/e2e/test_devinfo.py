"""The devinfo command. test_linux_head.py compares its figures with Linux's."""

import devinfo
import pytest


@pytest.mark.parametrize("hca, wqes", [("hermon", "4096"), ("arbel", "4096"), ("tavor", "4095")])
def test_the_figures_are_the_cards_own(lab, hca, wqes):
    card, cabled, uncabled = devinfo.run(
        lab, f"{hca},log_max_qps=15,log_reserved_qps=8,log_max_wqes=12,log_max_cqes=14,"
        "log_max_pds=10,reserved_pds=3,log_pkeys=4", "--guid", "0002c90300112233")
    assert (card["max_qp"], card["max_qp_wr"], card["max_cqe"]) == ("32512", wqes, "16383")
    assert (card["max_pd"], card["max_pkeys"]) == ("1021", "16")
    assert (card["node_guid"], card["vendor_id"]) == ("0002:c903:0011:2232", "0x02c9")
    assert (cabled["state"], cabled["sm_lid"], cabled["port_lid"]) == ("Active (4)", "1", "3")
    assert cabled["GID[  0]"] == "fe80:0000:0000:0000:0002:c903:0011:2233"
    assert uncabled["state"] == "Down (1)" and "rate" not in uncabled


def test_an_ethernet_port_has_no_figures(lab):
    card, ethernet, cabled = devinfo.run(lab, "connectx3,port1=eth,cabled=2")
    assert (card["vendor_part_id"], ethernet, cabled["state"]) == ("4099", {}, "Active (4)")
