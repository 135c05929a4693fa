// Vitest's own runner, in a worker that takes one file after another from the gate.
import { createRequire } from "node:module";
import * as vitest from "vitest";

const require = createRequire(import.meta.url);
/** @type {typeof import("./job.cjs")} */
const { Job } = require("./job.cjs");
/** @type {typeof import("./line.cjs")} */
const { answer } = require("./line.cjs");
/** @type {typeof import("./traces.cjs")} */
const { Traces } = require("./traces.cjs");

const { setImmediate } = globalThis;
const OLD_HOME = "vitest/runners";
/** @type {any} */
const Base = Reflect.get(vitest, "TestRunner") ?? (await import(OLD_HOME)).VitestTestRunner;
/** @type {any} */
const state = Reflect.get(globalThis, "__vitest_worker__");
const line = answer(state.ctx.files[0].testLocations[0]);

/** @type {InstanceType<typeof Job>} */
let job;
/** @type {InstanceType<typeof Traces>} */
let traces;
/**
 * The tests that are still to be reported.
 * @type {Map<any, string>}
 */
const names = new Map();
/** @type {any} */
let latest;

for (const event of /** @type {const} */ (["uncaughtException", "unhandledRejection"])) {
  // Vitest has one listener, and leaves the error to a test that has its own.
  process.on(event, (/** @type {unknown} */ error) => {
    const ignored = state.config.dangerouslyIgnoreUnhandledErrors;
    if (process.listenerCount(event) <= 2 && !ignored) job?.fail(error);
  });
}

/**
 * Name the tests, and skip those that are not wanted. True if any is left.
 * @param {any} task
 * @param {string[]} titles
 * @returns {boolean}
 */
function select(task, titles) {
  if (task.tasks) {
    /** @type {boolean[]} */
    const left = task.tasks.map((/** @type {any} */ it) => select(it, [...titles, it.name]));
    if (left.length > 0 && !left.includes(true) && task.result?.state !== "fail") task.mode = "skip";
    return left.includes(true);
  }
  const name = job.name(titles);
  task.retry = 0;
  if (job.wants(name)) names.set(task, name);
  else task.mode = "skip";
  return task.mode === "run" || task.mode === "queued";
}

/** @param {any} test */
function report(test) {
  const name = names.get(test);
  if (name === undefined) return;
  names.delete(test);
  const { state: outcome, errors } = test.result;
  job.end(name, outcome !== "pass" || Boolean(test.fails), outcome === "fail" ? (errors ?? ["failed"]) : []);
}

/**
 * Report the tests that never began, and what failed outside any test.
 * @param {any} task
 * @param {unknown[]} above The errors of the groups around it.
 */
function settle(task, above) {
  // Snapshots look obsolete whenever a test stops early.
  const errors = (task.result?.errors ?? []).filter(
    (/** @type {any} */ error) => !String(error?.message).startsWith("Obsolete snapshots"),
  );
  const name = names.get(task);
  if (name !== undefined) job.end(name, true, above);
  if (!task.tasks) return;
  if (errors.length > 0) job.fail(errors[0]);
  for (const inner of task.tasks) settle(inner, [...errors, ...above]);
}

let looping = Boolean(state.evaluatedModules);

/**
 * Vitest 4 runs each entry that is added to `files`. Vitest 3 goes through a copy, so this is its loop.
 * @param {any} runner
 */
async function loop(runner) {
  looping = true;
  const theirs = createRequire(require.resolve("vitest/package.json"));
  const { startTests } = await import(theirs.resolve("@vitest/runner"));
  for (const file of state.ctx.files) {
    runner["__vitest_executor"].mocker.reset();
    vitest.vi.resetModules();
    for (const id of state.moduleCache.keys()) if (id.startsWith("mock:")) state.moduleCache.delete(id);
    await startTests([file], runner);
    vitest.vi.resetConfig();
    vitest.vi.restoreAllMocks();
  }
}

export default class extends Base {
  // Vitest calls this for each entry of `files`, after it has reset the modules and mocks.
  async onBeforeCollect() {
    if (!looping) await loop(this);
    if (job) {
      vitest.vi.useRealTimers();
      vitest.vi.unstubAllGlobals();
      vitest.vi.unstubAllEnvs();
      // Rejections are reported once the microtasks are done.
      await new Promise((resolve) => setImmediate(resolve));
      job.finish();
      line.send({ reusable: traces.erase() });
    }
    // These are Vitest's wrappers, which send every result to the main process.
    for (const hook of ["onTaskUpdate", "onCollected", "onCollectStart"]) Reflect.deleteProperty(this, hook);
    const order = await line.receive();
    const { files } = state.ctx;
    Object.assign(files.at(-1), { filepath: order.file, testLocations: undefined });
    files.push({ filepath: order.file });
    state.filepath = order.file;
    names.clear();
    job = new Job(order);
    traces = new Traces();
  }

  /** @param {any[]} files */
  onCollected(files) {
    for (const file of files) select(file, []);
  }

  /** @param {any} test */
  async onBeforeRunTask(test) {
    // In Vitest 3 a test that skips itself ends without a word.
    if (latest?.result?.state === "skip") report(latest);
    latest = test;
    const name = names.get(test);
    if (name === undefined || !job.wants(name)) {
      names.delete(test);
      test.mode = "skip";
    }
    await super.onBeforeRunTask(test);
    if (name !== undefined && (test.mode === "run" || test.mode === "queued")) job.begin(name);
  }

  /** @param {any} test */
  async onAfterRunTask(test) {
    await super.onAfterRunTask(test);
    report(test);
  }

  /** @param {any[]} files */
  async onAfterRunFiles(files) {
    await super.onAfterRunFiles(files);
    for (const file of files) settle(file, []);
  }
}
