#!/usr/bin/env python3
"""Times landgate beside the tuned mutation tools, on real changes, in turn on this machine.

Cold means that nothing was built or cached; warm, that the same command ran just before. No tool
may reuse a test's outcome. The peers are installed on first use, which takes some minutes.
"""

import argparse
import json
import math
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from releases import ENVIRONMENT, HOME, UNTRACKED, Case, build, call, load

JOBS = str(os.cpu_count())
NO_DEBUG_INFO = "CARGO_PROFILE_DEV_DEBUG=none CARGO_PROFILE_TEST_DEBUG=none"
# A peer is stopped once it has taken this long, this many times landgate's cold mutation run, and
# longer than its whole check.
PATIENCE_SECONDS, PATIENCE_TIMES = 45, 4
Verdict = dict[str, Any]


@dataclass(frozen=True)
class Peer:
    package: str
    # Writes the peer's settings for a change, and returns its shell line.
    prepare: Callable[[Case, Verdict], str]
    # Finds the number of mutants in its output.
    count: str


def hunks(case: Case, verdict: Verdict) -> list[tuple[str, int, int]]:
    """The changed lines of each file that tests reach, which leaves out committed build output."""
    found = []
    reached = [it for it in verdict["mutation"]["mutants"] if it["status"] != "uncovered"]
    for path in sorted({mutant["path"] for mutant in reached}):
        diff = call(case.repo, "git", "diff", "--unified=0", "main", "change", "--", path)
        for start, length in re.findall(r"^@@ \S+ \+(\d+)(?:,(\d+))? ", diff, re.MULTILINE):
            if length != "0":
                found.append((path, int(start), int(start) + int(length or 1) - 1))
    return found


def irradiate(_case: Case, _verdict: Verdict) -> str:
    tuned = "--pytest-args=-x --pytest-args=--tb=no --timeout-multiplier 3 --no-cache"
    return f". .venv/bin/activate; irradiate run --diff main --workers {JOBS} {tuned}"


def mutmut(case: Case, verdict: Verdict) -> str:
    mutants = [mutant for mutant in verdict["mutation"]["mutants"] if mutant["function"]]
    paths = "\n    ".join(sorted({mutant["path"] for mutant in mutants}))
    with (case.repo / "setup.cfg").open("a", encoding="utf-8") as settings:
        settings.write(
            f"\n[mutmut]\nsource_paths=src\nonly_mutate={paths}\nprocess_isolation=forkserver\n"
        )
        settings.write("also_copy=.pytest.ini\n    docs\n")
    globs = set()
    for mutant in mutants:
        module = mutant["path"].removeprefix("src/").removesuffix(".py").removesuffix("/__init__")
        owner, _, name = mutant["function"].rpartition(".")
        function = f"xǁ{owner}ǁ{name}" if owner else f"x_{name}"
        globs.add(f"'{module.replace('/', '.')}.{function}__mutmut_*'")
    return f". .venv/bin/activate; mutmut run --max-children {JOBS} {' '.join(sorted(globs))}"


def in_diff(command: str) -> Callable[[Case, Verdict], str]:
    def prepare(case: Case, _verdict: Verdict) -> str:
        diff = case.repo / ".git/change.diff"
        diff.write_text(call(case.repo, "git", "diff", "main", "change"), encoding="utf-8")
        return f"{NO_DEBUG_INFO} {command} --minimum-test-timeout 2 --in-diff {diff}"

    return prepare


def stryker(case: Case, verdict: Verdict) -> str:
    settings = {
        "testRunner": case.runner,
        "coverageAnalysis": "perTest",
        "concurrency": int(JOBS),
        "reporters": ["clear-text"],
        "mutate": [f"{path}:{start}-{end}" for path, start, end in hunks(case, verdict)],
        "tap": {"testFiles": case.test.split()[2:]},
    }
    (case.repo / "stryker.conf.json").write_text(json.dumps(settings), encoding="utf-8")
    return "node_modules/.bin/stryker run"


def mewt(case: Case, verdict: Verdict) -> str:
    paths = " ".join(sorted({path for path, _, _ in hunks(case, verdict)}))
    return f"mewt run {paths} --test.cmd 'go test -vet=off -failfast ./...' --test.timeout 5"


