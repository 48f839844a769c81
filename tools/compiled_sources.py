"""Copies a build's compile commands with one entry for each source of this tree, and prints those sources.

Kernels are compiled once for each instruction set. Linting every copy would find nothing more.
"""

import json
import sys
from pathlib import Path


def main(build: Path, target: Path) -> None:
    entries = json.loads((build / "compile_commands.json").read_text())
    by_file = {entry["file"]: entry for entry in entries if not Path(entry["file"]).is_relative_to(build)}
    target.mkdir(exist_ok=True)
    (target / "compile_commands.json").write_text(json.dumps(list(by_file.values())))
    print("\n".join(by_file))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
