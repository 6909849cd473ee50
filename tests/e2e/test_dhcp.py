"""DHCP against real dnsmasq and ISC dhcpd: each style of reservation, and ProxyDHCP."""

import pytest

from head_programs import debian_program, quoted

GUID = "f4:52:14:03:00:28:05:81"
MAC = "f4:52:14:28:05:81"
LONG_ID = "ff:00:00:00:00:00:02:00:00:02:c9:00:" + GUID
RESERVED = "192.0.2.42"
STATIC_ONLY = "dhcp-range=192.0.2.0,static\ndhcp-boot=boot.ipxe\n"


def start(lab, *arguments, dnsmasq=""):
    """The head's dnsmasq leases only what `dnsmasq` tells it to."""
    config = lab.file("more.conf", f"dhcp-leasefile={lab.directory}/leases\nlog-dhcp\n{dnsmasq}\n")
    return lab.start("--via", "host", "--guid", GUID.replace(":", ""), "--fault", "no-dhcp",
                     "--dnsmasq", config, *arguments)


def dhcpd(lab, config):
    """The lab's arguments for running ISC dhcpd on the head."""
    file = lab.file("dhcpd.conf", f"ping-check false;\n{config}\n")
    leases = lab.file("dhcpd.leases", "")
    server = debian_program("isc-dhcp-server", "dhcpd", "-4", "-d", "--no-pid", "-cf", file,
                            "-lf", leases)
    return ["--exec", f'exec {server} $IBLAB_INTERFACE 2>"$IBLAB_LOGS/dhcpd.log"',
            "--wait-port", "udp:67"]


def assert_reserved_address(node, identity):
    console = node.expect(f"lease {RESERVED} {MAC} end")
    if identity == "default":
        assert "answered the identity" not in console
    else:
        assert f"DHCP answered the identity {identity}\n" in console


@pytest.mark.parametrize("host, identity", [
    (MAC, "default"),
    (f"id:{LONG_ID}", "default"),
    ("20-" + MAC, "flexboot"),
    (f"id:01:{MAC}", "ipxe"),
    (f"id:20:{GUID}", "rfc4390"),
    (f"id:{GUID}", "guid"),
])
def test_dnsmasq_reservation(lab, host, identity):
    lab.root.script("echo lease ${ip} ${mac} end", "shell")
    with start(lab, dnsmasq=f"{STATIC_ONLY}dhcp-host={host},{RESERVED}") as node:
        assert_reserved_address(node, identity)


@pytest.mark.parametrize("host, identity", [
    (f"hardware ethernet {MAC}", "default"),
    (f"option dhcp-client-identifier {LONG_ID}", "default"),
    (f"hardware infiniband {MAC}", "flexboot"),
    (f"option dhcp-client-identifier 01:{MAC}", "ipxe"),
    (f"option dhcp-client-identifier 20:{GUID}", "rfc4390"),
    (f"hardware infiniband {GUID}; option dhcp-client-identifier {GUID}", "guid"),  # as xCAT does
])
def test_isc_reservation(lab, host, identity):
    lab.root.script("echo lease ${ip} ${mac} end", "shell")
    config = f"""
        subnet 192.0.2.0 netmask 255.255.255.0 {{ next-server 192.0.2.1; }}
        if option user-class = "iPXE" {{ filename "boot.ipxe"; }} else {{ filename "wrong"; }}
        host node {{ {host}; fixed-address {RESERVED}; }}"""
    with start(lab, *dhcpd(lab, config)) as node:
        assert_reserved_address(node, identity)


def test_isc_configured_as_xcat_does(lab):
    lab.root.script("echo script for xNBA ${netX/machyp} ${linktype}", "shell", name="nodes/n1")
    config = """
        option client-architecture code 93 = unsigned integer 16;
        subnet 192.0.2.0 netmask 255.255.255.0 {
            range 192.0.2.50 192.0.2.60;
            if option user-class = "xNBA" and option client-architecture = 00:00 {
                filename "http://192.0.2.1/nodes/n1";
            } else {
                filename "xcat/xnba.kpxe";
            }
        }"""
    with start(lab, *dhcpd(lab, config)) as node:
        node.expect("asked again as user class xNBA")
        node.expect("script for xNBA f4-52-14-28-05-81 IPoIB")


@pytest.mark.parametrize("service", [
    "dhcp-boot=proxied.ipxe,,192.0.2.1\npxe-prompt=none,0",
    'pxe-service=x86PC,"first",proxied.ipxe\npxe-service=x86PC,"second",wrong.ipxe',
], ids=["file", "menu"])
def test_dnsmasq_as_proxy_beside_isc(lab, service):
    lab.root.script("echo proxied ${ip} ${proxydhcp/filename} end", "shell", name="proxied.ipxe")
    config = f"subnet 192.0.2.0 netmask 255.255.255.0 {{ range {RESERVED}; }}"
    with start(lab, *dhcpd(lab, config), dnsmasq=f"dhcp-range=192.0.2.0,proxy\n{service}") as node:
        node.expect(f"proxied {RESERVED} proxied.ipxe end")


