// What a test file leaves behind in a process, apart from the modules that its runner resets.
"use strict";

const { env } = process;
const top = `${env.LANDGATE_TOP}/`;
const SHARED = [Object, Array, String, Number, Function, Promise, Error, Date, RegExp, Map, Set]
  .flatMap((type) => [type, type.prototype])
  .concat([Math, JSON, Reflect, console]);

/**
 * Whether a path or a URL is that of one of the project's own files.
 * @param {string} path
 */
function isOwn(path) {
  return (path.includes(top) || path.includes(encodeURI(top))) && !path.includes("/node_modules/");
}

/** @param {object} object */
function properties(object) {
  return new Map(Reflect.ownKeys(object).map((key) => [key, Reflect.getOwnPropertyDescriptor(object, key)]));
}

/** Timers, servers, children and listeners, which go on running the file's code. */
function pending() {
  const listeners = process.eventNames().flatMap((name) => process.listeners(/** @type {any} */ (name)));
  const resources = process.getActiveResourcesInfo();
  const timers = resources.filter((kind) => kind === "Timeout").length;
  // Vitest itself may or may not have one timer running.
  return resources.length - Math.min(timers, 1) + listeners.length;
}

class Traces {
  constructor() {
    this.folder = process.cwd();
    this.env = { ...env };
    this.pending = pending();
    this.objects = [globalThis, ...SHARED].map((object) => ({ object, before: properties(object) }));
  }

  /** Undo what has happened since this was made. False if something cannot be undone. */
  erase() {
    let clean = pending() <= this.pending && process.cwd() === this.folder && process.env === env;
    for (const name of Object.keys(env)) if (!(name in this.env)) delete env[name];
    for (const [name, value] of Object.entries(this.env)) if (env[name] !== value) env[name] = value;
    for (const path of Object.keys(require.cache)) if (isOwn(path)) delete require.cache[path];
    for (const { object, before } of this.objects) {
      const after = properties(object);
      for (const key of after.keys()) {
        // Node and Vitest keep state of their own under such keys.
        const theirs = /^(Symbol\((undici|nodejs|vitest|matchers|\$\$jest|expect|asymmetric)|__vitest)/.test(String(key));
        if (!before.has(key) && !theirs) clean = Reflect.deleteProperty(object, key) && clean;
      }
      for (const [key, old] of before) {
        const now = after.get(key);
        if (old && !(now && Object.is(now.value, old.value) && now.get === old.get)) {
          clean = Reflect.defineProperty(object, key, old) && clean;
        }
      }
    }
    return clean;
  }
}

module.exports = { Traces, isOwn };
