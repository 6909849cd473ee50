"""Images from the stream of Debian's uftp, and all that can go wrong with one."""

import gzip
import random
import re

import pytest

from catalogue_site import (BRISK_KBPS, BUSY_NGINX, CRAWL_KBPS, GROUP, HEAD, MTIME, Site, entry,
                            finish, neighbour_on, run, ways)
from harness import CTRL_C, eventually, sha256

IMAGE = random.Random(1).randbytes(3_000_001)
OTHER = random.Random(2).randbytes(len(IMAGE))
FETCH = f"imgfetch {HEAD}/busy/image && sha256sum image"


@pytest.fixture
def site(lab):
    return Site(lab).with_image(IMAGE)


def multicast_bytes(node):
    return node.stats()["head_multicast_bytes_out"]


def wait_for_blocks(node, count):
    goal = multicast_bytes(node) + count * 1900
    eventually(lambda: multicast_bytes(node) > goal)


def enter_crawling_stream(site, node, command=FETCH):
    """Leaves the node in the middle of a pass whose start it has missed, with a few blocks."""
    site.order(IMAGE, CRAWL_KBPS, site.image)
    node.expect("ibboot>")
    wait_for_blocks(node, 2)
    node.send(command + "\n")
    node.expect(" 0% of")
    wait_for_blocks(node, 12)


def restart_briskly(site, node):
    site.order(IMAGE, BRISK_KBPS, site.image)
    site.kill_sender(node)


def assert_came_by_multicast(text, content=IMAGE):
    assert f"{sha256(content)}  image" in text
    assert "Using HTTP" not in text
    assert ways(text)[1] < len(IMAGE) / 10


def test_a_late_node_outlasts_a_restart_of_the_sender_and_leaves_the_group(site):
    with site.start() as node:
        enter_crawling_stream(site, node)
        restart_briskly(site, node)
        assert_came_by_multicast(finish(node))
        eventually(lambda: node.stats()["sa_leaves"] == 1)
    assert sum(sent for _, _, sent in site.requests()) < len(IMAGE) / 5


@pytest.mark.full
@pytest.mark.parametrize("card", ["hermon", "tavor", "connectx5", "ehca"])
def test_five_percent_of_loss_is_made_up_by_further_passes_and_ranges(site, card):
    site.order(IMAGE, BRISK_KBPS, site.image)
    site.list(entry("image", IMAGE, kbps=2000))
    with site.start("--hca", card) as node:
        node.expect("ibboot>")
        node.fault("loss=5%")
        assert_came_by_multicast(run(node, FETCH))


@pytest.mark.full
def test_when_the_sender_dies_ranges_bring_the_rest(site):
    with site.start() as node:
        enter_crawling_stream(site, node)
        site.orders.unlink()
        site.kill_sender(node)
        text = finish(node)
    assert "image: The multicast stream has fallen silent. Using HTTP for the rest." in text
    assert f"{sha256(IMAGE)}  image" in text
    assert 0 < ways(text)[0] < len(IMAGE) / 2


@pytest.mark.full
@pytest.mark.parametrize("fault", ["sm-failover", "sm-restart", "reregister", "lid-change"])
def test_the_group_is_joined_again_for_a_new_subnet_manager(site, fault):
    with site.start() as node:
        enter_crawling_stream(site, node)
        joins = node.stats()["sa_joins"]
        node.fault(fault)
        eventually(lambda: node.stats()["sa_joins"] >= joins + 2)
        restart_briskly(site, node)
        assert_came_by_multicast(finish(node))


@pytest.mark.full
def test_an_image_that_is_overwritten_in_mid_stream_comes_anew_by_http(site):
    with site.start() as node:
        enter_crawling_stream(site, node)
        site.publish("image", OTHER, MTIME + 1)
        restart_briskly(site, node)
        text = finish(node)
    assert re.search("does not have the catalogue's SHA-256. Using HTTP|has changed", text)
    assert f"{sha256(OTHER)}  image" in text and "by multicast" not in text


@pytest.mark.full
def test_holes_are_not_filled_from_an_image_that_has_been_replaced(site):
    with site.start() as node:
        enter_crawling_stream(site, node)
        site.publish("image", OTHER, MTIME + 1)
        site.order(OTHER, BRISK_KBPS, site.image)
        site.kill_sender(node)
        text = finish(node)
    assert "fallen silent" in text and "The file has changed on the server. Using HTTP." in text
    assert f"{sha256(OTHER)}  image" in text and "by multicast" not in text


@pytest.mark.full
def test_a_stream_of_forged_bytes_changes_no_image(site):
    site.order(IMAGE, BRISK_KBPS, site.publish("forged", OTHER))
    with site.start() as node:
        node.expect("ibboot>")
        text = run(node, FETCH)
    assert "image: What came does not have the catalogue's SHA-256. Using HTTP." in text
    assert f"{sha256(IMAGE)}  image" in text


