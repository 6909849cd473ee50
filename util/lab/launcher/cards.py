"""The kinds of card that --hca offers. A new kind is one entry of KINDS.

The PCI device id is not repeated here: the model reports it, since a card's settings can change it.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Kind:
    linux_modules: tuple[str, ...]  # what they depend on is found by itself
    verbs_provider: str | None  # rdma-core's name for its user-space driver
    pci_vendor: int = 0x15b3
    only_via: tuple[str, ...] = ()  # for a card that a PC cannot hold

    def rom_name(self, pci_device: int, suffix: str) -> str:
        return f"{self.pci_vendor:04x}{pci_device:04x}{suffix}.rom"


KINDS = {
    "hermon": Kind(("mlx4_ib",), "mlx4"),
    "connectx3": Kind(("mlx4_ib",), "mlx4"),
    "arbel": Kind(("ib_mthca",), "mthca"),
    "sinai": Kind(("ib_mthca",), "mthca"),
    "tavor": Kind(("ib_mthca",), "mthca"),
    **dict.fromkeys(("connectib", "connectx4", "connectx5", "connectx6", "connectx7", "connectx8"),
                    Kind(("mlx5_ib",), "mlx5")),
    "ehca": Kind((), None, only_via=("host", "ofw")),
}
DEFAULT_KIND = "hermon"


def head_kind(node_kind: str) -> str:
    """The card of the Linux head: the node's kind, if Linux can drive that."""
    return node_kind if KINDS[node_kind].linux_modules else DEFAULT_KIND
