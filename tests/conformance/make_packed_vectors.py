"""Writes tests/data/packings.npz: a small module from each quantizer, with what its own decoder makes of it.

Run it with the Python of `make conformance`.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

TESTS = Path(__file__).resolve().parent.parent


def main():
    sys.path.insert(0, str(TESTS))
    from support.quantizers import QUANTIZERS, quantize

    vectors = {}
    for name in QUANTIZERS:
        packing = quantize(name, 160 if name == "comfy-nvfp4" else 32, 64)  # its scales come in tiles of 128
        with tempfile.TemporaryDirectory() as folder:
            stored = (packing.save(Path(folder), ["layer"]) / "model.safetensors").read_bytes()
        about = {"config": packing.config, "name": "layer" + packing.suffix, "precision": packing.precision}
        vectors[f"{name}/about"] = np.frombuffer(json.dumps(about).encode(), np.uint8)
        vectors[f"{name}/stored"] = np.frombuffer(stored, np.uint8)
        vectors[f"{name}/values"] = packing.decode(packing.tensors).float().numpy()
    (TESTS / "data").mkdir(exist_ok=True)
    np.savez_compressed(TESTS / "data/packings.npz", **vectors)


if __name__ == "__main__":
    main()
