#!/usr/bin/env python3
"""Time the requirements, findings, backlog and coordination checks on a large project.

The project has 10,000 requirements, 10,000 backlog rows and 50,000 commits. The change edits both
files, a hot seam and a migration folder, on a target that has moved since. Each run's verdict is
checked, so a fast wrong answer fails.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CHECKS = "requirements,findings,backlog,coordination"
LIMIT_SECONDS = 1.0
AGE_LIMIT_DAYS = 7
BACKLOG = ".planning/BACKLOG.md"
REQUIREMENTS = ".planning/REQUIREMENTS.md"


def requirements(count: int) -> str:
    boxes = (
        f"- [{' x'[n % 2]}] **REQ-{n:05}**: A shopper can do `thing {n}`\n" for n in range(count)
    )
    return "## v1 Requirements\n\n" + "".join(boxes)


def backlog(first: int, end: int) -> str:
    """Rows first..end. One in a thousand is a correctness row, which has to be dated."""
    head = "## Open\n\n| ID | Sev | From | Item | Blocks |\n|---|---|---|---|---|\n"
    rows = (
        f"| B-{n} | {'LOW' if n % 1000 else '**CORRECTNESS**'} | review | Tidy part {n} | - |\n"
        for n in range(first, end)
    )
    return head + "".join(rows)


def commit(ref: str, when: int, files: dict[str, str], parent: str = "") -> str:
    """One commit in the language of `git fast-import`. Every text is ASCII."""
    head = f"commit {ref}\ncommitter Author <author@example.com> {when} +0000\ndata 5\nWork\n"
    edits = (f"M 100644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files.items())
    return head + (f"from {parent}\n" if parent else "") + "".join(edits)


def history(rows: int, commits: int, days: int) -> tuple[str, int]:
    """The stream, and how many correctness rows of the candidate are past their age."""
    now = int(time.time())
    cutoff = now - (AGE_LIMIT_DAYS + 1) * 86_400
    stream, old_rows = [], 0
    for n in range(commits):
        when = now - days * 86_400 * (commits - n) // commits - 600
        files = {f"notes/{n % 50}.md": f"{n}\n"}
        if n == 0:
            files |= {
                REQUIREMENTS: requirements(rows),
                "migrations/0001_start.sql": "1\n",
            }
        if (n + 1) % (commits // 100) == 0:
            present = rows * (n + 1) // commits
            files[BACKLOG] = backlog(0, present)
            old_rows = present if when < cutoff else old_rows
        stream.append(commit("refs/heads/main", when, files))
    change = {
        REQUIREMENTS: requirements(rows) + "- [ ] **REQ-NEW-1**: One more\n",
        BACKLOG: backlog(1, rows + 1),
        "migrations/0002_more.sql": "2\n",
    }
    stream.append(commit("refs/heads/change", now, change, parent="refs/heads/main"))
    stream.append(commit("refs/heads/main", now, {"notes/late.md": "Later\n"}))
    return "".join(stream), len(range(1000, old_rows, 1000))


def measure(binary: Path, rows: int, commits: int, days: int, runs: int) -> list[float]:
    with tempfile.TemporaryDirectory() as home:
        env = {"PATH": os.environ["PATH"], "HOME": home, "GIT_CONFIG_NOSYSTEM": "1"}
        stream, overdue = history(rows, commits, days)
        repo = Path(home, "repo")
        subprocess.run(["git", "init", "-q", "-b", "main", repo], env=env, check=True)
        load = ["git", "fast-import", "--quiet"]
        subprocess.run(load, cwd=repo, env=env, input=stream.encode(), check=True)
        command = [
            str(binary),
            "check",
            "--head",
            "change",
            "--only",
            CHECKS,
            "--format",
            "json",
        ]
        times = []
        for _ in range(runs):
            started = time.perf_counter()
            ran = subprocess.run(command, cwd=repo, env=env, capture_output=True, check=False)
            times.append(time.perf_counter() - started)
            verdict = json.loads(ran.stdout)
            found = [it["reason"] for it in verdict["problems"] if it["level"] != "warn"]
            summaries = [it.get("summary") for it in verdict["checks"]]
            counted = f"1 opened, 1 resolved, {rows} open" in summaries
            if found != ["burndown-not-ok"] * overdue or not counted:
                sys.exit(f"wrong verdict, with {overdue} rows overdue: {found} {summaries}")
        return times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, required=True, help="the landgate binary")
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--commits", type=int, default=50_000)
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    slowest = 0.0
    # Dating a row walks the commits within the age limit, so the second history is the worst case.
    for days in (1000, 5):
        times = measure(args.bin.resolve(), args.rows, args.commits, days, args.runs)
        median = statistics.median(times)
        slowest = max(slowest, median)
        print(
            f"{args.rows} requirements and rows, {args.commits} commits in {days} days: "
            f"median {median:.3f} s, range {min(times):.3f} to {max(times):.3f} s"
        )
    return 0 if slowest < LIMIT_SECONDS else 1


if __name__ == "__main__":
    sys.exit(main())
