"""What a Linux guest has to complain of, in the output of `dmesg -r`."""

import re

KERNEL_WARNING_LEVEL = 4
NOT_ABOUT_US = re.compile("|".join([
    "will cause multicast packet drops",  # whenever connected mode is turned on
    # ib_mad_init_device() opens a port before its agent, and a subnet manager may ask in between.
    "Unable to find port agent",
    # After each port event, ib_sa has no manager's address for a moment. Events reach it late under
    # emulation, when IPoIB is already asking, and IPoIB asks again with the next packet.
    "ib_sa_path_rec_get failed: -11",
    "QUERY_ISSI.*bad operation|Query ISSI is not supported",  # firmware older than that command
    "hrtimer: interrupt took",  # a busy host kept QEMU waiting
]))


def kernel_warnings(log):
    """Those since the first InfiniBand driver was loaded."""
    since = re.search(r"^<\d+>.*(mlx4|mlx5|mthca)(?s:.*)", log, re.MULTILINE)[0]
    return [line for level, line in re.findall(r"^<(\d+)>(.*)", since, re.MULTILINE)
            if int(level) <= KERNEL_WARNING_LEVEL and not NOT_ABOUT_US.search(line)]
