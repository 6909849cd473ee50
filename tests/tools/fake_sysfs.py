"""A sysfs tree in a directory. Run as a program, this is the launcher with a kernel to match."""

import errno
import runpy
import sys
from pathlib import Path

LAUNCHER = Path(__file__).resolve().parents[2] / "util" / "ibboot-passthrough"


class FakeSysfs:
    def __init__(self, root):
        self.root = root
        self.bus = root / "bus" / "pci"

    def device(self, address):
        return self.bus / "devices" / address

    def add_driver(self, name):
        (self.bus / "drivers" / name).mkdir(parents=True, exist_ok=True)

    def add_device(self, address, ids, driver=None, group=None, pci_class=0x0C0600):
        path = self.device(address)
        path.mkdir(parents=True)
        for name, value in zip(("vendor", "device", "class"), (*ids, pci_class)):
            (path / name).write_text(f"{value:#06x}\n")
        (path / "driver_override").write_text("(null)\n")
        if driver:
            self.add_driver(driver)
            (path / "driver").symlink_to(self.bus / "drivers" / driver)
        if group is not None:
            members = self.root / "kernel" / "iommu_groups" / str(group) / "devices"
            members.mkdir(parents=True, exist_ok=True)
            (members / address).symlink_to(path)
            (path / "iommu_group").symlink_to(members.parent)

    def state(self, address):
        link = self.device(address) / "driver"
        override = (self.device(address) / "driver_override").read_text().strip()
        return link.resolve().name if link.exists() else None, override

    def refuse(self, driver, address):
        (self.bus / "drivers" / driver / f"refuses-{address}").touch()

    def store(self, path, text):
        """What Linux does on a write (Documentation/ABI/testing/sysfs-bus-pci)."""
        assert self.root in path.parents
        if path.name == "driver_override":
            path.write_text((text or "(null)") + "\n")
            return
        driver = path.parent.resolve()
        bound, override = self.state(text)
        link = self.device(text) / "driver"
        if path.name == "unbind" and bound == driver.name:
            link.unlink()
            return
        matches = override == driver.name or (override == "(null)" and driver.name != "vfio-pci")
        if path.name != "bind" or bound or not matches or (driver / f"refuses-{text}").exists():
            raise OSError(errno.ENODEV, "No such device")
        link.symlink_to(driver)


if __name__ == "__main__":
    main = runpy.run_path(str(LAUNCHER))["main"]
    main.__globals__["write_attribute"] = FakeSysfs(Path(sys.argv[1])).store
    sys.exit(main(["--sysfs", *sys.argv[1:]]))