GAMMA = "cargo gamma run --memory off --no-relaunch --profile release"
PEERS = {
    "irradiate": Peer("irradiate==0.4.3", irradiate, r"(\d+) mutants"),
    "mutmut": Peer("mutmut==3.10.0", mutmut, r"(\d+)/\d+ +🎉"),
    "cargo-gamma": Peer("cargo-gamma@0.4.0", in_diff(GAMMA), r"(\d+) mutants"),
    "cargo-mutants": Peer(
        "cargo-mutants@27.1.0",
        in_diff(f"cargo mutants -j{JOBS} --cargo-arg=--tests"),
        r"(\d+) mutants tested",
    ),
    "stryker": Peer("@stryker-mutator/core@9.6.1", stryker, r"with (\d+) mutant"),
    "mewt": Peer("mewt@4.0.0", mewt, r"(\d+) mutants"),
}


@dataclass(frozen=True)
class Run:
    seconds: float
    # Of the tool's own process, without the compilers and tests that it starts.
    peak_mb: float
    output: str
    status: int


def stop(session: int) -> None:
    """End a tool and its workers, which may be in process groups of their own."""
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(ProcessLookupError):
            if os.getsid(int(folder.name)) == session:
                os.kill(int(folder.name), signal.SIGKILL)


def timed(case: Case, line: str, patience: float = math.inf) -> Run:
    *before, last = line.split("; ")
    script = "; ".join([*before, f"exec env {last}"])
    environment = ENVIRONMENT | {"LANDGATE_CACHE_DIR": str(HOME / "cache")}
    peak = 0
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        started = time.perf_counter()
        child = subprocess.Popen(
            ["bash", "-c", script],
            cwd=case.repo,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        while child.poll() is None:
            status = Path(f"/proc/{child.pid}/status").read_text(encoding="utf-8")
            peak = max([peak, *map(int, re.findall(r"VmHWM:\s+(\d+)", status))])
            time.sleep(0.005)
            if time.perf_counter() - started > patience:
                stop(child.pid)
        seconds = time.perf_counter() - started
        output.seek(0)
        return Run(seconds, peak / 1024, output.read(), child.returncode)


def reset(case: Case) -> None:
    call(case.repo, "git", "reset", "--hard")
    call(case.repo, "git", "clean", "-xdff", *(f"--exclude=/{name}" for name in UNTRACKED[:2]))
    shutil.rmtree(HOME / "cache", ignore_errors=True)
    shutil.rmtree(HOME / "go-build", ignore_errors=True)
    # The standard library is built once on any machine that has run Go, so it stays.
    if case.registry == "debian":
        shutil.copytree(HOME / "go-std", HOME / "go-build")


def row(case: Case, what: str, runs: list[Run], mutants: int | None) -> None:
    cold, warm = runs[0].seconds, runs[-1].seconds
    rate = f"{mutants / warm:.1f}" if mutants else ""
    memory = f"{max(run.peak_mb for run in runs):.0f}"
    over = "over " if runs[0].status == -signal.SIGKILL else ""
    cells = [
        case.name,
        what,
        f"{over}{cold:.2f}",
        f"{warm:.2f}" * (len(runs) > 1),
        str(mutants or ""),
        rate,
        memory,
    ]
    print(f"| {' | '.join(cells)} |", flush=True)


def install(case: Case) -> None:
    packages = [PEERS[name].package for name in case.peers]
    if case.registry in ("crates", "debian"):
        for name, package in zip(case.peers, packages, strict=True):
            if not (HOME / "tools/bin" / name).exists():
                call(HOME, "cargo", "install", "--locked", package, "--root", str(HOME / "tools"))
    if case.runner:
        packages.append(f"@stryker-mutator/{case.runner}-runner@9.6.1")
    build(case, packages)
    if case.registry == "debian" and not (HOME / "go-std").exists():
        call(case.repo, "env", f"GOCACHE={HOME}/go-std", "go", "build", "std")


def gate(case: Case, line: str, what: str) -> tuple[Verdict, float]:
    """Time `line` cold and warm, and return its verdict and its cold time."""
    reset(case)
    runs = [timed(case, line), timed(case, line)]
    verdict: Verdict = json.loads(runs[-1].output)
    for problem in verdict["problems"]:
        if problem["level"] == "undecided":
            raise SystemExit(f"{case.name} is undecided: {problem}")
    row(case, what, runs, verdict["mutation"]["total"])
    return verdict, runs[0].seconds


def one_more_test(case: Case, check: str) -> None:
    """The agent's loop: the whole check has just run, and one more test is added."""
    go = 'package {}\n\nimport "testing"\n\nfunc TestOneMore(t *testing.T) {{}}\n'
    added = {
        "pypi": ("tests/test_one_more.py", "def test_one_more():\n    assert len('a') == 1\n"),
        "crates": (
            "tests/one_more.rs",
            '#[test]\nfn one_more() {\n    assert_eq!("a".len(), 1);\n}\n',
        ),
        "debian": ("one_more_test.go", go.format(case.name.removeprefix("go-"))),
        "tap": ("test/one-more.test.js", "require('node:test').test('one more', () => {});\n"),
        "jest": ("test/one_more.test.ts", "test('one more', () => {});\n"),
        "vitest": (
            "src/one-more.test.ts",
            "import { test } from 'vitest';\ntest('one more', () => {});\n",
        ),
    }
    path, text = added[case.runner or case.registry]
    (case.repo / path).parent.mkdir(exist_ok=True)
    (case.repo / path).write_text(text, encoding="utf-8")
    with tempfile.NamedTemporaryFile("r") as trace:
        run = timed(case, f"LANDGATE_TRACE={trace.name} {check.replace(' --head change', '')}")
        floor = first_runs(trace.read())
    print(f"| {case.name} | the same, one test added | | {run.seconds:.2f} | | | |")
    print(f"| {case.name} | its floor | | {floor:.2f} | | | |", flush=True)


def first_runs(trace: str) -> float:
    """The seconds that only a cache of outcomes could save: the candidate's tests once, and each
    mutant's first run with every core busy. Other builds and processes are left out."""
    lines = (line.split("\t") for line in trace.splitlines())
    events = [(float(it[1]) / 1000, it[2], it[3]) for it in lines]
    green = sum(took for took, kind, about in events if (kind, about) == ("step", "green"))
    mutants = sum(took for took, kind, about in events if ", round 0," in about)
    return green + mutants / int(JOBS)


def measure(case: Case, binary: str, parts: list[str]) -> None:
    check = f"{binary} check --base main --head change --format json"
    if "plain" in parts:
        reset(case)
        row(case, "plain tests", [timed(case, case.plain_tests) for _ in range(2)], None)
    verdict, cold = gate(case, f"{check} --only mutation", "landgate, mutation")
    if "jobs" in parts:
        alone = json.loads(timed(case, f"{check} --only mutation --jobs 1").output)
        one, all_cores = (it["timings"]["steps_ms"]["mutants"] / 1000 for it in (alone, verdict))
        print(
            f"| {case.name} | mutants step, 1 worker against {JOBS} | | {one:.2f} / {all_cores:.2f} | | | |"
        )
    patience = max(PATIENCE_SECONDS, PATIENCE_TIMES * cold)
    if "whole" in parts:
        patience = max(patience, 1.1 * gate(case, check, "landgate, whole check")[1])
        one_more_test(case, check)
    for name in case.peers if "peers" in parts else []:
        peer = PEERS[name]
        reset(case)
        line = peer.prepare(case, verdict)
        runs = [timed(case, line, patience)]
        stopped = runs[0].status == -signal.SIGKILL
        # cargo-mutants and mewt keep nothing of their own, so they have no warm run.
        if name not in ("cargo-mutants", "mewt") and not stopped:
            runs.append(timed(case, line))
        (HOME / f"{case.name}-{name}.log").write_text(
            "".join(run.output for run in runs), encoding="utf-8"
        )
        counts = re.findall(peer.count, runs[0].output)
        row(
            case,
            name if counts or stopped else f"{name} (failed, status {runs[0].status})",
            runs,
            max(map(int, counts), default=None),
        )
    reset(case)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", default="landgate", help="the gate to time")
    parser.add_argument(
        "--parts", default="plain,jobs,whole,peers", help="what else to time, or `install` alone"
    )
    parser.add_argument(
        "names", nargs="*", help="cases, or the starts of their names; all by default"
    )
    arguments = parser.parse_args()
    cases = [case for case in load() if case.name.startswith(tuple(arguments.names) or "")]
    HOME.mkdir(exist_ok=True)
    ENVIRONMENT["GOCACHE"] = str(HOME / "go-build")
    for case in cases:
        install(case)
    if arguments.parts == "install":
        return
    print(
        "| Case | What | Cold s | Warm s | Mutants | Mutants/s, warm | Peak MB |\n|---|---|--:|--:|--:|--:|--:|"
    )
    for case in cases:
        measure(
            case,
            os.path.abspath(shutil.which(arguments.bin) or arguments.bin),
            arguments.parts.split(","),
        )


if __name__ == "__main__":
    main()
