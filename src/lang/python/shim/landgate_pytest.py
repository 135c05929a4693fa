"""Runs pytest for the gate. It reports what happened and decides nothing.

A server forks once for each socket that it is sent. The child reads one JSON request from that
socket and answers with JSON lines. The servers are a process that has only imported pytest, one
that has collected tests, and one that is paused on its way there. None ever runs a test itself.
"""

from __future__ import annotations

import functools
import json
import linecache
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Generator
from contextlib import suppress
from types import FunctionType
from typing import Any, NoReturn

import pytest
import sitecustomize as switch
from landgate_channel import Channel
from landgate_defaults import evaluate_again, instrumented_functions
from landgate_lenient import ForgivenDeprecations, load_what_can_load

TEMP = tempfile.gettempdir()
SHARED, AGAIN = -1, -2
SWITCHED_OFF = {
    "maxfail": 0,
    "reruns": 0,
    "usepdb": False,
    "lf": False,
    "stepwise": False,
    "update_snapshots": False,
    "snapshot_update": False,
    "force_regen": False,
    "regen_all": False,
}
EXTRA_ARGUMENTS = {
    "xdist": ["-n0"],
    "pytest_cov": ["--no-cov"],
    "randomly": ["--randomly-seed=1"],
    "hypothesispytest": ["--hypothesis-seed=1"],
}
# Loading pauses at a new site only when this many seconds can be saved by it.
WORTH_A_PAUSE = 0.01

# Bound now, because tests replace them. Tools that freeze time do not look inside a list.
_exit, _clock = os._exit, [time.perf_counter]


