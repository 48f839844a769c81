"""Fails if a folder of src includes from a layer above it, or a front end from the library's internals."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parent.parent
FRONT_ENDS = {"server": {"server"}, "cli": {"cli", "server"}}

# Plumbing that knows nothing of models, which a front end would otherwise have to copy.
LENT_TO_FRONT_ENDS = {"base/dynamic.h", "base/error.h"}


def library_layers() -> list[str]:
    listed = re.search(r"set\(ASSAY_LAYERS ([^)]*)\)", (ROOT / "CMakeLists.txt").read_text())
    assert listed
    return listed[1].split()


def violations() -> Iterator[str]:
    layers = library_layers()
    allowed = {layer: set(layers[: i + 1]) for i, layer in enumerate(layers)} | FRONT_ENDS
    for path in sorted((ROOT / "src").rglob("*.[ch]")):
        folder = path.relative_to(ROOT / "src").parts[0]
        for header, used in re.findall(r'^#include "((\w+)/.*)"', path.read_text(), re.MULTILINE):
            is_lent = folder in FRONT_ENDS and header in LENT_TO_FRONT_ENDS
            if used not in allowed.get(folder, {folder}) and not is_lent:
                yield f"{path.relative_to(ROOT)}: {folder} may not include from {used}"


if __name__ == "__main__":
    sys.exit("\n".join(violations()) or 0)
