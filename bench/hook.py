#!/usr/bin/env python3
"""Time the hooks against `node -e 0`, the least that a hook written in JavaScript costs."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

FIXTURE = """
    git config --global user.name Author; git config --global user.email author@example.com
    ssh-keygen -q -t ed25519 -N '' -f key
    git init -q --bare -b main shop.git; git init -q -b main repo; cd repo
    mkdir .landgate; echo "ci $(cat ../key.pub)" > .landgate/signers; echo Old > README.md
    landgate init --agent claude >/dev/null
    git add -A; git commit -qm Start
    git remote add origin ../shop.git; git push -qu origin main; git remote set-head origin main
    git switch -qc change; echo New > README.md; git commit -qam Reword; git push -q origin change
    landgate check >/dev/null
    landgate attest sign --key ../key >/dev/null; landgate attest push >/dev/null
"""


@dataclass
class Case:
    label: str
    argv: list[str]
    folder: Path
    stdin: str = ""
    # The most that it may take, as a share of node's time.
    limit: float | None = None


def tool_call(label: str, repo: Path, line: str, limit: float) -> Case:
    event = {"cwd": str(repo), "tool_name": "Bash", "tool_input": {"command": line}}
    return Case(label, ["landgate", "hook", "claude"], repo, json.dumps(event), limit)


def crowd(home: Path, env: dict[str, str], count: int) -> None:
    """Put `count` other verdicts in the clone's store, and as many refs on the server."""
    store = home / "repo/.git/landgate/verdicts"
    verdict = next(store.iterdir()).read_bytes()
    for n in range(count):
        (store / f"{n:064x}.json").write_bytes(verdict)
    git = ["git", "-C", str(home / "shop.git")]
    listing = [*git, "for-each-ref", "--format=%(objectname)", "refs/landgate"]
    signed = subprocess.check_output(listing, env=env, text=True).strip()
    orders = "".join(f"create refs/landgate/verdicts/{n:040x}/0 {signed}\n" for n in range(count))
    update = [*git, "update-ref", "--stdin"]
    subprocess.run(update, input=orders, env=env, text=True, check=True)


def measure(cases: list[Case], env: dict[str, str], runs: int) -> list[float]:
    """Median milliseconds. The cases take turns, so that a busy spell slows all alike."""
    times: list[list[float]] = [[] for _ in cases]
    programs = [shutil.which(case.argv[0], path=env["PATH"]) for case in cases]
    for _ in range(runs):
        for case, program, taken in zip(cases, programs, times, strict=True):
            started = time.perf_counter()
            subprocess.run(
                case.argv,
                executable=program,
                cwd=case.folder,
                env=env,
                input=case.stdin,
                text=True,
                check=True,
            )
            taken.append(1000 * (time.perf_counter() - started))
    return [statistics.median(taken) for taken in times]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, required=True)
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--verdicts", type=int, default=10_000)
    args = parser.parse_args()

    is_met = True
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder).resolve()
        repo = home / "repo"
        (home / "bin").mkdir()
        (home / "bin/landgate").symlink_to(args.bin.resolve())
        path = f"{home}/bin:{os.environ['PATH']}"
        env = {"PATH": path, "HOME": str(home), "GIT_CONFIG_NOSYSTEM": "1"}
        subprocess.run(["sh", "-ec", FIXTURE], cwd=home, env=env, check=True)
        parse = ["git", "rev-parse", "main", "change"]
        old, new = subprocess.check_output(parse, cwd=repo, env=env, text=True).split()
        cases = [
            Case("node -e 0", ["node", "-e", "0"], repo),
            tool_call("harmless: tests", repo, "cargo test 2>&1 | tail -20", 0.1),
            tool_call("harmless: commit", repo, "git add -A && git commit -m Edit", 0.1),
            tool_call("look-up: push", repo, "git push origin HEAD:main", 1),
            tool_call("look-up: merge", repo, "git switch main && git merge change", 1),
            Case(
                "pre-receive",
                ["landgate", "hook", "pre-receive"],
                home / "shop.git",
                f"{old} {new} refs/heads/main\n",
            ),
        ]
        for others in (0, args.verdicts):
            crowd(home, env, others)
            medians = measure(cases, env, args.runs)
            print(f"With {others + 1} stored, median of {args.runs} runs:")
            for case, median in zip(cases, medians, strict=True):
                share = median / medians[0]
                is_over = case.limit is not None and share > case.limit
                is_met &= not is_over
                note = f"  over the limit of {case.limit}" if is_over else ""
                print(f"  {case.label:18}{median:7.1f} ms {share:6.3f} of node{note}")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
