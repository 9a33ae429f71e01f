/** Runs jobs on several threads. This file is both ends. */
import { once } from "node:events";
import { availableParallelism } from "node:os";
import { parentPort, Worker, workerData } from "node:worker_threads";

const ROLE = "counterfoil-torture";

const JOBS = {
  simulate: "./simulation/index.mjs",
  sweep: "./sweep.mjs",
  catchPlant: "./plants.mjs",
};

/** Calls `job` with each input, and resolves to the results in order. */
export async function inWorkers(job, inputs, { threads = availableParallelism(), onProgress } = {}) {
  const results = [];
  const queue = inputs.entries();
  let done = 0;
  const workers = Array.from({ length: Math.min(threads, inputs.length) }, () => {
    return new Worker(new URL(import.meta.url), { workerData: ROLE, execArgv: [] });
  });
  const feed = async (worker) => {
    for (const [index, input] of queue) {
      worker.postMessage({ job, input });
      const [{ result, error }] = await once(worker, "message");
      if (error) throw error;
      results[index] = result;
      onProgress?.(++done, inputs.length);
    }
  };
  try {
    await Promise.all(workers.map(feed));
  } finally {
    await Promise.all(workers.map((worker) => worker.terminate()));
  }
  return results;
}

if (workerData === ROLE) {
  parentPort.on("message", async ({ job, input }) => {
    try {
      parentPort.postMessage({ result: await (await import(JOBS[job]))[job](input) });
    } catch (error) {
      parentPort.postMessage({ error });
    }
  });
}
