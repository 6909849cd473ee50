"""Reads what `devinfo` prints, and holds it against `ibv_devinfo -v` on the same kind of card."""

import re

Figures = dict[str, str]

GUID = "0002c90300ff0001"  # the head's but for one digit, as no two ports may share one
# Linux sizes these tables by a profile of its own, which the card's limit only bounds.
CHOSEN_BY_LINUX = {"max_qp", "max_cq", "max_mr", "max_pd", "max_srq", "max_qp_rd_atom",
                   "max_mcast_grp", "max_mcast_qp_attach"}
# What mlx4 holds back of a queue: room for the card to read ahead, and an SRQ's last entry.
HELD_BACK_BY_MLX4 = {"max_qp_wr": 33, "max_srq_wr": 1}
STATES = {"state", "phys_state"}  # the same numbers, under other names


def parse(text: str) -> list[Figures]:
    """The card's figures, and then those of each port."""
    sections = re.split(r"^\s+port:\s+\d+\s*$", text[text.index("hca_id:"):], flags=re.MULTILINE)
    return [dict(re.findall(r"^\s+(\w+|GID\[ *0\]):\s+(.*\S)", section, re.MULTILINE))
            for section in sections]


def run(lab, hca: str, *arguments: str) -> list[Figures]:
    lab.root.script("devinfo", "echo .all shown")
    return parse(lab.boot("--via", "host", "--hca", hca, *arguments, until=".all shown").console)


def agrees(name: str, ours: str, linux: str, is_mlx4: bool) -> bool:
    if name in CHOSEN_BY_LINUX:
        return int(ours) >= int(linux)
    if is_mlx4 and name in HELD_BACK_BY_MLX4:
        return int(ours) == int(linux) + HELD_BACK_BY_MLX4[name]
    if name in STATES:
        return ours.split()[-1] == linux.split()[-1]
    if name == "port_cap_flags":  # Linux and OpenSM add flags for their own services
        return int(ours, 16) & ~int(linux, 16) == 0
    return ours == linux


def assert_agrees_with_linux(ours: list[Figures], ibv_devinfo: str) -> None:
    linux = parse(ibv_devinfo.replace(":00fe:", ":00ff:"))
    assert len(ours) == len(linux) and len(ours[0]) > 25 and len(ours[1]) > 15
    for port in linux[1:]:
        lanes = int(port["active_width"].partition("X")[0])
        port["rate"] = f"{lanes * float(port['active_speed'].split()[0]):g} Gb/s ({lanes}X"
    for port in ours[1:]:
        del port["port_lid"]  # another manager gave it
        if "rate" in port:
            port["rate"] = port["rate"].rpartition(" ")[0]
    differences = [(name, value, theirs[name]) for own, theirs in zip(ours, linux)
                   for name, value in own.items()
                   if not agrees(name, value, theirs[name], "mlx4" in ibv_devinfo)]
    assert not differences, differences