class Plugin:
    def __init__(self, channel: Channel, request: dict[str, Any]) -> None:
        self.top: str = request["top"]
        self.take(channel, request)
        self.unloadable: list[dict[str, object]] = []
        self.reports: list[pytest.TestReport] = []
        self.raised: dict[str, object] = {}
        self.label: int | None = None
        self.explain = True
        self.paused_at = 0.0
        self.open_files: object = None
        self.functions: list[FunctionType] = []
        self.default: dict[str, Any] | None = None

    def take(self, channel: Channel, request: dict[str, Any]) -> None:
        self.channel, self.request = channel, request
        files = request["files"]
        self.files = None if files is None else {os.path.join(self.top, file) for file in files}
        self.names = set(request.get("names", ()))

    def pause(self, config: pytest.Config, process: int) -> None:
        """Leave a server here, unless a fork would lose a thread or share a file that is in use."""
        if (
            _clock[0]() - self.paused_at < WORTH_A_PAUSE
            or os.getpid() != process
            or is_threaded()
            or open_files() != self.open_files
        ):
            return
        self.channel.send("paused")
        server = self.channel.fork()
        self.paused_at = _clock[0]()
        if server:
            switch.before_new_site = None
            server.wait()
            import_standard_modules(self.request["pauses"])
            channel = server.serve()
            self.take(channel, channel.request())
            switch.arm(self.request["switch"])
            capture_apart(config)

    def relative(self, path: object) -> str:
        text, top = str(path), self.top + "/"
        return text[len(top) :] if text.startswith(top) else os.path.relpath(text, self.top)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_load_initial_conftests(
        self, early_config: pytest.Config, args: list[str]
    ) -> Generator[None, Any, None]:
        for plugin, arguments in EXTRA_ARGUMENTS.items():
            if early_config.pluginmanager.hasplugin(plugin):
                args.extend(arguments)
        vars(early_config.known_args_namespace).update(cov_source=[])
        if self.request.get("pauses"):
            self.open_files = open_files()
            switch.before_new_site = functools.partial(self.pause, early_config, os.getpid())
        # Only the first load has to say why it failed.
        if (yield).excinfo and "pauses" not in self.request:
            _exit(1)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> None:
        self.open_files = open_files()

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> None:
        options = vars(config.option)
        options.update({name: off for name, off in SWITCHED_OFF.items() if name in options})
        options.update(color="no", basetemp=None, no_header=True)

    def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
        path = str(collection_path)
        if self.relative(path) in self.request["nested"]:
            return True
        if self.files is None or path.endswith("__init__.py"):
            return None
        wanted = any(file == path or file.startswith(path + "/") for file in self.files)
        return None if wanted else True

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> pytest.CollectReport | None:
        """A paused copy had listed the files before it was told which are wanted."""
        if isinstance(collector, pytest.File) and self.pytest_ignore_collect(collector.path):
            return pytest.CollectReport(collector.nodeid, "passed", None, [])
        return None

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, name: str, obj: object) -> list[pytest.Item] | None:
        is_test = isinstance(obj, FunctionType) and name.startswith("test")
        return [] if is_test and self.names and name not in self.names else None

    def pytest_exception_interact(
        self, node: Any, call: pytest.CallInfo[Any], report: object
    ) -> None:
        if isinstance(report, pytest.CollectReport) and call.excinfo:
            error = call.excinfo.value
            raised = self.describe(error.__cause__ or error, node.path)
            self.unloadable.append({"path": self.relative(node.path), "raised": raised})

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, None, None]:
        label = self.label
        shared = label is not None and label >= 0 and fixturedef.scope != "function"
        if shared:
            self.mark(SHARED)
        yield
        if shared:
            self.mark(label)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, None]:
        report = (yield).get_result()
        # Only now has the unittest plugin put the test's own exception in the call.
        if call.excinfo and (report.failed or call.when == "call") and not self.raised:
            self.raised = self.describe(call.excinfo.value, item.path)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.reports.append(report)

    def describe(self, error: BaseException, test_file: object) -> dict[str, object]:
        frames = [
            (frame.f_code.co_filename, line)
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_code.co_filename.startswith(self.top)
        ]
        with suppress(Exception):
            return {
                "types": [kind.__name__ for kind in type(error).__mro__],
                "message": str(error)[:4000],
                "frames": [
                    {"path": self.relative(file), "line": line, "code": code(file, line)}
                    for file, line in frames[-8:]
                ],
                "in_test": bool(frames) and frames[-1][0] == str(test_file),
            }
        return {"types": [type(error).__name__], "message": "", "frames": [], "in_test": False}

    def mark(self, label: int | None) -> None:
        self.label = label
        if label is not None:
            switch.mark(label)

    def name(self, item: pytest.Item) -> dict[str, object]:
        path = self.relative(item.path)
        name = item.nodeid.partition("::")[2]
        definition = name.partition("[")[0]
        if hasattr(item, "dtest"):
            module = str(item.dtest.globs.get("__name__", "")) if path.endswith(".py") else name
            definition = "doctest:" + name[len(module) :].lstrip(".")
        return {"id": f"{path}::{name}", "path": path, "name": definition}

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        switch.before_new_site = None
        if self.request.get("pauses"):
            list_standard_modules(self.request["pauses"])
            self.functions = instrumented_functions()
        names = [self.name(item) for item in session.items]
        items: dict[object, pytest.Item] = {}
        for name, item in zip(names, session.items):
            while name["id"] in items:
                name["id"] = f"{name['id']}'"
            items[name["id"]] = item
        runs = not session.config.option.collectonly
        primers = first_namespace_users(session.items)
        self.channel.send(
            "collected",
            tests=names if runs else [],
            unloadable=self.unloadable,
            primers=[self.relative(item.path) for item in primers],
            threaded=is_threaded(),
            entwined=any(map(shares_a_fixture, session.items)),
        )
        if not self.request["forks"]:
            job = self.channel.request()
        else:
            folder = os.getcwd()
            spare_the_children(session)
            self.channel = self.channel.serve()
            # A test may have deleted it, and the gate have made it again.
            with suppress(OSError):
                os.chdir(folder)
            job = self.channel.request()
            switch.arm(job["switch"])
            capture_apart(session.config)
        chosen = [items[test] for test in job["tests"] if test in items]
        self.default = job.get("default")
        if not self.follow_the_switch():
            self.channel.send("unfound")
            _exit(0)
        if job["kind"] == "plant":
            self.plant(chosen[0])
        else:
            self.prime(session, primers, chosen)
            if job["kind"] == "survey":
                self.survey(chosen)
            else:
                self.trial(chosen, {items.get(test): it for test, it in job["repeatable"].items()})
            self.end(session)
        return True

    def follow_the_switch(self) -> bool:
        """A default was made while loading, when no mutant was on."""
        return self.default is None or evaluate_again(self.functions, self.default)

    def end(self, session: pytest.Session) -> NoReturn:
        with suppress(Exception):
            session._setupstate.teardown_exact(None)
        self.channel.send("end")
        _exit(0)

    def prime(
        self, session: pytest.Session, primers: list[pytest.Item], chosen: list[pytest.Item]
    ) -> None:
        """Give doctests the names that the fixtures of earlier folders leave them in a full run."""
        doctests = [item for item in chosen if hasattr(item, "dtest")] if primers else []
        if not doctests:
            return
        earlier = set(session.items[: max(map(session.items.index, [doctests[0], doctests[-1]]))])
        done = {item.path.parent for item in chosen[: chosen.index(doctests[0]) + 1]}
        needed = [item for item in primers if item in earlier and item.path.parent not in done]
        for item, next_item in zip(needed, [*needed[1:], chosen[0]]):
            vars(item)["runtest"] = no_account
            self.run(item, next_item)
            del vars(item)["runtest"]

    def survey(self, items: list[pytest.Item]) -> None:
        firsts: list[int] = []
        reached: set[int] = set()
        again = self.request["instrumented"]
        for index, item in enumerate(items):
            self.mark(index)
            # Shared fixtures stay up for the second runs.
            after = items[firsts[0]] if again and firsts else None
            after = items[index + 1] if index + 1 < len(items) else after
            self.channel.send("result", **self.run(item, after))
            if not switch.seen <= reached:
                reached |= switch.seen
                firsts.append(index)
        if again:
            # What a test reaches only the first time is cached, so later tests depend on it too.
            for index, after in zip(firsts, [*(items[index] for index in firsts[1:]), None]):
                self.mark(AGAIN - index)
                # A run that reaches nothing must show all the same.
                switch.record("n 0\n")
                seconds = self.run(items[index], after)["seconds"]
                self.channel.send("rerun", index=index, seconds=seconds)
            self.mark(SHARED)

    def trial(self, items: list[pytest.Item], repeatable: dict[object, list[float]]) -> None:
        self.explain = False
        for item, after in zip(items, [*items[1:], None]):
            result = self.run(item, after)
            self.channel.send("result", **result)
            if result["outcome"] == "failed":
                least, most = repeatable.get(item, (0.0, 0.0))
                if least < result["seconds"] < most:
                    self.repeat(item, after)
                return

    def repeat(self, item: pytest.Item, after: pytest.Item | None) -> None:
        """Run a failed test again with the mutant on, and then with it off."""
        switch.seen.clear()
        switch.hits = 0
        self.follow_the_switch()
        on = self.run(item, after)["outcome"]
        reached = switch.active_site in switch.seen
        switch.active_arm = switch.hits = 0
        self.follow_the_switch()
        off = self.run(item, None)["outcome"]
        self.channel.send("again", on=on, reached=reached, off=off)

    def run(self, item: pytest.Item, next_item: pytest.Item | None) -> dict[str, Any]:
        self.reports, self.raised = [], {}
        is_doctest = hasattr(item, "dtest")
        if not (is_doctest and self.explain):
            # Pytest's own account of a failure costs more than most tests do.
            vars(item).update(repr_failure=no_account, _repr_failure_py=no_account)
        # A doctest clears its globals when it has run.
        globs = dict(vars(item)["dtest"].globs) if is_doctest else {}
        random.seed(1)
        started = _clock[0]()
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=next_item)
        took = _clock[0]() - started
        if is_doctest:
            vars(item)["dtest"].globs = globs
        failed = [report for report in self.reports if report.outcome in ("failed", "rerun")]
        passed = any(
            report.when == "call" and report.passed and not hasattr(report, "wasxfail")
            for report in self.reports
        )
        if failed and (is_doctest or not self.raised):
            account = {"message": failed[0].longreprtext[:4000], "frames": [], "in_test": True}
            self.raised = {"types": ["Failed"], **self.raised, **account}
        outcome = "failed" if failed else "passed" if passed else "skipped"
        return {"outcome": outcome, "seconds": took, "raised": self.raised if failed else None}

    def plant(self, item: Any) -> None:
        """Fail `item`, let pytest end as it usually does, and report how the process exits."""
        child = os.fork()
        if child:
            self.channel.send("exited", status=os.waitpid(child, 0)[1])
            _exit(0)

        def planted(*_args: object, **_kwargs: object) -> None:
            raise AssertionError("assert 1 == 2")

        if hasattr(item, "obj") and item.obj is not None:
            item.obj = planted
        else:
            item.runtest = planted
        self.channel.send("result", **self.run(item, None))


