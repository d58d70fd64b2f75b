"""`make bench [LOADS="usual tenfold extreme"]`: prints one Markdown table for each load. Linux only."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.loads import LOADS
from benchmarks.scene import ENVIRONMENTS, FLOOR, OURS, measure, program

CHECKOUT = Path(__file__).resolve().parent.parent
PEERS = {"cc-context-stats": "1.17.0", "claude-monitor": "4.0.0"}
OFFLINE = "--offline"


def install() -> None:
    """Each in an environment of its own, as a user would have it."""
    packages = {name: [f"{name}=={version}"] for name, version in PEERS.items()}
    packages[OURS] = ["-c", str(CHECKOUT / "constraints.txt"), str(CHECKOUT)]
    for name, arguments in packages.items():
        if not (ENVIRONMENTS / name).exists():
            subprocess.run([sys.executable, "-m", "venv", ENVIRONMENTS / name], check=True)
        subprocess.run([program(name, "pip"), "install", "--quiet", *arguments], check=True)


def cell(value: float | None) -> str:
    if value is None:
        return ""
    return (
        "over 2 min"
        if value == float("inf")
        else f"{value:,.{0 if value >= 100 else 1 if value >= 3 else 2}f}"
    )


def main() -> None:
    names = [name for name in sys.argv[1:] if name != OFFLINE] or list(LOADS)
    if OFFLINE not in sys.argv:
        install()
        # Some peers would otherwise reach for the network.
        unshare = ["unshare", "-n" if os.geteuid() == 0 else "-rn"]
        os.execvp("unshare", [*unshare, sys.executable, "-m", "benchmarks.run", OFFLINE, *names])
    columns = (OURS, FLOOR, *PEERS)
    for name in names:
        with tempfile.TemporaryDirectory(dir="/tmp") as home:
            results = measure(Path(home), LOADS[name])
        print(f"\n| {name} | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
        for title, values in results.items():
            print(f"| {title} | {' | '.join(cell(values.get(column)) for column in columns)} |", flush=True)


if __name__ == "__main__":
    main()
