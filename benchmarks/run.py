"""`make bench [SCENES="usual overview"]`: prints one Markdown table. Linux only.

Each scene's result is kept until the code changes, so a run that was cut off goes on where it stopped.
A scene that is named is always measured again.
"""

import hashlib
import json
import shutil
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

from benchmarks import commands, morning, real_client, restore_points, review, scene, turns, unattended
from benchmarks.confinement import Overrun, run_confined
from benchmarks.loads import LOADS
from benchmarks.sandbox import ENVIRONMENTS, FLOOR, OURS, Results, program, sandbox

CHECKOUT = Path(__file__).resolve().parent.parent
KEPT = ENVIRONMENTS / "results"
PEERS = {"cc-context-stats": "1.17.0", "claude-monitor": "4.0.0"}
LAZYGIT = "lazygit=0.62.1"
ONE_SCENE = "--scene"
SCENES = {
    **{name: partial(scene.measure, load=load) for name, load in LOADS.items()},
    "overview": unattended.measure_overview,
    "autopilot": unattended.measure_autopilot,
    "mod-idle": real_client.measure_idle,
    "report": morning.measure_report,
    "report-screen": morning.measure_report_screen,
    "status-all": morning.measure_status_all,
    "commands": commands.measure,
    "commit": commands.measure_commit,
    "review": review.measure,
    "restore": restore_points.measure,
    "turns": turns.measure_recording,
    "turns-store": turns.measure_store,
    "launch": turns.measure_launch,
    "mod-reading": real_client.measure_readings,
    "send": real_client.measure_sends,
}
MOSTLY_ASLEEP = ("overview", "autopilot", "mod-idle")
"""These measure CPU time and memory, not delays, so they run beside the loads."""


def install() -> None:
    """Each in an environment of its own, as a user would have it."""
    packages = {name: [f"{name}=={version}"] for name, version in PEERS.items()}
    packages[OURS] = ["-c", str(CHECKOUT / "constraints.txt"), str(CHECKOUT)]
    for name, arguments in packages.items():
        if not (ENVIRONMENTS / name).exists():
            subprocess.run([sys.executable, "-m", "venv", ENVIRONMENTS / name], check=True)
        subprocess.run([program(name, "pip"), "install", "--quiet", *arguments], check=True)
    if not review.LAZYGIT.exists() and shutil.which("micromamba"):
        where = ("--prefix", ENVIRONMENTS / "lazygit", "--channel", "conda-forge")
        subprocess.run(["micromamba", "create", "--quiet", "--yes", *where, LAZYGIT], check=True)


def cell(value: float | None) -> str:
    if value is None:
        return ""
    if value == float("inf"):
        return "over 2 min"
    return f"{value:,.{0 if value >= 100 else 1 if value >= 3 else 2}f}"


def code_version() -> str:
    files = sorted(it for folder in (OURS, "benchmarks") for it in (CHECKOUT / folder).rglob("*.py"))
    return hashlib.sha1(b"".join(it.read_bytes() for it in files)).hexdigest()


def kept_result(name: str, version: str) -> Results | None:
    path = KEPT / f"{name}.json"
    stored = json.loads(path.read_text()) if path.exists() else {}
    return stored["results"] if stored.get("version") == version else None


def play(names: list[str], version: str) -> None:
    for name in names:
        path = KEPT / f"{name}.json"
        path.unlink(missing_ok=True)
        try:
            output, used = run_confined([sys.executable, "-m", "benchmarks.run", ONE_SCENE, name])
        except (Overrun, subprocess.CalledProcessError) as error:
            print(f"{name}: {error}", file=sys.stderr)
            continue
        print(f"{name}: {used}", file=sys.stderr)
        path.with_suffix(".new").write_text(json.dumps({"version": version, "results": json.loads(output)}))
        path.with_suffix(".new").replace(path)


def print_table(results: dict[str, Results]) -> None:
    columns = list(
        dict.fromkeys(
            [OURS, FLOOR, *(it for rows in results.values() for row in rows.values() for it in row)]
        )
    )
    print(f"| Scene | Measure | {' | '.join(columns)} |\n|---|---|{'--:|' * len(columns)}")
    for name, rows in results.items():
        for title, values in rows.items():
            print(f"| {name} | {title} | {' | '.join(cell(values.get(column)) for column in columns)} |")


def main() -> None:
    if sys.argv[1:2] == [ONE_SCENE]:
        with sandbox() as home:
            return print(json.dumps(SCENES[sys.argv[2]](home)))
    names, version, began = sys.argv[1:] or list(SCENES), code_version(), time.monotonic()
    if unknown := set(names) - set(SCENES):
        sys.exit(f"{', '.join(unknown)}: the scenes are {', '.join(SCENES)}")
    install()
    KEPT.mkdir(exist_ok=True)
    wanted = sys.argv[1:] or [name for name in names if kept_result(name, version) is None]
    beside = threading.Thread(
        target=play, args=([it for it in wanted if it in MOSTLY_ASLEEP], version), daemon=True
    )
    beside.start()
    play([name for name in wanted if name not in MOSTLY_ASLEEP], version)
    beside.join()
    results = {name: found for name in names if (found := kept_result(name, version))}
    print_table(results)
    print(f"\nThe run took {(time.monotonic() - began) / 60:.1f} minutes.")
    failed = [name for name in names if name not in results]
    sys.exit(f"not measured: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