def first_namespace_users(items: list[pytest.Item]) -> list[pytest.Item]:
    """In each folder, the first test with a fixture that asks for the doctests' namespace."""
    firsts: dict[object, pytest.Item] = {}
    for item in items:
        if "doctest_namespace" in getattr(item, "fixturenames", ()):
            firsts.setdefault(item.path.parent, item)
    return list(firsts.values())


def shares_a_fixture(item: pytest.Item) -> bool:
    """Whether it uses a fixture, other than pytest's own, whose value outlasts its file."""
    named = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
    lasting = (it for each in named.values() for it in each if it.scope in ("session", "package"))
    return any(not str(it.func.__module__).startswith("_pytest.") for it in lasting)


def list_standard_modules(path: str) -> None:
    library = os.path.dirname(os.__file__) + "/"
    # Some modules load on the first look at an attribute.
    plain = [(name, it) for name, it in list(sys.modules.items()) if type(it) is type(sys)]
    files = {name: str(vars(module).get("__file__")) for name, module in plain}
    ours = (
        name for name, it in files.items() if it.startswith(library) and not switch.is_installed(it)
    )
    with open(path, "w", encoding="utf-8") as file:
        file.write("\n".join(ours))


def import_standard_modules(path: str) -> None:
    """Import once what the first load went on to import, since it holds nothing of the project."""
    with suppress(OSError), open(path, encoding="utf-8") as file:
        for name in file.read().split():
            with suppress(Exception):
                __import__(name)


