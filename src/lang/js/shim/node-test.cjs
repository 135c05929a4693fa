// Loaded before a file of `node:test` tests, in the process that runs it.
"use strict";

const { createHook } = require("node:async_hooks");
const { readFileSync } = require("node:fs");
const { isMainThread } = require("node:worker_threads");
const { Job } = require("./job.cjs");

const { setTimeout, clearTimeout } = globalThis;
const kill = process.kill.bind(process, process.pid, "SIGKILL");

/** @type {Job} */
let job;
/** @type {NodeJS.Timeout | undefined} */
let stopper;
/** The test file that is running. */
let file = "";

/**
 * The titles down to a test. A subtest is part of its test, and has none.
 * @param {any} test
 * @returns {string[] | undefined}
 */
function titles(test) {
  const { parent, name } = test;
  if (!parent) return undefined;
  if (!parent.parent) return [name];
  const outer = parent.reportedType === "suite" ? titles(parent) : undefined;
  return outer && [...outer, name];
}

/**
 * What was thrown, without the runner's wrapping.
 * @param {any} test
 * @returns {unknown}
 */
function cause(test) {
  const inner = test.subtests.find((/** @type {any} */ it) => it.error && !it.isTodo);
  if (inner && test.error?.failureType === "subtestsFailed") return cause(inner);
  return test.error?.cause ?? test.error;
}

/**
 * Node has no public way to run a test by its exact name, or to hear of it as it starts.
 * @param {any} prototype That of Node's class of tests.
 */
function watch(prototype) {
  const { run, postRun } = prototype;
  /** @type {WeakMap<object, string>} */
  const names = new WeakMap();
  /** @param {any} test */
  const nameOf = (test) => {
    const own = test.reportedType === "suite" ? undefined : titles(test);
    if (own && !names.has(test)) names.set(test, job.name(own));
    return names.get(test);
  };
  prototype.run = function (/** @type {unknown[]} */ ...rest) {
    const name = nameOf(this);
    if (name !== undefined && job.wants(name)) job.begin(name);
    else if (name !== undefined) Object.assign(this, { fn() {}, skipped: true, expectedAssertions: undefined });
    return run.apply(this, rest);
  };
  prototype.postRun = function (/** @type {unknown[]} */ ...rest) {
    const name = nameOf(this);
    // `postRun` starts the next test, so this one's end must be noted first.
    const unfinished = this.subtests.find((/** @type {any} */ it) => !it.isTodo && (it.error || !it.finished));
    const excused = Boolean(this.isTodo || this.skipped || this.expectFailure);
    const failure = this.error ? cause(this) : unfinished && (cause(unfinished) ?? "a subtest did not finish");
    if (name !== undefined && !job.skip.has(name)) {
      job.end(name, excused, failure && !this.isTodo ? [failure] : []);
    } else if (this.reportedType === "suite" && this.error && !this.isTodo) {
      job.fail(failure);
    }
    // The hooks get time to clean up, but a failed test may have left a server running.
    if (job.decided) stopper ??= setTimeout(kill, 500).unref();
    return postRun.apply(this, rest);
  };
}

/** @param {import("./job.cjs").Order} order */
function begin(order) {
  clearTimeout(stopper);
  stopper = undefined;
  job = new Job(order);
  file = order.file;
}

/** Make it a failure if the code under test ends the process, and so keeps tests from running. */
function watchExit() {
  const { exit } = process;
  process.exit = function (code) {
    const stack = String(new Error("exit").stack);
    const caller = stack.split("\n")[2] ?? "";
    const inner = caller.split(`${process.env.LANDGATE_TOP}/`)[1] ?? "";
    // A test file or its helper may skip the rest in this way, and the runner itself may force an exit.
    const isExcused =
      [file, encodeURI(file), "node:internal/test_runner/"].some((it) => caller.includes(it)) ||
      (/(^|[/])(tests?|__tests__|spec)[/]/.test(inner) && !inner.includes("node_modules/"));
    if (!isExcused && job.running.size === 0) job.fail({ message: "the code under test ended the process", stack });
    return exit.call(this, code);
  };
}

module.exports = { begin, current: () => job };

const path = process.env.LANDGATE_ORDER;
if (path && isMainThread) {
  // Processes that a test starts load this file too.
  delete process.env.LANDGATE_ORDER;
  begin(JSON.parse(readFileSync(path, "utf8")));
  watchExit();
  const hook = createHook({
    init(_id, type, _trigger, resource) {
      if (type !== "Test") return;
      hook.disable();
      watch(Object.getPrototypeOf(resource));
    },
  }).enable();
  process.on("uncaughtExceptionMonitor", (error) => {
    // The runner lays such an error on the test that caused it, when there is one.
    if (job.running.size === 0 && process.listenerCount("uncaughtException") <= 1) job.fail(error);
  });
  process.on("exit", () => job.write({ event: "finished" }));
}
