"""Runs every benchmark, or those named, and prints each figure beside its target: run.py [NAME...]"""

import importlib
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "tests"))


def main(names: list[str]) -> int:
    sys.path.insert(0, importlib.import_module("harness").PACKAGES)
    missed = 0
    for name in names or sorted(path.stem.removeprefix("bench_") for path in HERE.glob("bench_*.py")):
        print(f"\n| {name} | | measured | target | |\n|---|---|--:|--:|---|")
        for row in importlib.import_module(f"bench_{name}").run():
            target = "" if row.target is None else f"{'≤' if row.at_most else '≥'} {row.target:g}{row.unit}"
            verdict = "" if row.holds else "MISSED"
            print(
                f"| {row.job} | {row.detail} | {row.measured:.2f}{row.unit} | {target} | {verdict} |",
                flush=True,
            )
            missed += not row.holds
    print(f"\n{missed} targets missed" if missed else "\nEvery target holds")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