def test_options_names_routes_and_a_pinned_identity(lab):
    lab.root.script(
        "echo got ${hostname}.${domain} ${gateway} ${mtu} ${root-path} ${209:string} end",
        "nslookup found alias", "echo found ${found} end",
        "nslookup found absent || echo lookup failed",
        "chain routed.ipxe")
    lab.root.script("ping --count 1 203.0.113.9 && echo routed", "set dhcp-identity rfc4390",
                    "set user-class grendel", "dhcp", "echo again ${ip} ${filename} end", "shell",
                    name="routed.ipxe")
    config = f"""
        {STATIC_ONLY}
        dhcp-host={MAC},{RESERVED},n1
        dhcp-host=id:20:{GUID},192.0.2.43
        dhcp-userclass=set:other,grendel
        dhcp-boot=tag:other,other.ipxe
        domain=lab
        cname=alias.lab,head.lab
        dhcp-option=option:router,192.0.2.254
        dhcp-option=option:classless-static-route,203.0.113.0/24,192.0.2.1
        dhcp-option=option:domain-search,ib.lab,lab
        dhcp-option=option:mtu,1500
        dhcp-option=option:root-path,/nfs/root
        dhcp-option-force=209,pxelinux.cfg"""
    with start(lab, "--exec", "ip address add 203.0.113.9/32 dev lo", dnsmasq=config) as node:
        node.expect("got n1.lab 192.0.2.254 1500 /nfs/root pxelinux.cfg end")
        node.expect("found 192.0.2.1 end")
        node.expect("lookup failed")
        node.expect("\nrouted\n")
        node.expect("again 192.0.2.43 other.ipxe end")


def test_a_short_lease_is_renewed_while_the_script_runs(lab):
    lab.root.script("sleep 9", "chain after.ipxe")
    lab.root.script("echo still ${ip} end", "shell", name="after.ipxe")
    config = f"""
        min-lease-time 6; default-lease-time 6; max-lease-time 6;
        subnet 192.0.2.0 netmask 255.255.255.0 {{
            range {RESERVED}; next-server 192.0.2.1; filename "boot.ipxe";
        }}"""
    with start(lab, *dhcpd(lab, config)) as node:
        node.expect(f"still {RESERVED} end")
    assert (lab.logs / "dhcpd.log").read_text().count("DHCPACK") >= 3


def test_a_pool_that_pings_before_it_offers_gets_the_default_identity(lab):
    lab.root.script("echo lease ${ip} ${mac} end", "shell")
    with start(lab, dnsmasq=f"dhcp-range={RESERVED},{RESERVED}\ndhcp-boot=boot.ipxe") as node:
        assert_reserved_address(node, "default")


@pytest.mark.full
def test_a_server_that_starts_late_gives_the_reserved_address_and_not_one_of_its_pool(lab):
    lab.root.script("echo lease ${ip} ${mac} end", "shell")
    config = lab.file("more.conf", f"dhcp-host=id:{LONG_ID},{RESERVED}\n")
    with lab.start("--via", "host", "--guid", GUID.replace(":", ""), "--fault", "no-dhcp+60s",
                   "--dnsmasq", config) as node:
        node.expect(f"lease {RESERVED} {MAC} end")


def test_a_server_that_refuses_what_it_offered_is_quoted(lab):
    script = lab.file("start", "#!ipxe\nifopen net0 && iflinkwait net0\n"
                               "dhcp --timeout 6000 net0 || echo caught\nshell")
    only_offers = (f"dhcp-match=set:request,54\ndhcp-range=tag:!request,{RESERVED},{RESERVED}\n"
                   "dhcp-range=tag:request,192.0.2.50,192.0.2.60\n")
    with start(lab, f"--node-args=--script {quoted(script)}",
               dnsmasq=only_offers + "dhcp-authoritative\nno-ping\ndhcp-boot=boot.ipxe") as node:
        assert "offered an address and then refused it (address not" in node.expect("caught")


def test_a_lease_that_ends_in_mid_download_is_won_back(lab):
    digest = lab.root.random_file("data", 1 << 20)
    lab.root.script("prompt leased", f"imgfetch --sha256 {digest} http://192.0.2.1/data",
                    "echo fetched", "shell")
    _, command, *wait = dhcpd(lab, f"""
        min-lease-time 4; default-lease-time 4; max-lease-time 4;
        subnet 192.0.2.0 netmask 255.255.255.0 {{
            range {RESERVED}; next-server 192.0.2.1; filename "boot.ipxe";
        }}""")
    with start(lab, "--exec", f'echo $$ >"$IBLAB_SCRATCH/dhcpd.id"; {command}', *wait,
               "--nginx", lab.file("nginx.conf", "limit_rate 100k;")) as node:
        node.expect("leased")
        node.send("\r")
        node.expect("data: ")
        node.on_head('kill -STOP $(cat "$IBLAB_SCRATCH/dhcpd.id")')
        node.expect("lease ended")
        node.on_head('kill -CONT $(cat "$IBLAB_SCRATCH/dhcpd.id")')
        node.expect("fetched")