@pytest.mark.full
def test_a_refused_join_is_tried_again_while_unicast_crawls(site):
    site.order(IMAGE, BRISK_KBPS, site.image)
    with site.start("--fault", "multicast-refused") as node:
        node.expect("ibboot>")
        node.send(FETCH + "\n")
        node.expect("The group 239.192.7.1 could not be joined.")
        node.expect("Using HTTP.")
        node.fault("none")
        assert_came_by_multicast(finish(node))


@pytest.mark.full
def test_an_nfs_server_that_stalls_is_left_for_the_stream(site):
    site.list(entry("image", IMAGE, nfs="nfs://192.0.2.1/image"))
    site.order(IMAGE, BRISK_KBPS, site.image)
    mute_server = ("exec python3 -c 'import signal, socket; "
                   "server = socket.create_server((\"192.0.2.1\", 2049)); signal.pause()'")
    with site.start("--fault", "multicast-refused", "--exec", mute_server,
                    "--wait-port", "tcp:2049") as node:
        node.expect("ibboot>")
        node.send(FETCH + "\n")
        node.expect("Using NFS.")
        node.fault("none")
        text = finish(node)
    assert f"{sha256(IMAGE)}  image" in text and ways(text)[0] > 0.9 * len(IMAGE)


@pytest.mark.full
def test_linux_boots_with_an_initrd_from_the_stream(site):
    root = site.lab.root
    initrd = (root.path / "initrd.img").read_bytes()
    site.list(entry("initrd.img", initrd))
    site.order(initrd, BRISK_KBPS, site.publish("initrd.img", initrd))
    script = (root.path / "demo.ipxe").read_text()
    root.write("boot.ipxe", re.sub("(?m)^initrd .*", f"initrd {HEAD}/busy/initrd.img", script))
    with site.start("--via", "rom") as node:
        result = node.wait()
    root.assert_booted(result)
    assert ways(result.console)[0] > 0.9 * len(initrd)


@pytest.mark.full
def test_ctrl_c_leaves_the_group_and_the_next_download_works(site):
    with site.start() as node:
        enter_crawling_stream(site, node)
        node.send(CTRL_C)
        assert "Using HTTP" not in node.expect("ibboot>")
        eventually(lambda: node.stats()["sa_leaves"] == 1)
        restart_briskly(site, node)
        assert_came_by_multicast(run(node, FETCH))


@pytest.mark.full
def test_imgextract_a_redirect_headers_and_a_digest(site):
    packed = gzip.compress(IMAGE, 1)
    site.list(entry("image.gz", packed))
    site.order(packed, BRISK_KBPS, site.publish("image.gz", packed))
    with site.start("--fault", "loss=0.3%", nginx="""
            location = /node7 { return 302 /busy/image.gz; }
            location = /image.gz { if ($http_token != "right") { return 403; } }""") as node:
        node.expect("ibboot>")
        run(node, "params && param --header Token right")
        assert_came_by_multicast(run(node, f"imgextract --name image --sha256 {sha256(packed)} "
                                           f"{HEAD}/node7##params && sha256sum image"))


@pytest.mark.full
def test_a_node_that_is_alone_never_makes_the_stream_run(site):
    site.list(entry("image", IMAGE, kbps=1_000_000))
    site.order(IMAGE, BRISK_KBPS, site.image)
    with site.start("--head-rate", 8, neighbour=False) as node:
        node.expect("ibboot>")
        eventually(lambda: multicast_bytes(node))
        text = run(node, f"imgfetch {HEAD}/image && sha256sum image")
        assert f"{sha256(IMAGE)}  image" in text and "by multicast" not in text
        assert "Using HTTP" not in text
        assert multicast_bytes(node) < len(IMAGE) / 10


@pytest.mark.full
def test_two_images_at_once_to_nodes_that_start_one_after_another(lab):
    for name in "vmlinuz", "initrd.img":  # or they would get streams too
        (lab.root.path / name).unlink()
    site = Site(lab)
    site.publish("image0", IMAGE)
    site.publish("image1", OTHER)
    for first in 0, 1:
        lab.root.script(*(f"imgfetch {HEAD}/busy/image{n} && sha256sum image{n}"
                          for n in (first, 1 - first)), "echo has both", "shell",
                        name=f"order{first}.ipxe")
    lab.root.script(f"chain {HEAD}/order")
    nginx = lab.file("nginx.conf", BUSY_NGINX + """
        location = /order {
            if ($remote_addr ~ "[02468]$") { rewrite ^ /order0.ipxe last; }
            rewrite ^ /order1.ipxe last;
        }""")
    result = lab.boot("--via", "host", "--nodes", 6, "--spread", 1, "--memory", 64, "--multicast",
                      "--serve-args=--rate 20", "--nginx", nginx,
                      *neighbour_on(GROUP, "239.192.7.2"), until="has both")
    for name, content in ("image0", IMAGE), ("image1", OTHER):
        assert result.console.count(f"{sha256(content)}  {name}") == 6, result
        assert len(re.findall(rf"{name}: 2\.\d MiB by multicast", result.console)) == 6, result
