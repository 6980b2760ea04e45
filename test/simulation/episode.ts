import { HOUR, MINUTE, SECOND } from "../../src/base/time.ts";
import { captureOnce } from "../../src/client/capture-once.ts";
import { runLoop } from "../../src/runtime/run-loop.ts";
import { Agent } from "./agent.ts";
import { seededDice } from "./dice.ts";
import { FAULTS } from "./faults.ts";
import { Host } from "./host.ts";
import { Hostile } from "./hostile.ts";
import { Ledger } from "./ledger.ts";
import { writeLetter } from "./letters.ts";
import { NtfyModel } from "./ntfy-model.ts";
import { Timeline } from "./timeline.ts";

const NAMES = ["Alice", "Bob", "Carol", "Dave"];
const STORM = 2 * MINUTE;
/** A body that is lacking is asked for again only every half hour. */
const RECOVERY_DEADLINE = 2 * HOUR;

/** Runs one seed, and gives what was counted. If a check fails, it throws an error that names the seed. */
export function runEpisode(seed, signer) {
  const episode = new Episode(seed, signer);
  const { timeline } = episode;
  try {
    timeline.run(() => episode.play());
    return { counts: episode.counts, fingerprint: episode.fingerprint };
  } catch (error) {
    const again = `To run it again: bun run simulate --seed ${seed} --messages 1`;
    throw new Error(`Seed ${seed}, after ${timeline.elapsed / SECOND} s: ${error.message}\n${again}`, { cause: error });
  } finally {
    for (const host of episode.hosts) host.close();
  }
}

/** A new fleet meets, sends mail through a storm of faults, and then has time to recover. */
class Episode {
  timeline = new Timeline();
  counts = {};
  /** A hash of who was shown what, and when. */
  fingerprint = 0n;
  #written = 0;

  constructor(seed, signer) {
    const dice = seededDice(seed);
    Object.assign(this, { dice, signer });
    // Sparse mail shows a missed wake, which the next message would hide. Dense mail shows races.
    this.size = dice.pick([40, 40, 400, 4000]);
    this.server = new NtfyModel(this.timeline.clock, () => `p${dice.id(11)}`);
    this.ledger = new Ledger(this);
    this.hostile = new Hostile(this);
    this.hosts = ["north", "south", "west"].slice(0, dice.between(2, 3)).map((name) => new Host(name, this));
    this.agents = NAMES.slice(0, this.hosts.length + 1).map(
      (name, index) =>
        new Agent(name, this.hosts[index % this.hosts.length], dice.pick(["wait", "wait", "follow", "timer"])),
    );
    for (const host of this.hosts) {
      host.link.witness = this.ledger.witnessFor(host);
      host.link.chunkTime = this.size > 400 ? 300 : dice.pick([1, 20]);
    }
    this.server.onLost = (packets) => this.ledger.missing(packets, this.hosts);
  }

  count(what, amount = 1) {
    this.counts[what] = (this.counts[what] ?? 0) + amount;
  }

  trace(reader, messages) {
    this.fingerprint = Bun.hash(`${this.timeline.step} ${reader} ${messages.map(({ id }) => id)}`, this.fingerprint);
  }

  nextLetter(from) {
    return writeLetter(this, from, `m${++this.#written}`);
  }

  async play() {
    const { timeline, ledger, agents, dice } = this;
    // The first key that is seen for a name is trusted, so everyone is heard before the hostile member is.
    for (const agent of [...agents, ...agents]) await agent.command(({ mailbox }) => captureOnce(mailbox));
    this.#backUp();
    const captures = this.hosts.filter(() => dice.chance(0.5)).map((host) => this.#capture(host));
    Promise.all([...captures, ...agents.map((agent) => agent.listen())]).catch(timeline.fail);

    await Promise.all([this.#sendMail(), this.#injectFaults()]);
    const deadline = timeline.elapsed + RECOVERY_DEADLINE;
    while (ledger.firstOwed()) {
      if (timeline.elapsed > deadline) throw new Error(`lost: ${ledger.firstOwed()}.`);
      await timeline.clock.sleep(10 * SECOND);
    }
    // Time for a late double or a late false receipt.
    await timeline.clock.sleep(MINUTE);
    for (const agent of agents) await agent.reviewSent();
    this.count("messages", ledger.letters.size);
    this.count("virtual seconds", Math.round(timeline.elapsed / SECOND));
    ledger.countExcuses();
  }

  async #capture(host) {
    const options = { role: "capture", signal: new AbortController().signal, waitsOutErrors: true, start: () => ({}) };
    for (;;) {
      await host.run(host.agents[0], (world) => runLoop(world, options));
      await this.timeline.clock.sleep(this.dice.between(1, 10 * SECOND));
    }
  }

  #sendMail() {
    const { dice, agents } = this;
    const commands = [];
    for (let left = this.size; left > 0; ) {
      const count = dice.chance(0.4) ? 1 : Math.min(dice.between(1, this.size / 20), left);
      const agent = dice.pick(agents);
      left -= count;
      commands.push(this.#sometime(() => agent.send(count).then(() => agent.reviewSent(Math.min(count, 20)))));
    }
    return Promise.all(commands);
  }

  /** Each episode has only some kinds of fault, so that one which excuses a loss does not always hide the others. */
  #injectFaults() {
    const { dice, timeline } = this;
    const inject = async (kind) => {
      this.count(`fault: ${kind}`);
      const end = FAULTS[kind](this, dice.pick(this.hosts));
      await timeline.clock.sleep(dice.between(1, dice.chance(0.05) ? 400 : 40) * SECOND);
      end?.();
    };
    const most = this.size > 400 ? 3 : dice.pick([3, 12]);
    const kinds = Object.keys(FAULTS).filter(() => dice.chance(0.5));
    const faults = kinds.flatMap((kind) => Array.from({ length: dice.between(1, most) }, () => () => inject(kind)));
    return Promise.all([...faults, ...Array(most).fill(() => this.#backUp())].map((work) => this.#sometime(work)));
  }

  #backUp() {
    this.serverBackup = this.server.backup();
    for (const host of this.hosts) host.backUp();
  }

  #sometime(work) {
    return this.timeline.clock.sleep(this.dice.between(1, STORM)).then(work);
  }
}
