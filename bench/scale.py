#!/usr/bin/env python3
"""Time `landgate check` on a large repository, a large diff and a large workspace."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

SOURCE = "def fee(total):\n    return 0 if total > 50 else 5\n"
TEST = """from {module} import fee


def test_fee():
    assert (fee(49), fee({limit}), fee(52)) == (5, 0, 0)
"""


class Repo:
    def __init__(self, home: Path, landgate: Path, runs: int) -> None:
        self.root = home / "repo"
        self.landgate = str(landgate)
        self.runs = runs
        self.env = {
            **os.environ,
            "GIT_CONFIG_GLOBAL": os.devnull,
            "LANDGATE_CACHE_DIR": str(home / "cache"),
        }
        self.root.mkdir()
        self.git("init -q -b main")
        self.git("config maintenance.auto false")
        self.git("config user.name Author")
        self.git("config user.email author@example.com")

    def git(self, words: str) -> None:
        command = ["git", *words.split()]
        subprocess.check_output(command, cwd=self.root, env=self.env)

    def write(self, path: str, text: str) -> None:
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def commit(self) -> None:
        self.git("add -A")
        self.git("commit -qm Work")

    def branch(self) -> None:
        self.commit()
        self.git("switch -qc change")
        # Git reads again every file that is as new as the index.
        time.sleep(1.1)
        self.git("status")

    def project(self, folder: str, module: str, fixed: bool) -> None:
        self.write(f"{folder}{module}.py", SOURCE.replace(">", ">=" if fixed else ">"))
        test = TEST.format(module=module, limit=50 if fixed else 51)
        self.write(f"{folder}tests/test_{module}.py", test)

    def check(self) -> str:
        command = [self.landgate, "check", "--format", "json"]
        ran = subprocess.run(command, check=False, cwd=self.root, env=self.env, capture_output=True)
        verdict = json.loads(ran.stdout)
        assert verdict["decision"] == "pass", verdict["problems"]
        steps = verdict["timings"]["steps_ms"]
        return f"{verdict['mutation']['total']} mutants, steps in ms {steps}"

    def median(self, work: Callable[[], object]) -> float:
        return statistics.median(timed(work)[0] for _ in range(self.runs))

    def against_status(self, name: str) -> None:
        status = self.median(lambda: self.git("status"))
        check = self.median(self.check)
        print(f"{name}: {check:.3f} s, {check / status:.1f}x git status")

    def cold_and_warm(self, name: str) -> None:
        for state in ("cold", "warm"):
            seconds, said = timed(self.check)
            print(f"{name}, {state}: {seconds:.2f} s ({said})")


def timed(work: Callable[[], object]) -> tuple[float, object]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def many_files(repo: Repo, count: int) -> None:
    for number in range(count):
        repo.write(f"data/{number // 2000}/{number // 50}/{number}.txt", f"{number}\n")
    repo.write("pytest.ini", "[pytest]\ntestpaths = tests\n")
    repo.project("", "shop", fixed=False)
    repo.branch()
    repo.git("repack -adq")
    repo.write("README.md", "Words.\n")
    repo.against_status(f"{count} files, docs uncommitted")
    repo.commit()
    repo.against_status(f"{count} files, docs committed")
    repo.project("", "shop", fixed=True)
    repo.cold_and_warm(f"{count} files, one line of Python")


def long_diff(repo: Repo, lines: int) -> None:
    repo.write("pytest.ini", "[pytest]\n")
    repo.branch()
    for module in range(lines // 400):
        numbers = range(50)
        source = (f"def f{n}(x):\n    return x + {n + 1}\n\n\n" for n in numbers)
        repo.write(f"m{module}.py", "".join(source))
        tests = (f"\n\ndef test_{n}():\n    assert m.f{n}(3) == {n + 4}\n" for n in numbers)
        repo.write(f"tests/test_m{module}.py", f"import m{module} as m\n" + "".join(tests))
    repo.cold_and_warm(f"a diff of {lines} lines")


def workspace(repo: Repo, packages: int) -> None:
    for number in range(packages):
        settings = f'[project]\nname = "p{number:03}"\n[tool.pytest.ini_options]\n'
        repo.write(f"packages/{number}/pyproject.toml", settings)
        repo.project(f"packages/{number}/", f"p{number}", fixed=False)
    repo.branch()
    repo.project("packages/0/", "p0", fixed=True)
    repo.cold_and_warm(f"{packages} packages, one changed")
    for number in range(packages):
        repo.project(f"packages/{number}/", f"p{number}", fixed=True)
    seconds, said = timed(repo.check)
    print(f"{packages} packages, all changed: {seconds:.2f} s ({said})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="0 leaves a case out.")
    parser.add_argument("--bin", type=Path, required=True)
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--lines", type=int, default=20_000)
    parser.add_argument("--packages", type=int, default=50)
    parser.add_argument("--runs", type=int, default=7)
    args = parser.parse_args()
    cases: list[tuple[Callable[[Repo, int], None], int]] = [
        (many_files, args.files),
        (long_diff, args.lines),
        (workspace, args.packages),
    ]
    for case, size in cases:
        if size:
            with tempfile.TemporaryDirectory() as home:
                case(Repo(Path(home), args.bin.resolve(), args.runs), size)


if __name__ == "__main__":
    main()
