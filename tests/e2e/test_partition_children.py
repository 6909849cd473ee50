"""Children of an InfiniBand port, each in a partition of its own."""

from test_fabric import enter_shell


def test_a_child_boots_in_its_partition_beside_its_port(lab):
    with lab.start("--via", "host", "--partition", "0x12", "--partition", "0x7fff:full") as node:
        enter_shell(node)
        node.send("vcreate --tag 0x8000 net0\r")
        node.expect("0x8000 is no P_Key")
        node.send("set pkey 0xffff && iflinkwait net0 && vcreate --tag 0x99 net0\r")
        node.send("iflinkwait --timeout 500 net0-153\r")
        node.expect("net0-153: the port is not a member of partition 0x8099")
        # Two children share a partition, so the first to go must not leave its group.
        node.send("vcreate --tag 0x8012 net0 && vcreate --tag 18 net0 && iflinkwait net0-18\r")
        node.send("iflinkwait net0-32786 && vdestroy net0-18 && ifstat net0 net0-32786\r")
        assert "P_Key 0xffff" in node.expect("P_Key 0x8012")
        node.send("autoboot net0-32786\r")
        lab.root.assert_booted(node.wait())
