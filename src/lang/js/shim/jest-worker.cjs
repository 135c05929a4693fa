// Jest's own worker, which takes one file after another from the gate.
"use strict";

const { Job } = require("./job.cjs");
const { answer } = require("./line.cjs");
const { install } = require("./switch.cjs");

/** @type {Job} */
let job;
/** The module that runs the tests within a file. */
let framework = "";

/**
 * Name the tests, and skip those that are not wanted. True if any is left.
 * @param {any} node
 * @param {string[]} titles
 * @param {Map<any, string>} names
 * @returns {boolean}
 */
function select(node, titles, names) {
  if (node.children) {
    /** @type {boolean[]} */
    const left = node.children.map((/** @type {any} */ it) => select(it, [...titles, it.name], names));
    if (left.length > 0 && !left.includes(true)) node.mode = "skip";
    return left.includes(true);
  }
  const name = job.name(titles);
  if (job.wants(name)) names.set(node, name);
  else node.mode = "skip";
  return names.has(node);
}

/**
 * The project's framework, with a listener on its events.
 * @param {unknown} globalConfig
 * @param {unknown} config
 * @param {any} environment
 * @param {unknown} runtime
 * @param {string} path
 */
module.exports = (globalConfig, config, environment, runtime, path) => {
  install(environment.global);
  /** @type {Map<any, string>} */
  const names = new Map();
  const theirs = environment.handleTestEvent?.bind(environment);
  environment.handleTestEvent = (/** @type {any} */ event, /** @type {any} */ state) => {
    const name = names.get(event.test);
    if (event.name === "run_start") {
      environment.global[Symbol.for("RETRY_TIMES")] = 0;
      select(state.rootDescribeBlock, [], names);
    } else if (name === undefined) {
      // The event is not about a test that was asked for.
    } else if (event.name === "test_start" && !job.wants(name)) {
      names.delete(event.test);
      event.test.mode = "skip";
    } else if (event.name === "test_started") {
      job.begin(name);
    } else if (event.name === "test_skip" || event.name === "test_todo") {
      job.end(name, true, []);
    } else if (event.name === "test_done") {
      // An error comes with a second one, which only tells where the test was declared.
      const errors = event.test.errors.map((/** @type {unknown} */ it) => (Array.isArray(it) ? it[0] : it));
      job.end(name, Boolean(event.test.failing), errors);
      // Jest would go on to format them for a report that nobody reads.
      if (!theirs) event.test.errors = [];
    }
    return theirs?.(event, state);
  };
  const run = require(framework);
  return (run.default ?? run)(globalConfig, config, environment, runtime, path);
};

/**
 * `config` without ts-jest's type errors, which forks cause and which stop a whole file.
 * @param {any} config
 * @param {boolean} quick Whether to translate each file alone, which spares building the whole program.
 */
function unchecked(config, quick) {
  const ours = { diagnostics: false, ...(quick && { isolatedModules: true }) };
  const transform = config.transform.map((/** @type {[string, string, object]} */ [pattern, path, options]) => [
    pattern,
    path,
    /[/]ts-jest[/]/.test(path) ? { ...config.globals["ts-jest"], ...options, ...ours } : options,
  ]);
  return { ...config, transform };
}

/** @param {any} message */
async function serve({ ticket, testWorker, globalConfig, config: theirs, moduleMap }) {
  const { setup, worker } = require(testWorker);
  framework = theirs.testRunner;
  const [whole, quick] = [false, true].map((it) => ({
    ...(process.env.LANDGATE_UNCHECKED ? unchecked(theirs, it) : theirs),
    testRunner: __filename,
  }));
  await setup({ serializableResolvers: [{ config: whole, serializableModuleMap: moduleMap }] });
  const line = answer(ticket);
  for (;;) {
    const order = await line.receive();
    const before = process.getActiveResourcesInfo().length;
    const config = order.quick ? quick : whole;
    job = new Job(order);
    try {
      const { testExecError } = await worker({ config, globalConfig, path: order.file, context: {} });
      if (testExecError) job.fail(testExecError);
    } catch (error) {
      job.fail(error);
    }
    await new Promise((resolve) => setImmediate(resolve));
    job.finish();
    // A server or a timer that a file left running would meet the next file.
    line.send({ reusable: process.getActiveResourcesInfo().length <= before });
  }
}

if (require.main === module) process.once("message", serve);
