// What a test file leaves behind in a process, and undoing it for the next file.
"use strict";

const { internal } = require("./internal.cjs");

const { env } = process;
const top = `${env.LANDGATE_TOP}/`;
const SHARED = [Object, Array, String, Number, Function, Promise, Error, Date, RegExp, Map, Set]
  .flatMap((type) => [type, type.prototype])
  .concat([Math, JSON, Reflect, console]);

/** A process that has grown to this many bytes is replaced, since Node never frees an ES module. */
const LARGEST = 1 << 30;

/**
 * The ES modules that Node has loaded, by URL. There is no public way to make it forget one.
 * @type {Map<string, unknown> | undefined}
 */
const imported = internal("internal/modules/esm/loader")?.getOrInitializeCascadedLoader?.().loadCache;

/**
 * Whether the module at a path or a URL is loaded anew for each file. Installed packages lie outside
 * the copy, unless they use the project's code. Testing Library adds its hooks as it loads.
 * @param {string} path
 */
function isOwn(path) {
  const isInside = (path.includes(top) || path.includes(encodeURI(top))) && !path.includes("/.landgate/");
  return isInside || /[/]@testing-library[/](react|preact|vue|svelte)[/].*[/]index[.]m?js$/.test(path);
}

/** The paths and URLs of such modules that Node itself has loaded. */
function ownModules() {
  return [...Object.keys(require.cache), ...(imported?.keys() ?? [])].filter(isOwn);
}

/** Empty the page of a DOM environment. */
function blank() {
  /** @type {any} */
  const { document, localStorage, sessionStorage } = globalThis;
  document.body.replaceChildren();
  localStorage?.clear?.();
  sessionStorage?.clear?.();
}

/** @param {object} object */
function properties(object) {
  return new Map(Reflect.ownKeys(object).map((key) => [key, Reflect.getOwnPropertyDescriptor(object, key)]));
}

/** Timers, servers, children and listeners, which go on running the file's code. */
function pending() {
  const listeners = process.eventNames().flatMap((name) => process.listeners(/** @type {any} */ (name)));
  // Node opens these when they are first named, and they are not the doing of a test.
  void [process.stdin, process.stdout, process.stderr];
  const resources = process.getActiveResourcesInfo().filter((kind) => kind !== "CloseReq");
  const timers = resources.filter((kind) => kind === "Timeout").length;
  // Vitest itself may or may not have one timer running.
  return resources.length - Math.min(timers, 1) + listeners.length;
}

class Traces {
  constructor() {
    this.folder = process.cwd();
    this.hasPage = "document" in globalThis;
    this.env = { ...env };
    this.pending = pending();
    this.objects = [globalThis, ...SHARED].map((object) => ({ object, before: properties(object) }));
  }

  /** Undo what has happened since this was made. False if something cannot be undone. */
  erase() {
    let clean = pending() <= this.pending && process.cwd() === this.folder && process.env === env;
    clean &&= imported !== undefined && process.memoryUsage.rss() < LARGEST;
    for (const name of Object.keys(env)) if (!(name in this.env)) delete env[name];
    for (const [name, value] of Object.entries(this.env)) if (env[name] !== value) env[name] = value;
    for (const path of ownModules()) {
      delete require.cache[path];
      // Its own `delete` spares a module that was imported with attributes.
      if (imported) Map.prototype.delete.call(imported, path);
    }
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
    if (this.hasPage) blank();
    return clean;
  }
}

module.exports = { Traces, ownModules };
