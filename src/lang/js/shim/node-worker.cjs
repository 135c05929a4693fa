// Runs one file of `node:test` tests after another. Each is the main module of a runner of its own,
// and ends as its process would: when nothing is left to wait for.
"use strict";

const { readSync, writeSync } = require("node:fs");
const Module = require("node:module");
const { internal } = require("./internal.cjs");
const { begin, current } = require("./node-test.cjs");
const { Traces, ownModules } = require("./traces.cjs");

const { setImmediate } = globalThis;
const HARNESS = "internal/test_runner/harness";

/**
 * Make `node:test` hand its calls to a runner that can be replaced, since one cannot run twice.
 * @returns {(() => void) | undefined} What replaces it, if this version of Node allows that.
 */
function renewable() {
  const { emitWarning } = process;
  process.emitWarning = () => {};
  const { internalBinding, primordials } = internal("internal/test/binding") ?? {};
  process.emitWarning = emitWarning;
  const compiled = internalBinding?.("builtins").compileFunction?.(HARNESS);
  const shown = compiled && internal(HARNESS);
  if (!shown) return undefined;
  let harness = { ...shown };
  for (const name of ["test", "suite", "before", "after", "beforeEach", "afterEach"]) {
    shown[name] = (/** @type {unknown[]} */ ...rest) => harness[name](...rest);
    for (const variant of Object.keys(harness[name])) {
      shown[name][variant] = (/** @type {unknown[]} */ ...rest) => harness[name][variant](...rest);
    }
  }
  return () => {
    require("node:test").mock.reset();
    const made = { exports: {} };
    compiled(made.exports, require, made, process, internalBinding, primordials);
    harness = made.exports;
  };
}

/** The gate's next order. The event loop must stay empty, so this blocks. */
function receive() {
  // Naming `process.stdin` stops the socket from blocking.
  Reflect.get(process.stdin, "_handle").setBlocking(true);
  const chunks = [];
  while (chunks.at(-1)?.at(-1) !== 10) {
    const chunk = Buffer.allocUnsafe(1 << 16);
    const count = readSync(0, chunk);
    if (count === 0) process.exit();
    chunks.push(chunk.subarray(0, count));
  }
  return JSON.parse(Buffer.concat(chunks).toString());
}

// What the project preloads would not be loaded again.
const renew = ownModules().length === 0 ? renewable() : undefined;
// Every runner's reporter listens to it.
process.stdout.setMaxListeners(0);

/** @param {string} file */
function start(file) {
  const traces = new Traces();
  // The runner ends on the first of these events, and has reported by the second.
  if (renew) process.once("beforeExit", () => setImmediate(() => process.once("beforeExit", () => end(traces))));
  process.argv[1] = file;
  Module.runMain(file);
}

/** @param {Traces} traces */
function end(traces) {
  if (!traces.erase()) return;
  current().finish();
  writeSync(0, `${JSON.stringify({ reusable: true, failed: Boolean(process.exitCode) })}\n`);
  process.exitCode = undefined;
  renew?.();
  const order = receive();
  begin(order);
  setImmediate(start, order.file);
}

setImmediate(start, process.argv.splice(2)[0]);
