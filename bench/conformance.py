#!/usr/bin/env python3
"""Time the conformance check on many rules, each with its row."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

POLICY = '[conformance.phases.floor]\nmanifest = "docs/floor.md"\nfloor = {}\n'
TABLE = "## Rule conformance\n\n| Rule | Status | Evidence |\n|---|---|---|\n"
FUNCTION = "def apply_{0}(deadline_{0}):\n    # Checked.\n    return deadline_{0}\n\n\n"


def project(count: int) -> dict[str, str]:
    """Of ten rules one is deviated, one is n/a, and two have a signature."""
    files = {"landgate.toml": POLICY.format(count), "docs/floor.md": TABLE}
    for n in range(count):
        signature = f"signature: timeout|deadline_{n}\n" if n % 10 > 7 else ""
        header = f"title: Rule {n}\nimpact: HIGH\nphases: [floor]\n{signature}"
        files[f"docs/rules/rule-{n}.md"] = f"---\n{header}---\nFollow rule {n}.\n"
        source = f"src/module_{n // 5}.py"
        files[source] = files.get(source, "") + FUNCTION.format(n)
        row = f"applied | file:{source}#apply_{n}"
        if n % 10 == 0:
            row = f"deviated | ADR-{n + 1:04}"
            decision = f"# A choice\n\n**Status**: accepted\n\nWe waive rule-{n}.\n"
            files[f"docs/adr/ADR-{n + 1:04}-choice.md"] = decision
        elif n % 10 == 1:
            row = "n/a | this service has no queue"
        files["docs/floor.md"] += f"| rule-{n} | {row} |\n"
    return files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, required=True)
    parser.add_argument("--rules", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=15)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        env = {"PATH": os.environ["PATH"], "HOME": folder, "GIT_CONFIG_NOSYSTEM": "1"}
        for path, content in project(args.rules).items():
            Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, path).write_text(content)
        history = """
            git init -q -b main
            git config user.name Author; git config user.email author@example.com
            git add -A; git commit -qm Start
            git switch -qc change; echo Note > NOTES.md; git add -A; git commit -qm Note
        """
        subprocess.run(["sh", "-ec", history], cwd=folder, env=env, check=True)

        # The whole gate, from start to exit. A change of documents runs no tests.
        command = [args.bin.resolve(), "check", "--format", "json"]
        times = []
        for _ in range(args.runs):
            started = time.perf_counter()
            output = subprocess.check_output(command, cwd=folder, env=env)
            times.append(1000 * (time.perf_counter() - started))

    checks = {check["name"]: check for check in json.loads(output)["checks"]}
    print(
        f"check, {args.rules} rules ({checks['conformance']['summary']}): "
        f"median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms"
    )


if __name__ == "__main__":
    main()
