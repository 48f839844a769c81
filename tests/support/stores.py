"""Lays files out as the Hub's cache and Ollama's store do."""

import hashlib
from pathlib import Path

from support.hub import File
from support.writers import write


def cache_snapshot(cache, repository, folder, commit="c" * 40, ref="main", leave_out=()):
    """Returns the snapshot's folder."""
    root = Path(cache) / "--".join(["models", *repository.split("/")])
    write(root / "refs" / ref, commit)
    for path in Path(folder).iterdir():
        if path.name not in leave_out:
            blob = write(root / "blobs" / File(path).etag, path.read_bytes())
            link = root / "snapshots" / commit / path.name
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(f"../../blobs/{blob.name}")
    return root / "snapshots" / commit


def ollama_model(store, manifest, gguf):
    """`manifest` is HOST/NAMESPACE/NAME/TAG. Returns the blob of the weights."""
    layers = []
    for kind, content in ("template", b"{{ .Prompt }}"), ("model", Path(gguf).read_bytes()):
        digest = hashlib.sha256(content).hexdigest()
        blob = write(Path(store) / f"blobs/sha256-{digest}", content)
        media_type = f"application/vnd.ollama.image.{kind}"
        layers.append({"mediaType": media_type, "digest": f"sha256:{digest}", "size": len(content)})
    write(Path(store) / "manifests" / manifest, {"schemaVersion": 2, "layers": layers})
    return blob
