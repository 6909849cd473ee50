from capture import decode


def test_numbers_on_the_wire_differ_between_boots_and_nodes(lab):
    """Even without a source of entropy, and with clocks that agree."""
    lab.root.script("imgfetch http://192.0.2.1/boot.ipxe", "echo fetched", "shell")
    transactions, sequences, ports = set(), set(), set()
    for pcap in lab.directory / "first.pcap", lab.directory / "second.pcap":
        lab.boot("--via", "host", "--nodes", 3, "--pcap", pcap,
                 "--node-args=--no-entropy --clock 1700000000", until="fetched")
        for kind, xid, flags, sequence, port in decode(
                pcap, "dhcp.option.dhcp", "dhcp.id", "tcp.flags", "tcp.seq_raw", "tcp.srcport"):
            if kind == "3":
                transactions.add(xid)
            if flags and int(flags, 16) == 0x02:
                sequences.add(sequence)
                ports.add(port)
    assert len(transactions) >= 6 and len(sequences) >= 6
    assert len(ports) >= 5, "two of six may meet by chance"
