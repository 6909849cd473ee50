"""Read what each image holds: the lists in src/config, and the `feature` files that they name.

As a program, write the result below a build directory: images.mk for make, and for each image a C
file with the features that it lacks. docs/features.md describes both kinds of input.
"""

import argparse
import json
import re
import sys
from dataclasses import dataclass, replace
from pathlib import Path

FAMILY = "FAMILY"  # in a list: make one image for each driver
COMMAND_NAMES = re.compile(r'^COMMAND\(\s*\w+,\s*"([^"]+)"', re.MULTILINE)


class ConfigError(Exception):
    pass


@dataclass(frozen=True)
class Feature:
    folder: str  # below src
    name: str
    needs: tuple[str, ...]
    offers: tuple[str, ...]

    @property
    def cards(self) -> list[str]:
        """As ROMs are named: 15b3673c."""
        return [offer.removeprefix("card:").replace(":", "") for offer in self.offers
                if offer.startswith("card:")]

    def suits(self, platform: str) -> bool:
        top, _, rest = self.folder.partition("/")
        return top != "platform" or rest.split("/")[0] in (platform, "baremetal")


@dataclass(frozen=True)
class Image:
    name: str
    file: str  # as users know it
    platform: str
    limit: int | None
    folders: frozenset[str]
    family: str | None = None  # the folder of its only driver


def read_lines(path: Path, keys: tuple[str, ...]) -> tuple[dict[str, str], list[str]]:
    """The `key: value` lines of a file, and the words of its other lines."""
    values: dict[str, str] = {}
    words: list[str] = []
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1):
        key, colon, value = line.partition("#")[0].strip().partition(":")
        if not colon:
            words += key.split()
        elif key in keys:
            values[key] = f"{values.get(key, '')} {value.strip()}".strip()
        else:
            raise ConfigError(f"{path}:{number}: '{key}' is none of {', '.join(keys)}")
    return values, words


class Config:
    def __init__(self, source: Path) -> None:
        self.source = source
        self._folders = sorted(path.parent for path in source.rglob("feature") if path.is_file())
        self.features = {feature.folder: feature for feature in map(self._feature, self._folders)}
        self.drivers = [feature for feature in self.features.values() if feature.cards]
        self.images = [image for path in sorted((source / "config").glob("*.image"))
                       for image in self._images(path)]
        for folder in self.features:
            if not any(folder in image.folders for image in self.images):
                raise ConfigError(f"no image holds {folder}; name it in a list in {source}/config")

    def _owner(self, path: Path) -> Path | None:
        """The innermost feature folder around `path`."""
        return next((parent for parent in path.parents if parent in self._folders), None)

    def _feature(self, folder: Path) -> Feature:
        values, words = read_lines(folder / "feature", ("name", "needs", "offers"))
        if words or "name" not in values:
            raise ConfigError(f"{folder}/feature: it needs 'name: ...', and a key on each line")
        commands = [f"command:{name}" for file in sorted(folder.rglob("*.c"))
                    if self._owner(file) == folder
                    for names in COMMAND_NAMES.findall(file.read_text(encoding="utf-8"))
                    for name in names.split()]
        needs = values.get("needs", "").split()
        if outer := self._owner(folder):
            needs.append(str(outer.relative_to(self.source)))
        return Feature(str(folder.relative_to(self.source)), values["name"], tuple(needs),
                       (*values.get("offers", "").split(), *commands))

    def with_needs(self, folder: str, named_by: object) -> frozenset[str]:
        found = {folder: named_by}
        pending = [folder]
        for name in pending:
            if name not in self.features:
                raise ConfigError(f"{found[name]}: there is no file {self.source / name}/feature")
            for need in self.features[name].needs:
                if need not in found:
                    found[need] = self.source / name / "feature"
                    pending.append(need)
        return frozenset(found)

    def _listed(self, path: Path, words: list[str], *outer: Path) -> frozenset[str]:
        if path in outer:
            raise ConfigError(f"{path}: it includes itself")
        folders: set[str] = set()
        for word in words:
            if word.endswith(".list"):
                part = path.with_name(word)
                folders |= self._listed(part, read_lines(part, ())[1], path, *outer)
            elif word != FAMILY:
                folders |= self.with_needs(word, path)
        return frozenset(folders)

    def _images(self, path: Path) -> list[Image]:
        values, words = read_lines(path, ("file", "platform", "limit", "without"))
        if not {"file", "platform"} <= values.keys() or not values.get("limit", "0").isdecimal():
            raise ConfigError(f"{path}: it needs 'file:' and 'platform:'; 'limit:' is in bytes")
        platform = values["platform"]
        folders = frozenset(folder for folder in self._listed(path, words)
                            if self.features[folder].suits(platform))
        for unwanted in values.get("without", "").split():
            if unwanted not in folders:
                raise ConfigError(f"{path}: 'without:' names {unwanted}, which its lists lack")
            folders = frozenset(name for name in folders
                                if unwanted not in self.with_needs(name, path))
        image = Image(path.stem, values["file"], platform,
                      int(values["limit"]) if "limit" in values else None, folders)
        if FAMILY not in words:
            return [image]
        return [replace(image, name=f"{image.name}-{Path(driver.folder).name}",
                        family=driver.folder,
                        folders=folders | self._with_inner(driver.folder, path))
                for driver in self.drivers]

    def _with_inner(self, folder: str, named_by: object) -> frozenset[str]:
        """The feature and its needs, those in folders within them, and all that they need."""
        outer = self.with_needs(folder, named_by)
        return frozenset().union(*(self.with_needs(name, named_by) for name in self.features
                                   if any(map(Path(name).is_relative_to, outer))))

    def without(self, image: Image, folder: str) -> Image:
        """`image` less that feature, and less those that need it."""
        kept = frozenset(name for name in image.folders
                         if folder not in self.with_needs(name, image.name))
        return replace(image, name=f"{image.name}-without-{folder.replace('/', '-')}", folders=kept)

    def fullest(self, platform: str) -> Image:
        """An image with every feature that the platform can have."""
        images = [image for image in self.images if image.platform == platform]
        return Image(f"all-{platform}", "", platform, None,
                     frozenset().union(*(image.folders for image in images)))

    def trials(self) -> list[Image]:
        """For each platform: all features, each left out in turn, and none."""
        fullest = [self.fullest(name) for name in sorted({each.platform for each in self.images})]
        return [*fullest,
                *(self.without(image, folder) for image in fullest
                  for folder in sorted(image.folders)),
                *(replace(image, name=f"bare-{image.platform}", folders=frozenset())
                  for image in fullest)]

    def holders(self, feature: Feature, platform: str) -> str:
        """Where a user of that platform finds the feature."""
        images = [image for image in self.images if feature.folder in image.folders]
        near = [image for image in images if image.platform == platform] or images
        *others, last = sorted({image.file for image in near}, reverse=True)
        return f"{', '.join(others)} and {last}" if others else last


