"""Time `psetkit demo` and `psetkit verify` in each tier, as whole processes. Run nothing else meanwhile.

Prints a Markdown table. The tiers are taken away only from the timed command, by tests/restricted.py.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from psetkit import workflows

RESTRICTED = [sys.executable, str(Path(__file__).parents[1] / "tests/restricted.py")]
PSETKIT = str(Path(sys.executable).with_name("psetkit"))
TIERS = {"namespaces": [], "Landlock": [*RESTRICTED, "no-user-namespaces"], "neither": [*RESTRICTED, "neither-tier"]}


def seconds(command: str, tier: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        if command == "verify":
            workflows.new_course(Path(folder))
        arguments = ["verify", "hw3"] if command == "verify" else ["demo"]
        began = time.perf_counter()
        subprocess.run([*TIERS[tier], PSETKIT, *arguments], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["demo", "verify"])
    parser.add_argument("--tiers", nargs="+", choices=TIERS, default=["namespaces", "Landlock"])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    times: dict[str, list[float]] = {tier: [] for tier in options.tiers}
    for _ in range(options.repeats):  # In turns, so that a change in the machine's load touches all alike.
        for tier, taken in times.items():
            taken.append(seconds(options.command, tier))
    first = statistics.median(times[options.tiers[0]])
    print("| Tier | Median, s | Against the first |\n|---|---|---|")
    for tier, taken in times.items():
        print(f"| {tier} | {statistics.median(taken):.1f} | {statistics.median(taken) / first:.2f} |")


if __name__ == "__main__":
    main()
