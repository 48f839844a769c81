"""Writes src/codec/grids.c from the tables in the gguf package: generate_grids.py > src/codec/grids.c"""

import numpy as np
from gguf import quants

HEADER = """\
/* Written by tools/generate_grids.py. These tables are data from ggml and llama.cpp, as the Python
 * package gguf carries them: Copyright (c) 2023 Georgi Gerganov, under the MIT licence. */
#include "codec/grids.h"

/* clang-format off */"""


def table(name: str) -> str:
    kind = getattr(quants, name)
    kind.init_grid()
    entries, width = kind.grid_shape
    rows = kind.grid.reshape(entries, width).astype(np.int8)
    words = [f"0x{row.tobytes()[::-1].hex()}," for row in rows]
    per_line = 40 // width
    lines = ["    " + " ".join(words[at : at + per_line]) for at in range(0, entries, per_line)]
    return "\n".join([f"const uint{8 * width}_t {name.lower()}_grid[{entries}] = {{", *lines, "};"])


if __name__ == "__main__":
    print(HEADER, *map(table, ["IQ1_S", "IQ2_XXS", "IQ2_XS", "IQ2_S", "IQ3_XXS", "IQ3_S"]), sep="\n")
