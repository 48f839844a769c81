"""Audits a list of models on a Dask cluster, and writes a line of JSON for each as it finishes.

    python audit.py models.txt > audit.jsonl
    python audit.py models.txt --scheduler tcp://scheduler:8786 --deep > audit.jsonl

Exit status: 0 if every model passed, else 1.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import assay
from distributed import Client, as_completed


def audit(source: str, deep: bool) -> dict[str, Any]:
    check = assay.check(source, deep=deep)
    return {**check.to_dict(), "passed": check.passed}


def audit_all(client: Client, sources: list[str], deep: bool) -> Iterator[dict[str, Any]]:
    """Dask gives a dead worker's tasks to another, and fails only a task that keeps killing its workers."""
    source_of = dict(zip(client.map(audit, sources, deep=deep, pure=False), sources))
    for future in as_completed(source_of):
        source = source_of.pop(future)
        try:
            yield future.result()
        except Exception as error:  # an assay.AssayError, or Dask's KilledWorker
            yield {"source": source, "passed": False, "error": {"message": str(error)}}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("list", type=Path, help="a file with one source on each line")
    parser.add_argument("--scheduler", help="its address (default: a cluster on this machine)")
    parser.add_argument("--deep", action="store_true", help="also read the values")
    arguments = parser.parse_args()

    lines = arguments.list.read_text(encoding="utf-8-sig").splitlines()
    sources = [line.strip() for line in lines if line.strip()]
    all_passed = True
    with Client(arguments.scheduler) if arguments.scheduler else Client(dashboard_address=None) as client:
        for line in audit_all(client, sources, arguments.deep):
            print(json.dumps(line), flush=True)
            all_passed &= line["passed"]
    return 0 if all_passed else 1


if __name__ == "__main__":
    sys.exit(main())
