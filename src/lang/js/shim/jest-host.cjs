// Stands in for Jest's runner of files, once Jest has read its settings and run its global set-up.
"use strict";

const { fork } = require("node:child_process");
const { once } = require("node:events");
const { createRequire } = require("node:module");
const { dirname, join } = require("node:path");
const { host } = require("./line.cjs");

const core = createRequire(process.argv[1]).resolve("@jest/core");
const testWorker = join(dirname(createRequire(core).resolve("jest-runner")), "testWorker.js");

module.exports = class {
  /** @param {any} globalConfig */
  constructor(globalConfig) {
    this.globalConfig = globalConfig;
  }

  /** @param {{ path: string, context: any }[]} tests */
  runTests(tests) {
    const contexts = [...new Set(tests.map((test) => test.context))];
    const configs = contexts.map((context) => context.config);
    const listing = {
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
    };
    return host(listing, (file, ticket) => {
      const { config, moduleMap } = tests[file].context;
      const worker = fork(join(__dirname, "jest-worker.cjs"), {
        stdio: ["ignore", "ignore", "inherit", "ipc"],
        env: { ...process.env, JEST_WORKER_ID: "1" },
      });
      worker.send({ ticket, testWorker, globalConfig: this.globalConfig, config, moduleMap: moduleMap.toJSON() });
      return once(worker, "exit");
    });
  }
};
