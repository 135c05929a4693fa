// Vitest's main process. It transforms modules once for all the workers, and runs no test itself.
import { ChildProcess } from "node:child_process";
import { fileURLToPath } from "node:url";
import * as api from "vitest/node";
import { host } from "./line.cjs";

const workers = Number(process.env.LANDGATE_WORKERS);
const runner = fileURLToPath(new URL("vitest-runner.mjs", import.meta.url));

process.env.TEST = process.env.VITEST = "true";
process.env.NODE_ENV ??= "test";

const { filter, options } = api.parseCLI(["vitest", "run", ...process.argv.slice(2)]);
// The rest reaches past the public types, and into two major versions.
/** @type {any} */
const vitest = await api.createVitest(
  "test",
  {
    ...options,
    ...(options.exclude && { exclude: undefined, cliExclude: options.exclude }),
    run: true,
    watch: false,
    ui: false,
    api: false,
    update: false,
    silent: true,
    coverage: { enabled: false },
    reporters: [{}],
  },
  { server: { fs: { strict: false } } },
);
// A worker that the gate ends is an error to the pool, and Vitest would exit over it.
process.removeAllListeners("unhandledRejection");
process.on("unhandledRejection", () => {}).on("uncaughtException", console.error);
// Vitest 3 answers an error in writing to a dead worker by writing to it again, without end.
const { emit } = ChildProcess.prototype;
ChildProcess.prototype.emit = function (/** @type {string} */ event, /** @type {any[]} */ ...rest) {
  const isClosed = event === "error" && ["ERR_IPC_CHANNEL_CLOSED", "EPIPE"].includes(rest[0]?.code);
  return isClosed || Reflect.apply(emit, this, [event, ...rest]);
};
const configs = [vitest.config, ...vitest.projects.map((/** @type {any} */ it) => it.config)];
const serial = configs.some(
  ({ fileParallelism, maxWorkers, poolOptions }) =>
    fileParallelism === false ||
    maxWorkers === 1 ||
    poolOptions?.forks?.singleFork ||
    poolOptions?.threads?.singleThread,
);

/** @type {any[]} */
const found = await vitest.globTestSpecifications(filter);
const specs = found.filter((spec) => spec.pool !== "typescript");
const environments = specs.map(({ project, pool }) => {
  if (!/^(forks|threads|vmForks|vmThreads)$/.test(pool) || project.config.runner) {
    throw new Error(`the "${pool}" pool, or a custom runner, is not supported`);
  }
  return project.config.environment;
});

for (const config of configs) {
  const execArgv = [...(config.poolOptions?.[config.pool]?.execArgv ?? config.execArgv ?? []), "--expose-internals"];
  // Each worker is a process, so that one can be killed, and resets its modules between files.
  Object.assign(config, {
    runner,
    execArgv,
    pool: "forks",
    isolate: true,
    fileParallelism: true,
    maxWorkers: workers,
    allowOnly: true,
    bail: 0,
    shard: undefined,
  });
  if (parseInt(api.version) < 4) {
    config.poolOptions = { forks: { execArgv, minForks: 0, maxForks: workers } };
  }
  config.snapshotOptions.updateSnapshot = "none";
  config.sequence.seed = 1;
}
// An empty run makes the pool. Its runs, unlike Vitest's own, can overlap.
await vitest.runTestSpecifications([]);
await vitest.initializeGlobalSetup(specs);

/** @type {any[]} */
const projects = [...new Set(specs.map((spec) => spec.project))];
await host(
  {
    serial,
    tearsDown: configs.some((it) => it.globalSetup.length > 0),
    files: specs.map(({ moduleId, project }, index) => ({
      path: moduleId,
      project: project.name,
      environment: environments[index],
    })),
    preloaded: configs.flatMap((it) => [it.setupFiles, it.globalSetup, it.snapshotSerializers].flat()),
    remaps: projects.some(({ vite }) =>
      vite.config.resolve.alias.some((/** @type {any} */ it) => !/@vite/.test(String(it.find))),
    ),
    plugins: projects.flatMap(({ vite }) => vite.config.plugins.map((/** @type {any} */ it) => it.name ?? "")),
  },
  // The list of lines to run is the one thing that reaches just this worker.
  (file, ticket) => {
    const { project, moduleId } = specs[file];
    return vitest.pool.runTests([project.createSpecification(moduleId, [ticket], "forks")], []);
  },
);
await vitest.close();
process.exit();