def is_threaded() -> bool:
    return any(thread.name != "MainThread" for thread in threading.enumerate())


def open_files() -> object:
    """Equal only while the same files are known to be open."""
    return sorted(os.listdir("/dev/fd")) if os.path.isdir("/dev/fd") else object()


def code(file: str, line: int) -> str:
    return linecache.getline(file, line).strip()[:200]


def no_account(*_args: object, **_kwargs: object) -> str:
    return ""


class Unhooked:
    """Stands in for a plugin for whoever looks it up, and has none of its hooks."""

    def __init__(self, plugin: object) -> None:
        self.plugin = plugin

    def __getattr__(self, name: str) -> object:
        return getattr(self.plugin, name)


def spare_the_children(session: pytest.Session) -> None:
    """Do once, or not at all, what each forked run would otherwise do for each test."""
    plugins = session.config.pluginmanager
    reporter = plugins.get_plugin("terminalreporter")
    if reporter is not None:
        plugins.unregister(reporter)
        plugins.register(Unhooked(reporter), "terminalreporter")
    for item in session.items:
        with suppress(Exception):
            _ = item.location


def capture_apart(config: pytest.Config) -> None:
    """Give this child capture files of its own: its siblings write to the inherited ones."""
    capture = getattr(config.pluginmanager.getplugin("capturemanager"), "_global_capturing", None)
    for stream in ("out", "err"):
        with suppress(AttributeError, OSError):
            inherited = getattr(capture, stream).tmpfile.fileno()
            name = f"{TEMP}/capture-{os.getpid()}"
            own = os.open(name, os.O_RDWR | os.O_CREAT | os.O_TRUNC, 0o600)
            os.unlink(name)
            os.dup2(own, inherited)
            os.close(own)


