// `bun run soak [MESSAGES] [SEED]`. NTFY_DATABASE_URL puts the server's cache on PostgreSQL.
import { host } from "../support/host.ts";
import { startNtfy } from "../support/ntfy.ts";
import { startProxy } from "../support/proxy.ts";
import { randomBytes, seeded } from "../support/random.ts";
import { cleanUp, until } from "../support/scratch.ts";

const SENDERS = 4;
const RECEIVERS = ["Bob", "Carol", "Dave"];
const PLAIN_CLIENTS = 4;
const ON_POSTGRES = process.env.NTFY_DATABASE_URL && {
  "database-url": process.env.NTFY_DATABASE_URL,
  "cache-file": undefined,
  "cache-startup-queries": undefined,
};

/** Sends `total` messages to three hosts through every fault that we can cause, and counts what went wrong. */
export async function soak(total, seed) {
  const random = seeded(seed);
  const server = await startNtfy({ config: { ...ON_POSTGRES } });
  const proxy = await startProxy(server);
  const receivers = await Promise.all(RECEIVERS.map((name) => host(name, proxy)));
  const senders = await Promise.all(Array.from({ length: SENDERS }, (_, n) => host(`Sender${n}`, proxy)));
  const run = { random, server, receivers, sent: new Map(), shown: [], faults: {}, left: total, isOver: false };
  run.count = (fault) => {
    run.faults[fault] = (run.faults[fault] ?? 0) + 1;
  };
  proxy.fault = (kind) => networkFault(run, kind);

  // Bob has two rival captures and Carol one. Dave has only his commands.
  const [bob, carol] = receivers;
  const background = [
    ...[bob, bob, carol, senders[0], senders[1]].map((agent) => captureAndDie(run, agent)),
    readAndDie(run),
    killServer(run, total),
  ];
  await Promise.all([
    ...senders.map((sender) => sendAndDie(run, sender)),
    ...Array.from({ length: PLAIN_CLIENTS }, () => publishPlainly(run)),
  ]);
  run.isOver = true;
  await Promise.all(background);

  await settle(senders, receivers);

  // Only our own clients can resend, so the plain ones sit this part out.
  run.left = Math.ceil(total / 10);
  await Promise.all(senders.map((sender) => sendAndDie(run, sender)));
  await settle(senders);
  await server.loseCache();
  run.count("lost cache");
  await settle(senders, receivers);

  proxy.fault = () => undefined;
  proxy.cutAll();
  await settle(senders, receivers);
  const stored = await Promise.all(
    receivers.map(async (receiver, n) => {
      const name = RECEIVERS[n];
      run.shown.push({ name, isKilled: false, messages: await receiver.json("inbox", "--limit", "999999") });
      return { name, messages: await receiver.json("inbox", "--all", "--limit", "999999") };
    }),
  );
  await settle(receivers, senders, receivers);
  const outboxes = await Promise.all(senders.map((sender) => sender.json("sent", "--limit", "999999")));
  const unconfirmed = outboxes.flat().filter(({ state }) => state !== "read" && state !== "delivered").length;
  return { ...tally(run, stored), unconfirmed, faults: run.faults };
}

/** One group after the other, and the hosts of each side by side. */
async function settle(...groups) {
  const drain = (agent) =>
    until("the queue to drain", async () => (await agent.run("capture", "--once")).code === 0, 600_000);
  for (const agents of groups) await Promise.all(agents.map(drain));
}

function networkFault({ random, count }, kind) {
  const dice = random();
  const [name, plan] =
    (kind === "stream" && dice < 0.1 && ["buffered stream", { stall: Number.POSITIVE_INFINITY }]) ||
    (kind === "stream" && ["cut stream", { cutAfter: Math.floor(300 + random() * 15_000) }]) ||
    (dice < 0.05 && [`cut ${kind}`, { cutAfter: Math.floor(random() * (kind === "poll" ? 20_000 : 500)) }]) ||
    (dice < 0.08 && ["stall", { stall: random() * 300 }]) ||
    (dice < 0.13 && kind === "publish" && ["truncated upload", { truncate: true }]) ||
    [];
  if (name) count(name);
  return plan;
}

function nextMessage(run, isPlain) {
  const { random } = run;
  const dice = isPlain ? 1 : random();
  const text = (length) => randomBytes(random, length).toString("hex");
  const body =
    (dice < 0.005 && randomBytes(random, 60_000)) ||
    (dice < 0.03 && randomBytes(random, 5000)) ||
    (dice < 0.08 && Buffer.from(`\n ${text(3000)}🙂\r\n${text(2000)} \n`)) ||
    Buffer.from(text(1 + Math.floor(random() * 100)));
  const first = Math.floor(random() * RECEIVERS.length);
  const to = RECEIVERS.filter((_, n) => n === first || random() < 0.2);
  const message = { to, subject: `m${run.sent.size}`, body, isAccepted: false };
  run.left--;
  run.sent.set(message.subject, message);
  return message;
}

