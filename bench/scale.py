#!/usr/bin/env python3
"""Time the commands on a large repository, a large diff and a large workspace, in each language."""

import argparse
import functools
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

FORMATS = ["text", "json", "sarif", "junit", "markdown", "html", "github", "gitlab", "stryker"]


@dataclass(frozen=True)
class Language:
    """Templates in which PKG stands for a package's name, and NUM for a function's number."""

    # Files at the top of a workspace, and in each of its packages.
    top: dict[str, str]
    package: dict[str, str]
    # The path and the start of a package's source, and of its tests.
    source: tuple[str, str]
    tests: tuple[str, str]
    # Four lines each. The function adds STEP, and the test expects SUM of 3.
    function: str
    test: str


LANGUAGES = {
    "python": Language(
        {},
        {"pyproject.toml": '[project]\nname = "PKG"\n[tool.pytest.ini_options]\n'},
        ("PKG.py", ""),
        ("tests/test_PKG.py", "import PKG\n"),
        "def fNUM(x):\n    return x + STEP\n\n\n",
        "\n\ndef test_NUM():\n    assert PKG.fNUM(3) == SUM\n",
    ),
    "rust": Language(
        {"Cargo.toml": '[workspace]\nmembers = ["packages/*"]\nresolver = "2"\n'},
        {"Cargo.toml": '[package]\nname = "PKG"\nversion = "0.1.0"\nedition = "2021"\n'},
        ("src/lib.rs", ""),
        ("tests/all.rs", ""),
        "pub fn fNUM(x: u32) -> u32 {\n    x + STEP\n}\n\n",
        "#[test]\nfn tNUM() {\n    assert_eq!(PKG::fNUM(3), SUM);\n}\n",
    ),
    "javascript": Language(
        {"package.json": '{"private": true, "workspaces": ["packages/*"]}'},
        {"package.json": '{"name": "PKG", "type": "module", "scripts": {"test": "node --test"}}'},
        ("PKG.js", ""),
        (
            "PKG.test.js",
            "import assert from 'node:assert';\nimport { test } from 'node:test';\n"
            "import * as PKG from './PKG.js';\n",
        ),
        "export function fNUM(x) {\n  return x + STEP;\n}\n\n",
        "\ntest('fNUM', () => {\n  assert.equal(PKG.fNUM(3), SUM);\n});\n",
    ),
    "go": Language(
        {"go.mod": "module example.com/shop\n\ngo 1.21\n"},
        {},
        ("PKG.go", "package PKG\n"),
        ("PKG_test.go", 'package PKG\n\nimport "testing"\n'),
        "\nfunc FNUM(x int) int {\n\treturn x + STEP\n}\n",
        "\nfunc TestNUM(t *testing.T) {\n\tif FNUM(3) != SUM { t.Fail() }\n}\n",
    ),
}


class Repo:
    def __init__(self, home: Path, landgate: Path, runs: int, language: Language) -> None:
        self.language = language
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
        for path, text in language.top.items():
            self.write(path, text)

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

    def package(self, number: int, functions: int) -> None:
        """Write a package with this many functions, and a test for each."""
        name, language = f"p{number}", self.language

        def repeated(template: str) -> str:
            return "".join(
                template.replace("NUM", str(n))
                .replace("STEP", str(n + 2))
                .replace("SUM", str(n + 5))
                for n in range(functions)
            )

        files = language.package | {
            language.source[0]: language.source[1] + repeated(language.function),
            language.tests[0]: language.tests[1] + repeated(language.test),
        }
        for path, text in files.items():
            self.write(f"packages/{name}/{path}".replace("PKG", name), text.replace("PKG", name))

    def gate(self, words: str) -> bytes:
        command = [self.landgate, *words.split()]
        ran = subprocess.run(command, check=False, cwd=self.root, env=self.env, capture_output=True)
        assert ran.returncode < 2, (words, ran.stdout[:2000], ran.stderr)
        return ran.stdout

    def check(self) -> str:
        verdict = json.loads(self.gate("check --format json"))
        mutants, steps = verdict["mutation"]["total"], verdict["timings"]["steps_ms"]
        return f"{verdict['decision']}, {mutants} mutants, steps in ms {steps}"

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
    repo.package(0, 1)
    repo.branch()
    repo.git("repack -adq")
    repo.write("README.md", "Words.\n")
    repo.against_status(f"{count} files, docs uncommitted")
    repo.commit()
    repo.against_status(f"{count} files, docs committed")
    repo.package(0, 2)
    repo.cold_and_warm(f"{count} files, one more function")
    print(f"{count} files, doctor: {repo.median(lambda: repo.gate('doctor')):.3f} s")


def long_diff(repo: Repo, lines: int) -> None:
    for number in range(10):
        repo.package(number, 1)
    repo.branch()
    for number in range(10):
        repo.package(number, 1 + lines // 80)
    repo.cold_and_warm(f"a diff of {lines} lines")


def long_verdict(repo: Repo, lines: int) -> None:
    """A diff with no tests, so that every function is a problem."""
    repo.package(0, 1)
    repo.branch()
    tests = repo.root / "packages/p0" / repo.language.tests[0].replace("PKG", "p0")
    before = tests.read_text()
    repo.package(0, 1 + lines // 4)
    tests.write_text(before)
    repo.cold_and_warm(f"{lines} lines without tests")
    problems = json.loads(repo.gate("show --format json"))["problems"]
    for words in [problems[-1]["id"], "--all", *(f"--format {name}" for name in FORMATS)]:
        seconds = repo.median(functools.partial(repo.gate, f"show {words}"))
        print(f"{len(problems)} problems, show {words}: {seconds:.3f} s")


def workspace(repo: Repo, packages: int) -> None:
    for number in range(packages):
        repo.package(number, 1)
    repo.branch()
    repo.package(0, 2)
    repo.cold_and_warm(f"{packages} packages, one changed")
    for number in range(packages):
        repo.package(number, 2)
    repo.cold_and_warm(f"{packages} packages, all changed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="0 leaves a case out.")
    parser.add_argument("--bin", type=Path, required=True)
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--lines", type=int, default=20_000)
    parser.add_argument("--packages", type=int, default=50)
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("languages", nargs="*", help=f"of {', '.join(LANGUAGES)}; all by default")
    args = parser.parse_args()
    cases: list[tuple[Callable[[Repo, int], None], int]] = [
        (many_files, args.files),
        (long_diff, args.lines),
        (long_verdict, args.lines),
        (workspace, args.packages),
    ]
    for name in args.languages or LANGUAGES:
        print(f"# {name}")
        for case, size in cases:
            if size:
                with tempfile.TemporaryDirectory() as home:
                    case(Repo(Path(home), args.bin.resolve(), args.runs, LANGUAGES[name]), size)


if __name__ == "__main__":
    main()