def keep_the_switch_in_children() -> None:
    """A test that starts Python with an environment of its own must still reach the mutant."""
    start = subprocess.Popen.__init__
    places, marker = os.environ[switch.PLACES], os.environ["LANDGATE_RUN"]

    @functools.wraps(start)
    def with_switch(self: Any, *args: Any, **kwargs: Any) -> None:
        if switch.held is not None:
            switch.record("p 1\n")
        given = kwargs.get("env")
        env = dict(os.environ if given is None else given)
        if len(args) < 11 and all(isinstance(name, str) for name in env):
            paths = [switch.HERE, *filter(None, str(env.get("PYTHONPATH", "")).split(os.pathsep))]
            env.update({switch.SWITCH: switch.switch_path, switch.PLACES: places})
            env.update(PYTHONPATH=os.pathsep.join(paths), LANDGATE_RUN=marker)
            kwargs["env"] = env
        start(self, *args, **kwargs)

    setattr(subprocess.Popen, "__init__", with_switch)  # noqa: B010


def run_session(channel: Channel, request: dict[str, Any]) -> NoReturn:
    log = os.open(request["log"], os.O_WRONLY | os.O_APPEND)
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.chdir(request["folder"])
    if switch.PLACES not in os.environ:
        redirect = switch.enter(request["places"])
        roots = request["places"].split("\n")[2].split("\t")
        for name, module in list(sys.modules.items()):
            file = getattr(module, "__file__", None) or ""
            shadowed = switch.is_installed(file) and any(
                os.path.isdir(f"{r}/{name}") for r in roots
            )
            if "." not in name and (shadowed or redirect.moved(file) != file):
                start_afresh(channel, request)
    # As `python -m pytest` does.
    sys.path[0] = request["folder"]
    switch.arm(request["switch"])
    keep_the_switch_in_children()
    if request["mixed"]:
        load_what_can_load()
    sys.argv = ["pytest", *request["arguments"]]
    lenient = [ForgivenDeprecations(request["top"])] if request["old"] else []
    sys.exit(pytest.main(request["arguments"], plugins=[Plugin(channel, request), *lenient]))


def start_afresh(channel: Channel, request: dict[str, Any]) -> NoReturn:
    """Pytest itself has imported some of the project, so this process holds the wrong copy."""
    with tempfile.NamedTemporaryFile("w", delete=False) as file:
        json.dump(request, file)
    os.set_inheritable(channel.descriptor, True)
    os.environ[switch.SWITCH] = request["switch"]
    script = "import landgate_pytest as shim; shim.resume()"
    os.execv(sys.executable, [sys.executable, "-c", script, str(channel.descriptor), file.name])


def resume() -> NoReturn:
    with open(sys.argv[2], encoding="utf-8") as file:
        run_session(Channel(int(sys.argv[1])), json.load(file))


def main() -> NoReturn:
    control = Channel(os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    from _pytest.config import default_plugins

    for plugin in default_plugins:
        __import__(f"_pytest.{plugin}")
    control.send("ready", version=pytest.__version__)
    channel = control.serve()
    run_session(channel, channel.request())
