import { MINUTE, SECOND } from "../../src/base/time.ts";
import { captureOnce } from "../../src/client/capture-once.ts";
import { Client } from "../../src/client/client.ts";
import { parseConfig } from "../../src/config/schema.ts";
import { recordPrompt } from "../../src/identity/sessions.ts";
import { readInbox } from "../../src/inbox/inbox.ts";
import { UNLIMITED } from "../../src/output/message.ts";
import { follow } from "../../src/runtime/follow.ts";
import { openMailbox } from "../../src/runtime/mailbox.ts";
import { waitForMail } from "../../src/runtime/wait.ts";
import { ENDPOINT } from "./ntfy-model.ts";
import { keyOf } from "./signers.ts";

export const TOPIC = "agent-bus";
/** The wake budget is a brake that is meant to hold mail back, so it is off. */
const CONFIG = parseConfig('{"waker": {"budget_refill_seconds": 0}}', "config.json");
const PAGE = { limit: 200, mode: "read", format: "exact" };
const LOOK_INTERVAL = 10 * SECOND;
/** How long mail may lie in the inbox of a sleeping agent. A `follow` that was killed in mid-ring rings again later. */
const WAKE_DEADLINE = { wait: LOOK_INTERVAL, follow: 5 * MINUTE };
/** Far too few for honest hops to reach the limit, and too few for claimed ones. */
const WAKES_PER_PROMPT = 4;

/** An identity and the commands that it runs. Its `habit` is how it learns of mail: `wait`, `follow` or `timer`. */
export class Agent {
  /** Present while it has a waker and has not been rung: since when each unread message has been seen. */
  #sleep;
  #wakes = 0;

  constructor(name, host, habit) {
    Object.assign(this, { name, host, habit, episode: host.episode, key: keyOf(name) });
    this.clock = host.episode.timeline.clock;
    this.configuredAt = this.clock.now() - MINUTE;
    this.session = { key: `session-${name}`, harness: "simulation" };
    this.identity = {
      name,
      filters: [name.toLowerCase(), "all"],
      source: "repo",
      host: { config: CONFIG, stateDir: host.name },
      config: CONFIG,
      configPath: `${name}.json`,
      bus: { endpoint: ENDPOINT, topic: TOPIC, authEnv: CONFIG.auth_env, namedIn: "config.json" },
      files: [],
    };
    host.agents.push(this);
  }

  /** Runs a command with a client of its own. Gives whether it came to its end. */
  command(work) {
    return this.host.run(this, async (world, process) => work(await Client.open(world), process));
  }

