"""docs/commands.md and docs/settings.md name exactly what the firmware has."""

import re

from firmware import CHECKOUT, output_of, settings


def table_rows(page):
    """The cells of each row that starts with a name in backquotes."""
    return [[cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", row)]
            for row in re.findall(r"^\| (`.*)\|$", page, re.MULTILINE)]


def test_every_command_and_option_is_documented(tmp_path):
    page = (CHECKOUT / "docs/commands.md").read_text()
    documented = {name: " ".join(row) for row in table_rows(page)
                  for name in re.findall(r"`(\w+)`", row[0])}
    names = output_of(tmp_path, "help").partition("For more")[0].split()
    assert sorted(documented) == names

    for_downloads = page.partition("Each command that downloads")[2].partition("\n\n")[0]
    usages = output_of(tmp_path, *(f"help {name}" for name in names)).split("Usage: ")[1:]
    for name, usage in zip(names, usages, strict=True):
        text = documented[name] + (for_downloads if "--sha256" in usage else "")
        for option in re.findall(r"^  -\w, (--[\w-]{2,})", usage, re.MULTILINE):
            assert f"`{option}" in text, f"{name} {option}"


def words(choices):
    return set(re.split("[|,]", choices))


def test_every_setting_is_documented_with_its_type(tmp_path):
    page = (CHECKOUT / "docs/settings.md").read_text().partition("## Scopes")[0]
    documented = {row[0].strip("`"): row[1] for row in table_rows(page)}
    declared = settings(tmp_path)
    assert sorted(documented) == sorted(declared)
    for name, kind in declared.items():
        assert words(kind) == words(documented[name].partition(", ")[0]), name