/** Runs a command, and now and then kills it in mid-stride. Gives whether it did. */
async function perhapsKill({ random, count }, name, running, chance) {
  const timer = random() < chance && setTimeout(() => running.kill("SIGKILL"), random() * 40);
  await running.exit();
  clearTimeout(timer);
  if (running.code === null) count(`killed ${name}`);
  return running.code === null;
}

async function sendAndDie(run, sender) {
  while (run.left > 0) {
    const message = nextMessage(run, false);
    const { to, subject, body } = message;
    const running = sender.start(["send", to.join(), subject, "-", "--timeout", "0"], { stdin: body });
    if (await perhapsKill(run, "sender", running, 0.1)) continue;
    if (running.code !== 0 && running.code !== 6) throw new Error(`send exited ${running.code}: ${running.stderr}`);
    message.isAccepted = true;
  }
}

/** Bursts from several clients are what make live order differ from cache order. */
async function publishPlainly(run) {
  while (run.left > 0) {
    const burst = Array.from({ length: Math.min(run.left, 3) }, () => nextMessage(run, true));
    await Promise.allSettled(
      burst.map(async (message) => {
        await run.server.publish(`Curl→${message.to.join()}: ${message.subject}`, message.body);
        message.isAccepted = true;
      }),
    );
    await Bun.sleep(150 - (Date.now() % 150));
  }
}

async function captureAndDie(run, agent) {
  while (!run.isOver) {
    const running = agent.start(["capture"]);
    await Bun.sleep(300 + run.random() * 2000);
    if (!running.isRunning) throw new Error(`capture exited ${running.code}: ${running.stderr}`);
    await running.kill("SIGKILL");
    run.count("killed capturer");
  }
}

async function readAndDie(run) {
  while (!run.isOver) {
    const n = Math.floor(run.random() * RECEIVERS.length);
    const running = run.receivers[n].start(["inbox", "--json", "--limit", "200"]);
    const isKilled = await perhapsKill(run, "reader", running, 0.5);
    run.shown.push({ name: RECEIVERS[n], isKilled, messages: running.json });
    await Bun.sleep(run.random() * 100);
  }
}

async function killServer(run, total) {
  for (const share of [0.7, 0.3]) {
    await until("the run to get on", () => run.left <= total * share, 3_600_000);
    await run.server.stop();
    run.count("killed server");
    await run.server.start();
  }
}

/**
 * Counts each recipient's copy. A send that was killed may or may not have been accepted. A reader that was killed
 * may have marked nothing. Mail that is shown to a host that it is not for counts as altered.
 */
function tally({ sent, shown }, stored) {
  const copiesIn = (pages) => pages.flatMap(({ name, messages }) => messages.map((message) => ({ ...message, name })));
  const byCopy = (copies) => Map.groupBy(copies, ({ name, subject }) => `${name} ${subject}`);
  const whole = (pages) => copiesIn(pages).filter(({ incomplete }) => !incomplete);
  const keysOf = (messages) => messages.flatMap(({ to, subject }) => to.map((name) => `${name} ${subject}`));
  const seen = byCopy(whole(shown));
  const marked = byCopy(whole(shown.filter(({ isKilled }) => !isKilled)));
  const kept = byCopy(copiesIn(stored));
  const isAltered = ({ name, subject, body, encoding }) =>
    !sent.get(subject)?.to.includes(name) || !sent.get(subject).body.equals(Buffer.from(body, encoding));
  const accepted = [...sent.values()].filter(({ isAccepted }) => isAccepted);
  return {
    accepted: accepted.length,
    copies: keysOf(accepted).length,
    lost: keysOf(accepted).filter((key) => !seen.has(key)).length,
    doubled: keysOf([...sent.values()]).filter((key) => marked.get(key)?.[1] || kept.get(key)?.[1]).length,
    altered: [...seen.values()].filter((copies) => copies.some(isAltered)).length,
  };
}

if (import.meta.main) {
  const [total = 20_000, seed = Date.now() % 100_000] = process.argv.slice(2).map(Number);
  if (!(total > 0)) throw new Error("Usage: bun run soak [MESSAGES] [SEED]");
  console.log(`${total} messages, seed ${seed}`);
  const result = await soak(total, seed).finally(cleanUp);
  console.log(result);
  process.exit(result.lost + result.doubled + result.altered + result.unconfirmed === 0 ? 0 : 1);
}
