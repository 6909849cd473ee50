"""The lab's arguments for running another TFTP server than dnsmasq on the embedded head."""

from harness import debian


def atftpd(port):
    """It grants large blocks and windows."""
    tree = debian.unpack("atftpd")
    return ["--exec", f"LD_LIBRARY_PATH={debian.library_path(tree)} exec {tree}/usr/sbin/atftpd "
            f'--daemon --no-fork --port {port} --user root.root --logfile "$IBLAB_LOGS/atftpd.log" '
            '"$IBLAB_ROOT"', "--wait-port", f"udp:{port}"]
