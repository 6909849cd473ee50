"""Writes the seeds of one fuzzer into a directory: seeds NAME DIRECTORY.

The function NAME, in any module here, yields them in the form that fuzz_NAME.c takes.
"""

import importlib
import sys
from pathlib import Path

name, directory = sys.argv[1], Path(sys.argv[2])
here = Path(__file__).parent
modules = [importlib.import_module(path.stem) for path in sorted(here.glob("[a-z]*.py"))]
seeds = [seed for module in modules if hasattr(module, name) for seed in getattr(module, name)()]
if not seeds and not list(here.parent.glob(f"corpus/{name}/*")):
    sys.exit(f"fuzz_{name} has no seeds: add a function {name} in {here}")
directory.mkdir(parents=True, exist_ok=True)
for number, seed in enumerate(seeds):
    (directory / f"seed-{number}").write_bytes(seed)
