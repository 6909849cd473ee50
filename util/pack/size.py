"""Print each image's size and room, and what each feature costs. Fail if an image is too large."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from pack import payload
from pack.features import Config, Image

PLATFORMS = ("bios", "efi")  # what plain "make" builds
OTHER_FILES = ("ibboot.pxe", "ibboot.usb", "ibboot.iso")


def built_file(config: Config, image: Image) -> str:
    """A family's ROMs differ only in their ids, so the first stands for all."""
    driver = config.features[image.family or next(
        driver.folder for driver in config.drivers if driver.folder in image.folders)]
    return image.file.replace("15b3DDDD", driver.cards[0])


def print_images(config: Config, build: Path) -> list[str]:
    """Returns a complaint for each image that is over its limit."""
    complaints = []
    rows = {(image.file, Path(image.family or "").name): (built_file(config, image), image.limit)
            for image in config.images if image.platform in PLATFORMS}
    rows.update({(name, ""): (name, None) for name in OTHER_FILES})
    print(f"{'Image':<30}{'Bytes':>10}{'Limit':>10}{'Room':>10}")
    for (name, family), (file, limit) in sorted(rows.items()):
        size = (build / file).stat().st_size
        room = f"{limit:>10,}{limit - size:>10,}" if limit else f"{'none':>10}"
        print(f"{name + ' ' + family:<30}{size:>10,}{room}")
        if limit and size > limit:
            complaints.append(f"{file} is {size - limit:,} bytes over its limit of {limit:,}.")
    return complaints


def code_sizes(elf: Path) -> tuple[int, int]:
    """Plain, and packed as in a BIOS image."""
    with tempfile.NamedTemporaryFile() as flat:
        subprocess.run(["objcopy", "-O", "binary", elf, flat.name], check=True)
        code = Path(flat.name).read_bytes()
    text, data = subprocess.run(["size", elf], check=True, capture_output=True,
                                text=True).stdout.splitlines()[1].split()[:2]
    return int(text) + int(data), len(payload.pack(code))


def print_features(config: Config, build: Path) -> None:
    def elf(image: Image) -> Path:
        if image.platform == "bios":
            return build / "x86/bios" / image.name / "core.elf"
        return build / "x86" / f"ibboot-{image.name}.elf"

    fullest = [config.fullest(platform) for platform in PLATFORMS]
    whole = {image: code_sizes(elf(image)) for image in fullest}
    print(f"\n{'Feature, with those that need it':<40}{'Bytes':>10}{'Packed':>10}  Name")
    for folder, feature in config.features.items():
        image = next((image for image in fullest if folder in image.folders), None)
        if not image:
            continue
        plain, packed = code_sizes(elf(config.without(image, folder)))
        print(f"{folder:<40}{whole[image][0] - plain:>10,}{whole[image][1] - packed:>10,}  "
              f"{feature.name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the folder src")
    parser.add_argument("build", type=Path)
    parser.add_argument("--features", action="store_true", help="measure the features too")
    arguments = parser.parse_args()
    config = Config(arguments.source)
    complaints = print_images(config, arguments.build)
    if arguments.features:
        print_features(config, arguments.build)
    sys.exit("\n".join(complaints) or None)


if __name__ == "__main__":
    main()
