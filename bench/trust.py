#!/usr/bin/env python3
"""Time `landgate trust verdict` over a large ledger."""

import argparse
import json
import os
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

TIERS = "schema_version: 1\nthresholds: {bronze: 0.7}\ncurrent_tiers: {}\n"
VERDICT = "trust verdict --task-class bench --target-tier bronze --format json"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, required=True)
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--batches", type=int, default=100)
    parser.add_argument("--runs", type=int, default=9)
    args = parser.parse_args()
    landgate = str(args.bin.resolve())

    with tempfile.TemporaryDirectory() as folder:
        env = {"PATH": os.environ["PATH"], "HOME": folder, "GIT_CONFIG_NOSYSTEM": "1"}

        def run(program: str, words: str, stdin: str = "") -> str:
            command = [program, *words.split()]
            return subprocess.check_output(command, cwd=folder, env=env, input=stdin, text=True)

        Path(folder, "docs").mkdir()
        Path(folder, "docs/trust-tiers.yaml").write_text(TIERS)
        run("git", "init -q -b main")
        run("git", "add docs")
        run("git", "-c user.name=Author -c user.email=a@example.com commit -qm Start")

        # Every score differs, so no counting of equal scores can help.
        score = random.Random(1).uniform
        for batch in range(args.batches):
            cases = (
                {"case_id": f"case-{n}", "score": score(0.6, 1), "passed": True}
                for n in range(batch, args.cases, args.batches)
            )
            lines = "\n".join(map(json.dumps, cases))
            run(landgate, "trust record --task-class bench -", lines)
        status = json.loads(run(landgate, "trust status --format json"))
        assert status["classes"][0]["cases"] == args.cases

        times = []
        for _ in range(args.runs):
            started = time.perf_counter()
            verdict = json.loads(run(landgate, VERDICT))
            times.append(1000 * (time.perf_counter() - started))
            assert 0.7 < verdict["lower_bound_95"] < 0.81

    print(
        f"trust verdict, {args.cases} cases in {args.batches} batches: "
        f"median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms"
    )


if __name__ == "__main__":
    main()
