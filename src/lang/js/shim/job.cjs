// One run of one test file: what the gate asked for, and the log of what happened.
"use strict";

const { openSync, closeSync, writeSync } = require("node:fs");
const { watchForStalls } = require("./stall.cjs");
const { arm, mark } = require("./switch.cjs");

// Bound now, because tests fake the clock.
const clock = process.hrtime.bigint;
const { stringify } = JSON;

/** The label of what no single test reached. */
const WHOLE_FILE = -1;
const LONGEST_TEXT = 20000;

/**
 * @typedef {object} Order
 * @property {string} file
 * @property {string} switch
 * @property {string} log
 * @property {number} slot Differs between files that run at once.
 * @property {string[]} skip Tests that need not run.
 * @property {string[]} decisive Tests after whose failure no other need run.
 * @property {number} patience For how many milliseconds one of those may wait in vain, or 0 for no limit.
 */

class Job {
  /** @param {Order} order */
  constructor(order) {
    this.log = openSync(order.log, "a");
    this.skip = new Set(order.skip);
    this.decisive = new Set(order.decisive);
    this.decided = false;
    this.begun = 0;
    /** @type {Map<string, number>} */
    this.uses = new Map();
    /** @type {Map<string, bigint>} */
    this.running = new Map();
    // Tests choose a port or a database by these.
    for (const name of ["JEST_WORKER_ID", "VITEST_POOL_ID"]) {
      if (name in process.env) process.env[name] = String(order.slot);
    }
    const isWatched = () => this.running.size === 1 && [...this.running.keys()].every((it) => this.decisive.has(it));
    this.unwatch = order.patience > 0 ? watchForStalls(order.patience, isWatched) : () => {};
    let looped = false;
    arm(order.switch, () => {
      if (!looped) this.write({ event: "looped" });
      looped = this.decided = true;
      throw new Error("stopped in a loop that does not end");
    });
    mark(WHOLE_FILE);
  }

  /** @param {object} event */
  write(event) {
    writeSync(this.log, `${stringify(event)}\n`);
  }

  /**
   * A name that no other test of the file has.
   * @param {string[]} titles Those of its groups, then its own.
   */
  name(titles) {
    const name = titles.join(" > ").toWellFormed();
    const use = (this.uses.get(name) ?? 0) + 1;
    this.uses.set(name, use);
    return use > 1 ? `${name} #${use}` : name;
  }

  /** @param {string} name */
  wants(name) {
    return !this.decided && !this.skip.has(name);
  }

  /** @param {string} name */
  begin(name) {
    this.write({ event: "began", name });
    mark(this.running.size === 0 ? this.begun : WHOLE_FILE);
    this.begun += 1;
    this.running.set(name, clock());
  }

  /**
   * @param {string} name
   * @param {boolean} skipped
   * @param {unknown[]} errors
   */
  end(name, skipped, errors) {
    const now = clock();
    const seconds = Number(now - (this.running.get(name) ?? now)) / 1e9;
    if (this.running.delete(name)) mark(WHOLE_FILE);
    const thrown = errors.length > 0 ? describe(errors[0]) : null;
    if (thrown && this.decisive.has(name)) this.decided = true;
    this.write({ event: "ended", name, skipped, seconds, thrown });
  }

  /**
   * Note a failure that belongs to no test.
   * @param {unknown} error
   */
  fail(error) {
    this.write({ event: "failed", thrown: describe(error) });
  }

  finish() {
    this.unwatch();
    mark(WHOLE_FILE);
    this.write({ event: "finished" });
    closeSync(this.log);
    this.write = () => {};
  }
}

/** @param {unknown} value */
function text(value) {
  return typeof value === "string" ? value.slice(0, LONGEST_TEXT).toWellFormed() : "";
}

/** @param {any} error */
function describe(error) {
  return {
    types: [error?.name, error?.constructor?.name, error?.code].map(text),
    message: text(Object(error) === error ? error.message : String(error)),
    stack: text(error?.stack),
    compared: Object(error) === error && ("matcherResult" in error || "expected" in error),
  };
}

module.exports = { Job };
