"""How much faster is a study on two workers than on one?

Times the whole `irtcmp study` process, start-up and tables included, and checks that the tables
are the same. It needs two idle cores.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SPEC = Path(__file__).parents[1] / "specs" / "gibbons.yaml"


def timed(spec, out, jobs, replications, only):
    command = [sys.executable, "-m", "irtcmp", "study", spec, "--out", out, "--quiet"]
    command += [f"--jobs={jobs}", f"--replications={replications}", *(f"--only={x}" for x in only)]
    began = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spec", type=Path, default=SPEC)
    parser.add_argument("--replications", type=int, default=10)
    parser.add_argument("--only", action="append", default=[])
    parser.add_argument("--quick", action="store_true", help="two cells of the default spec, once")
    args = parser.parse_args()
    if args.quick:
        args.replications, args.only = 1, ["n_items=50", "domains=5", "primary_loading=0.5"]
    with tempfile.TemporaryDirectory() as scratch:
        if not args.quick:
            timed(args.spec, Path(scratch, "warm"), 2, 1, args.only)  # Fills the compile cache.
        seconds, tables = [], []
        for jobs in 1, 2:
            out = Path(scratch, str(jobs))
            seconds.append(timed(args.spec, out, jobs, args.replications, args.only))
            tables.append({path.name: path.read_bytes() for path in out.glob("*.csv")})
    same = tables[0] == tables[1]
    print(
        f"one worker {seconds[0]:.1f} s, two {seconds[1]:.1f} s: {seconds[0] / seconds[1]:.2f}x; "
        f"the tables are {'identical' if same else 'DIFFERENT'}"
    )
    return 0 if same else 1


if __name__ == "__main__":
    sys.exit(main())
