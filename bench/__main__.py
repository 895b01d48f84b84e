"""Runs the parts that are named, or all of them, and prints medians, ranges and ratios."""

import argparse
import tempfile
from pathlib import Path

from bench import records, recovery, sidecar, starts, swarm, throughput, upgrade
from bench.rig import Rig

PARTS = {
    "recovery": recovery.short_bystanders,
    "recovery-idle": recovery.no_bystanders,
    "recovery-long": recovery.long_bystanders,
    "recovery-default": recovery.default_timings,
    "hundred": recovery.hundred_replacements,
    "starts": starts.run,
    "throughput": throughput.plain,
    "sessions": throughput.sessions,
    "sidecar": sidecar.run,
    "records": records.run,
    "swarm": swarm.run,
    "upgrade": upgrade.run,
}

parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
parser.add_argument("--rounds", type=int, default=5)
parser.add_argument("--chart", type=Path, metavar="FILE", help="where to draw recovery, as SVG")
arguments = parser.parse_args()
if unknown := set(arguments.parts) - PARTS.keys():
    parser.error(f"no such part: {', '.join(unknown)}")

with tempfile.TemporaryDirectory() as folder:
    rig = Rig(Path(folder), arguments.rounds, arguments.chart)
    for part in arguments.parts or PARTS:
        print(f"\n## {part}", flush=True)
        with rig.ends:
            PARTS[part](rig)
