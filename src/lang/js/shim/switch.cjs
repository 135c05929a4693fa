// Loaded by every Node process of a check: the function that instrumented code asks for its arm.
"use strict";

// Bound now, because tests replace them.
const { openSync, closeSync, readFileSync, writeSync, existsSync } = require("node:fs");
const { env } = process;
const kill = process.kill.bind(process, process.pid, "SIGKILL");

const SWITCH = "LANDGATE_SWITCH";

let file = -1;
let activeSite = 0;
let activeArm = 0;
let limit = 0;
let hits = 0;
let counted = 0;
/** @type {boolean[]} */
let seen = [];
/** @type {() => void} */
let overrun = kill;

/** @param {string} line */
function record(line) {
  if (file >= 0) writeSync(file, line);
}

function count() {
  if (hits > counted && activeSite === 0) record(`n ${hits - counted}\n`);
  counted = hits;
}

/**
 * The arm that the fork at `site` takes, which is 0 for the original.
 * @param {number} site
 */
function hit(site) {
  if (seen[site] !== true) {
    seen[site] = true;
    if (activeSite === 0 || activeSite === site) record(`s ${site}\n`);
  }
  hits += 1;
  if (limit > 0 && hits > limit) {
    // The loop may catch what `overrun` throws.
    if (hits > limit + 1000) kill();
    overrun();
  }
  return site === activeSite ? activeArm : 0;
}

/**
 * Read the switch, once, so that a test cannot turn it off.
 * @param {string} path
 * @param {() => void} stop Called for each hit past the limit.
 */
function arm(path, stop) {
  if (file >= 0) closeSync(file);
  [activeSite, activeArm, limit] = readFileSync(path, "latin1").split(/\s/, 3).map(Number);
  file = openSync(path, "a");
  hits = counted = 0;
  seen = [];
  overrun = stop;
  env[SWITCH] = path;
}

/**
 * Put what is reached from now on under `label`.
 * @param {number} label
 */
function mark(label) {
  count();
  record(`m ${label}\n`);
  seen = [];
}

/** @param {object} global */
function install(global) {
  Object.defineProperty(global, "__landgate__", { value: hit, configurable: true });
}

install(globalThis);
const inherited = env[SWITCH];
if (inherited && existsSync(inherited)) arm(inherited, kill);
process.on("exit", count);

module.exports = { arm, mark, install };
