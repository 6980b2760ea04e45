// bun run simulate [--messages N] [--seed S] [--workers W]: runs the seeds from S up until N messages have been sent.
import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";

/** Bun never frees an abort signal that a crashed process still listens to, nor the episode behind it. */
const EPISODES_PER_WORKER = 40;

const { values } = parseArgs({
  options: {
    messages: { type: "string", default: "1000000" },
    seed: { type: "string", default: "1" },
    workers: { type: "string", default: String(availableParallelism()) },
  },
});
const [messages, firstSeed, workers] = ["messages", "seed", "workers"].map((name) => {
  if (/^[1-9]\d*$/.test(values[name])) return Number(values[name]);
  console.error(`--${name} must be a whole number, 1 or more.`);
  return process.exit(2);
});

const totals = { messages: 0 };
let nextSeed = firstSeed;
let failures = 0;

/** A failing seed ends the run, once the episodes that are under way have ended. */
const isOver = () => totals.messages >= messages || failures > 0;

async function keepWorking() {
  while (!isOver()) await work();
}

async function work() {
  const worker = new Worker(new URL("worker.ts", import.meta.url));
  for (let episodes = 0; episodes < EPISODES_PER_WORKER && !isOver(); episodes++) {
    const { counts = {}, failure } = await new Promise((resolve, reject) => {
      worker.onmessage = ({ data }) => resolve(data);
      worker.onerror = ({ message }) => reject(new Error(message));
      worker.postMessage(nextSeed++);
    });
    for (const [what, amount] of Object.entries(counts)) totals[what] = (totals[what] ?? 0) + amount;
    if (failure) console.error(failure);
    if (failure) failures++;
    if (process.stderr.isTTY) process.stderr.write(`${totals.messages} messages\r`);
  }
  worker.terminate();
}

await Promise.all(Array.from({ length: Math.min(workers, messages) }, keepWorking));
for (const what of Object.keys(totals).sort()) console.log(totals[what].toLocaleString("en").padStart(11), what);
const { user, system } = process.cpuUsage();
const time = `${Math.round(performance.now() / 1000)} s (${Math.round((user + system) / 1e6)} s of processor time)`;
console.log(`Seeds ${firstSeed} to ${nextSeed - 1} took ${time}, with a keyed hash in place of Ed25519.`);
console.log(failures > 0 ? "A check failed." : "Every check passed.");
process.exitCode = failures > 0 ? 1 : 0;
