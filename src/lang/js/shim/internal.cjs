// Node's private modules, in a process that was started with `--expose-internals`.
"use strict";

// Processes that a test forks would inherit the flag.
process.execArgv = process.execArgv.filter((flag) => flag !== "--expose-internals");

/**
 * The module, if this process has it.
 * @param {string} name
 * @returns {any}
 */
function internal(name) {
  try {
    return require(name);
  } catch {
    return undefined;
  }
}

module.exports = { internal };
