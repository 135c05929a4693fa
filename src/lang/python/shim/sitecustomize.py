"""Loaded by every Python process of a check: the switch, and the way into the scratch copy."""

from __future__ import annotations

import builtins
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

SWITCH = "LANDGATE_SWITCH"
PLACES = "LANDGATE_PLACES"
HERE = os.path.dirname(os.path.abspath(__file__))
COUNT_EVERY = 4096
DEFAULTS_READ = 0

# Bound now, because tests replace them.
_open, _write, _close, _exit = os.open, os.write, os.close, os._exit

switch_path = ""
active_site = active_arm = limit = hits = counted = 0
is_watching = False
seen: set[int] = set()
# Lines not yet written, or None while each is written at once.
held: list[str] | None = None
before_new_site: Callable[[], None] | None = None


def hit(site: int) -> int:
    """Return the arm that the fork at `site` takes, which is 0 for the original."""
    global hits
    hits += 1
    if not hits % COUNT_EVERY:
        count()
        if 0 < limit < hits:
            _exit(70)
    if site not in seen:
        if before_new_site:
            before_new_site()
        if not (is_watching or active_site):
            watch_defaults()
        see(site)
    return active_arm if site == active_site else 0


def see(site: int) -> None:
    seen.add(site)
    if active_site in (0, site):
        record(f"s {site}\n")


def watch_defaults() -> None:
    """Report code that reads an instrumented function's defaults, and so needs no call to see them."""
    global is_watching
    is_watching = True

    def heard(event: str, args: tuple[Any, ...]) -> None:
        if (
            event == "object.__getattr__"
            and args[1] in ("__defaults__", "__kwdefaults__")
            and DEFAULTS_READ not in seen
            and "__landgate__" in args[0].__code__.co_names
        ):
            see(DEFAULTS_READ)

    sys.addaudithook(heard)
    # Only CPython promises that event.
    if sys.implementation.name != "cpython":
        see(DEFAULTS_READ)


def count() -> None:
    global counted
    if hits > counted and not active_site:
        record(f"n {hits - counted}\n")
    counted = hits


def record(line: str) -> None:
    if held is not None:
        held.append(line)
    elif switch_path:
        file = _open(switch_path, os.O_WRONLY | os.O_APPEND)
        _write(file, line.encode())
        _close(file)


def mark(label: int) -> None:
    """Put what is reached from now on under `label`."""
    global held
    count()
    lines, held = held or [], None
    record("".join(lines) + f"m {label}\n")
    held = []
    seen.clear()


def arm(path: str) -> None:
    """Read the switch, once, so that a test cannot turn it off."""
    global switch_path, active_site, active_arm, limit, hits, counted, held
    with open(path, encoding="ascii") as file:
        active_site, active_arm, limit = map(int, file.readline().split())
    switch_path, hits, counted, held = path, 0, 0, None
    seen.clear()
    os.environ[SWITCH] = path


def stop_holding() -> None:
    global held
    held = None


def is_installed(path: str) -> bool:
    return "/site-packages" in path or "/dist-packages" in path


class Redirect:
    """Sends imports that would come from the user's checkout to the scratch copy."""

    def __init__(self, scratch: str, checkouts: list[str]) -> None:
        self.scratch = scratch
        self.checkouts = checkouts
        # An environment inside the checkout also holds the sources of its editable dependencies.
        environment = os.path.realpath(sys.prefix) + "/"
        is_inside = not any((top + "/").startswith(environment) for top in checkouts)
        own = (scratch + "/", HERE, sys.base_prefix + "/lib")
        self.fixed = (*own, environment) if is_inside else own

    def moved(self, path: str) -> str:
        if not path or is_installed(path):
            return path
        real = os.path.realpath(path)
        if not is_installed(real) and not (real + "/").startswith(self.fixed):
            for top in self.checkouts:
                if (real + "/").startswith(top + "/"):
                    return self.scratch + real[len(top) :]
        return path

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        # The path is already redirected, so this is for the finders of editable installs.
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is None:
                continue
            if not spec.has_location or not spec.origin or self.moved(spec.origin) == spec.origin:
                return spec
            if not os.path.exists(self.moved(spec.origin)):
                raise ModuleNotFoundError(f"No module named {name!r}", name=name)
            from importlib.util import spec_from_file_location

            return spec_from_file_location(name, self.moved(spec.origin))
        return None


def enter(places: str) -> Redirect:
    """`places` has three lines: the scratch copy, the checkouts, and the import roots."""
    os.environ[PLACES] = places
    scratch, checkouts, roots = places.split("\n")
    redirect = Redirect(scratch, checkouts.split("\t"))
    paths = [redirect.moved(path) for path in sys.path]
    installed = next((i for i, path in enumerate(paths) if is_installed(path)), len(paths))
    sys.path[:] = paths[:installed] + roots.split("\t") + paths[installed:]
    finders = [getattr(finder, "__name__", "") for finder in sys.meta_path]
    standard = {"BuiltinImporter", "FrozenImporter", "PathFinder"}
    foreign = [
        index
        for index, finder in enumerate(sys.meta_path)
        if finders[index] not in standard and "distutils" not in finder.__module__
    ]
    if foreign:
        # The standard finder too can lead to the checkout, through a foreign namespace package.
        by_path = [index for index, name in enumerate(finders) if name == "PathFinder"]
        sys.meta_path.insert(min(foreign + by_path), redirect)
    return redirect


def run_the_hidden_sitecustomize() -> None:
    from importlib.machinery import PathFinder

    spec = PathFinder.find_spec("sitecustomize", [path for path in sys.path if path != HERE])
    if spec and spec.loader:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))


vars(builtins)["__landgate__"] = hit
os.register_at_fork(after_in_child=stop_holding)
if PLACES in os.environ:
    enter(os.environ[PLACES])
if os.path.exists(os.environ.get(SWITCH, "")):
    arm(os.environ[SWITCH])
run_the_hidden_sitecustomize()
