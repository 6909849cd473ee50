"""The lab's arguments for running another TFTP server than dnsmasq on the embedded head."""

from head_programs import debian_program


def atftpd(port):
    """It grants large blocks and windows."""
    server = debian_program("atftpd", "atftpd", "--daemon", "--no-fork", "--port", port,
                            "--user", "root.root")
    return ["--exec", f'exec {server} --logfile "$IBLAB_LOGS/atftpd.log" "$IBLAB_ROOT"',
            "--wait-port", f"udp:{port}"]