  /** Reads mail for ever. */
  listen() {
    if (this.habit === "timer") return this.#pollByTimer();
    return Promise.all([this.habit === "wait" ? this.#wait() : this.#follow(), this.#watchSleep()]);
  }

  /** Sends letters from one process, as an MCP server does, or one letter as the command does. */
  send(count) {
    const { dice, ledger } = this.episode;
    return this.command(async (client) => {
      for (let sent = 0; sent < count; sent++) {
        const letter = this.episode.nextLetter(this.name);
        const until = dice.chance(0.2) && letter.to[0] !== "ALL" ? dice.pick(["delivered", "read"]) : undefined;
        const options = count > 1 ? { isWarm: true, timeout: 0 } : { until, timeout: dice.pick([1, 10]) * SECOND };
        const result = await client.send({ ...letter, to: letter.to.join() }, options, () => ledger.accept(letter));
        ledger.reported(letter.subject, result);
        if (result.state === "queued") await client.mailbox.world.clock.sleep(5);
      }
    });
  }

  /** Runs `sent`, and retries what has failed, as the warning about it says to. */
  reviewSent(limit = Number.MAX_SAFE_INTEGER) {
    return this.command(async (client) => {
      const messages = await client.sent({ limit });
      for (const message of messages) this.episode.ledger.reported(message.subject, message);
      for (const { id } of messages.filter(({ state }) => state === "failed")) {
        this.episode.count("given up, reported and retried");
        await client.retry(id, { isWarm: true, timeout: 0 });
      }
    });
  }

  /** Reads until the inbox is empty, and starts again after a crash. */
  async read() {
    let hasMore = true;
    let hasFailures = false;
    const readPage = (client, process) =>
      client.inbox(PAGE, async ({ messages, warnings }) => {
        await process.answer("before output");
        const marks = messages.map((message) => this.episode.ledger.shown(this.name, message));
        this.episode.trace(this.name, messages);
        await process.answer("after output");
        for (const mark of marks) mark?.();
        hasMore = messages.length === PAGE.limit;
        hasFailures ||= warnings.some((text) => text.includes("sent --retry"));
      });
    while (hasMore) if (!(await this.command(readPage))) await this.#think();
    while (hasFailures && !(await this.reviewSent())) await this.#think();
  }

  async #pollByTimer() {
    for (;;) {
      await this.command(({ mailbox }) => captureOnce(mailbox));
      await this.read();
      await this.clock.sleep(this.episode.dice.between(5, 60) * SECOND);
    }
  }

  async #wait() {
    for (;;) {
      this.#sleep = new Map();
      const ring = async () => {
        this.#sleep = undefined;
      };
      const isRung = await this.host.run(this, (world) => waitForMail(world, { stop: new AbortController() }, ring));
      this.#sleep = undefined;
      if (isRung) await this.#wakeUp();
      await this.#think();
    }
  }

  async #follow() {
    let isBusy = false;
    let resume = () => {};
    const ring = async () => {
      isBusy = true;
      this.#sleep = undefined;
      resume();
    };
    const connect = () => ({ isReady: () => !isBusy, ring });
    const keepRunning = async () => {
      for (;;) {
        if (!isBusy) this.#sleep = new Map();
        const options = { role: "follow", signal: new AbortController().signal, connect };
        await this.host.run(this, (world) => follow(world, options));
        this.#sleep = undefined;
        await this.#think();
      }
    };
    keepRunning().catch(this.episode.timeline.fail);
    for (;;) {
      await new Promise((resolve) => {
        resume = resolve;
      });
      await this.#wakeUp();
      await this.#think();
      isBusy = false;
      this.#sleep = new Map();
    }
  }

  #think() {
    return this.clock.sleep(this.episode.dice.between(1, 5 * SECOND));
  }

  async #wakeUp() {
    this.episode.count("wakes");
    if (++this.#wakes % WAKES_PER_PROMPT === 0) await this.command(async ({ mailbox }) => recordPrompt(mailbox));
    await this.read();
  }

  /** Peeks into the inbox of a sleeping agent. Mail that may wake must not stay there. Other mail is read in the end. */
  async #watchSleep() {
    const { ledger, timeline } = this.episode;
    for (let before = null; ; await this.clock.sleep(LOOK_INTERVAL)) {
      const sleep = this.#sleep;
      const isAsleep = sleep !== undefined && sleep === before;
      before = sleep;
      const unread = isAsleep ? await this.#peek() : [];
      if (isAsleep) this.episode.count("checked: inboxes of sleeping agents");
      const loud = unread.filter((message) => ledger.mayWake(message));
      for (const { subject } of this.#sleep === sleep ? loud : []) {
        if (timeline.elapsed - sleep.getOrInsert(subject, timeline.elapsed) >= WAKE_DEADLINE[this.habit])
          timeline.fail(
            new Error(`no wake: ${subject} lies unread, and the \`${this.habit}\` of ${this.name} is silent.`),
          );
      }
      if (unread.length > 0 && loud.length === 0) await this.read();
    }
  }

  /** It does not catch up, which would do the waker's work for it. */
  async #peek() {
    const unread = [];
    const request = { ...PAGE, mode: "peek", room: UNLIMITED };
    await this.host.run(this, async (world) =>
      readInbox(await openMailbox(world), request, async ({ messages }) => void unread.push(...messages)),
    );
    return unread;
  }
}
