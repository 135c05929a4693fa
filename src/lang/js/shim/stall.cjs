// Brings the runner's time-out forward for a test that waits for something which cannot come.
"use strict";

const { clearInterval, clearTimeout, setInterval } = require("node:timers");
const { internal } = require("./internal.cjs");

/** Found in the callbacks with which Vitest and Jest fail a test that takes too long. */
const TIME_OUT = /rejectTimeoutError|_makeTimeoutMessage/;
const GLANCE_MS = 25;
/** More processor time than this between two glances is work, perhaps in another thread. */
const IDLE_MICROSECONDS = 2500;

const { cpuUsage, getActiveResourcesInfo } = process;
const lists = internal("internal/timers")?.timerListMap;

/** @param {any} timer */
function due(timer) {
  return timer["_idleStart"] + timer["_idleTimeout"];
}

/**
 * The timer that is due first, whether or not it keeps the process alive.
 * @param {unknown} own One to pass over.
 * @returns {any}
 */
function nextTimer(own) {
  const timers = [];
  for (const list of Object.values(lists ?? {})) {
    for (let timer = list["_idleNext"]; timer !== list; timer = timer["_idleNext"]) timers.push(timer);
  }
  return timers.filter((timer) => timer !== own).toSorted((a, b) => due(a) - due(b))[0];
}

/** Sockets, child processes and requests. */
function handles() {
  return getActiveResourcesInfo().filter((kind) => kind !== "Timeout" && kind !== "CloseReq").length;
}

/**
 * Watch from now on, until the function that this returns is called.
 * @param {number} patience For how many milliseconds nothing must happen.
 * @param {() => boolean} isWatched Whether the running test may be stopped.
 */
function watchForStalls(patience, isWatched) {
  const usual = handles();
  let [idle, used] = [0, 0];
  const glance = setInterval(() => {
    const { user, system } = cpuUsage();
    const timer = isWatched() && handles() <= usual && nextTimer(glance);
    const isStalled = timer && TIME_OUT.test(String(timer["_onTimeout"])) && user + system - used < IDLE_MICROSECONDS;
    [idle, used] = [isStalled ? idle + GLANCE_MS : 0, user + system];
    if (idle < patience) return;
    const fail = timer["_onTimeout"];
    clearTimeout(timer);
    idle = 0;
    fail();
  }, GLANCE_MS).unref();
  return () => clearInterval(glance);
}

module.exports = { watchForStalls };