def absent_source(config: Config, image: Image) -> str:
    lines = ["#include <ipxe/feature.h>"]
    for index, feature in enumerate(config.features.values()):
        if feature.folder not in image.folders and feature.offers:
            texts = feature.name, " ".join(feature.offers), config.holders(feature, image.platform)
            lines += [f"static const struct absent_feature absent_{index} = "
                      f"{{ {', '.join(json.dumps(text, ensure_ascii=False) for text in texts)} }};",
                      f"TABLE_ENTRY(absent_features, absent_{index});"]
    return "".join(f"{line}\n" for line in lines)


def make_variables(config: Config) -> str:
    trials = config.trials()
    variables = {"FAMILIES": [Path(driver.folder).name for driver in config.drivers]}
    for driver in config.drivers:
        variables[f"CARDS_{Path(driver.folder).name}"] = driver.cards
    for image in *config.images, *trials:
        variables[f"ABSENT_{image.name}"] = sorted(config.features.keys() - image.folders)
    for trial in trials:
        variables.setdefault(f"TRIALS_{trial.platform}", []).append(trial.name)
    return "".join(f"{name} := {' '.join(words)}\n" for name, words in variables.items())


def update(path: Path, text: str) -> None:
    """Leave the time of an unchanged file alone, for make's sake."""
    if not path.is_file() or path.read_text(encoding="utf-8") != text:
        path.write_text(text, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the folder src")
    parser.add_argument("output", type=Path)
    parser.add_argument("--commit", required=True, help="for the banner")
    arguments = parser.parse_args()
    try:
        config = Config(arguments.source)
    except (ConfigError, OSError, UnicodeError) as error:
        sys.exit(str(error))
    arguments.output.mkdir(parents=True, exist_ok=True)
    for image in *config.images, *config.trials():
        update(arguments.output / f"{image.name}.c", absent_source(config, image))
    update(arguments.output / "commit.c", "#include <ipxe/version.h>\n"
           f"const char ibboot_commit[] = {json.dumps(arguments.commit)};\n")
    update(arguments.output / "images.mk", make_variables(config))


if __name__ == "__main__":
    main()
