"""Makes a git repository for each case in cases.toml: the base on `main`, the change on `change`."""

import os
import shutil
import subprocess
import tarfile
import tempfile
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

HOME = Path(tempfile.gettempdir(), "landgate-bench")
UNTRACKED = [".venv", "node_modules", "target", "__pycache__", ".pytest_cache", ".coverage"]
TESTS = {
    "pypi": ".venv/bin/python -m pytest -q",
    "crates": "cargo test -q",
    "debian": "go test -vet=off -count=1 ./...",
}
ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if name != "CI"},
    "GIT_CONFIG_GLOBAL": os.devnull,
    "RUST_BACKTRACE": "0",
    "PATH": f"{HOME}/tools/bin{os.pathsep}{os.environ['PATH']}",
}


@dataclass(frozen=True)
class Case:
    name: str
    registry: str
    package: str
    peers: list[str]
    base: str = ""
    head: str = ""
    added: list[str] = field(default_factory=list)
    undone: list[str] = field(default_factory=list)
    needs: list[str] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    runner: str = ""
    test: str = ""

    @property
    def repo(self) -> Path:
        return HOME / "cases" / self.name

    @property
    def plain_tests(self) -> str:
        return self.test or TESTS[self.registry]


def load() -> list[Case]:
    table = tomllib.loads(Path(__file__).with_name("cases.toml").read_text(encoding="utf-8"))
    return [Case(name, **entry) for name, entry in table.items()]


def call(folder: Path, *command: str) -> str:
    done = subprocess.run(
        command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def download(case: Case, version: str, into: Path) -> Path:
    """Unpack one release in `into`, and return its top folder."""
    if case.registry == "debian":
        call(into, "apt-get", "download", case.package)
        call(into, "dpkg", "--extract", str(next(into.glob("*.deb"))), ".")
        return next(into.glob("usr/share/gocode/src/*/*/*"))
    if case.registry == "crates":
        call(into, "cargo", "info", f"{case.package}@{version}")
        cargo = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
        archive = next(cargo.glob(f"registry/cache/*/{case.package}-{version}.crate"))
    else:
        pip = [
            "pip",
            "download",
            "--no-deps",
            f"--no-binary={case.package}",
            f"{case.package}=={version}",
        ]
        call(
            into,
            *(pip if case.registry == "pypi" else ["npm", "pack", f"{case.package}@{version}"]),
        )
        archive = next(into.glob("*gz"))
    with tarfile.open(archive) as packed:
        packed.extractall(into / "release", filter="data")
    return next((into / "release").iterdir())


def commit(case: Case, version: str, is_base: bool) -> None:
    call(case.repo, "git", "rm", "-rqf", "--ignore-unmatch", ".")
    with tempfile.TemporaryDirectory() as scratch:
        skipped = shutil.ignore_patterns("Cargo.toml.orig", ".cargo_vcs_info.json")
        release = download(case, version, Path(scratch))
        # New times, or git would take a file of the same size for unchanged.
        shutil.copytree(
            release, case.repo, ignore=skipped, dirs_exist_ok=True, copy_function=shutil.copy
        )
    for name, text in case.files.items():
        (case.repo / name).write_text(text, encoding="utf-8")
    for name in case.added if is_base else []:
        (case.repo / name).unlink()
    if is_base and case.undone:
        path, line, earlier = case.undone
        file = case.repo / path
        file.write_text(file.read_text(encoding="utf-8").replace(line, earlier), encoding="utf-8")
    call(case.repo, "git", "add", "--all", "--force")
    identity = ["-c", "user.name=Author", "-c", "user.email=author@example.com"]
    call(case.repo, "git", *identity, "commit", "--message", f"Release {version}")


def build(case: Case, tools: list[str]) -> None:
    """Make the repository, with `tools` installed beside its own dependencies."""
    done = case.repo / ".git/ready"
    if done.exists():
        return
    shutil.rmtree(case.repo, ignore_errors=True)
    case.repo.mkdir(parents=True)
    call(case.repo, "git", "init", "--initial-branch=main")
    (case.repo / ".git/info/exclude").write_text("\n".join(UNTRACKED), encoding="utf-8")
    commit(case, case.base or case.head, is_base=True)
    call(case.repo, "git", "switch", "--create", "change")
    commit(case, case.head, is_base=False)
    if case.registry == "pypi":
        call(case.repo, "python3", "-m", "venv", ".venv")
        call(case.repo, ".venv/bin/pip", "install", *case.needs, *tools)
        packages = next(case.repo.glob(".venv/lib/*/site-packages"))
        (packages / "project.pth").write_text(f"{case.repo}/src\n", encoding="utf-8")
    elif case.registry == "npm":
        with tempfile.TemporaryDirectory() as scratch:
            call(
                Path(scratch),
                "npm",
                "install",
                "--prefix=.",
                "--ignore-scripts",
                *case.needs,
                *tools,
            )
            shutil.move(Path(scratch, "node_modules"), case.repo)
    elif case.registry == "crates":
        call(case.repo, "cargo", "fetch")
    done.touch()
