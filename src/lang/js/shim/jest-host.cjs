// Stands in for Jest's runner of files, once Jest has read its settings and run its global set-up.
"use strict";

const { fork } = require("node:child_process");
const { once } = require("node:events");
const { readFileSync } = require("node:fs");
const { createRequire } = require("node:module");
const { dirname, join } = require("node:path");
const { host } = require("./line.cjs");

const core = createRequire(process.argv[1]).resolve("@jest/core");
const testWorker = join(dirname(createRequire(core).resolve("jest-runner")), "testWorker.js");

/** @param {any} config */
function usesTsJest(config) {
  return config.transform.some((/** @type {string[]} */ rule) => rule[1].includes("/ts-jest/"));
}

/**
 * Whether ts-jest rejects one of the changed files, as they are without forks.
 * @param {any[]} configs
 */
async function hasTypeErrors(configs) {
  const path = process.env.LANDGATE_PLAIN;
  const typed = configs.filter(usesTsJest);
  if (!path || typed.length === 0) return false;
  /** @type {[string, string][]} */
  const files = JSON.parse(readFileSync(path, "utf8"));
  const { createScriptTransformer } = createRequire(core)("@jest/transform");
  const transformers = await Promise.all(typed.map((it) => createScriptTransformer({ ...it, cache: false })));
  return transformers.some((transformer, index) => {
    /** @param {[string, string]} file */
    const isRejected = ([file, text]) => {
      try {
        if (file.startsWith(typed[index].rootDir)) transformer.transformSource(file, text, { instrument: false });
        return false;
      } catch {
        return true;
      }
    };
    // In the first round, the files that are still to come are read from the disk, with their forks.
    return files.filter(isRejected).some(isRejected);
  });
}

module.exports = class {
  /** @param {any} globalConfig */
  constructor(globalConfig) {
    this.globalConfig = globalConfig;
  }

  /** @param {{ path: string, context: any }[]} tests */
  async runTests(tests) {
    const contexts = [...new Set(tests.map((test) => test.context))];
    const configs = contexts.map((context) => context.config);
    // The project's own run would report a type error in the change, so this one must too.
    if (await hasTypeErrors(configs)) delete process.env.LANDGATE_UNCHECKED;
    const listing = {
      tearsDown: Boolean(this.globalConfig.globalTeardown || configs.some((it) => it.globalTeardown)),
      files: tests.map(({ path, context: { config } }) => ({
        path,
        project: config.displayName?.name ?? (contexts.length > 1 ? `${configs.indexOf(config)}` : ""),
        environment: "",
      })),
      preloaded: configs
        .flatMap((it) => [it.setupFiles, it.setupFilesAfterEnv, it.snapshotSerializers, it.testEnvironment, it.globalSetup])
        .concat(this.globalConfig.globalSetup)
        .flat()
        .filter(Boolean),
      remaps: configs.some((it) => it.moduleNameMapper.length > 0 || it.resolver || it.modulePaths),
      plugins: [],
      skipsTypes: Boolean(process.env.LANDGATE_UNCHECKED) && configs.some(usesTsJest),
    };
    return host(listing, (file, ticket) => {
      const { config, moduleMap } = tests[file].context;
      const worker = fork(join(__dirname, "jest-worker.cjs"), {
        stdio: ["ignore", "ignore", "inherit", "ipc"],
        // Each file leaves a whole context as garbage, which a larger nursery collects less often.
        execArgv: ["--max-semi-space-size=64", ...process.execArgv, "--expose-internals"],
        env: { ...process.env, JEST_WORKER_ID: "1" },
      });
      worker.send({ ticket, testWorker, globalConfig: this.globalConfig, config, moduleMap: moduleMap.toJSON() });
      return once(worker, "exit");
    });
  }
};
