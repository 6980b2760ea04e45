import { Clock } from "../../src/base/clock.ts";
import { BusError } from "../../src/base/error.ts";
import { Store } from "../../src/store/store.ts";

/** How the product words an error that it did not expect. */
const UNEXPECTED = /Run `ntfy-bus doctor`\.|cannot be stored/;
export const CRASH_POINTS = ["sign", "verify", "credentials", "key", "sync", "before output", "after output"];
const never = () => new Promise(() => {});

/** One run of the program, and the `World` that it is given. Once it is dead, nothing that it waits for comes. */
export class Process {
  isAlive = true;
  #watchers = new Set();
  #isSignalled = false;
  #ended = Promise.withResolvers();

  constructor(host, agent) {
    const { timeline, dice, signer } = host.episode;
    this.host = host;
    const clock = new Clock({
      now: () => timeline.clock.now() + host.clockOffset,
      monotonic: () => timeline.elapsed,
      after: (milliseconds, callback) => timeline.after(milliseconds, () => this.isAlive && callback()),
    });
    const store = new Store(host.database, this.#storeHost(clock));
    const log = (text) => UNEXPECTED.test(text) && timeline.fail(new Error(`${agent.name} logged: ${text}`));
    this.world = {
      clock,
      random: dice.random,
      newId: dice.id,
      signer: {
        sign: (data, pair) => this.answer("sign", signer.sign(data, pair)),
        verify: (data, signature, publicKey) => this.answer("verify", signer.verify(data, signature, publicKey)),
      },
      machine: { pid: timeline.step, hostname: () => host.name, isRunning: () => false },
      configs: {
        identity: () => agent.identity,
        session: () => agent.session,
        all: () => host.agents.map(({ identity }) => identity),
        authorization: () => this.answer("credentials", "Bearer token"),
        signingKey: (_dir, name) => this.answer("key", host.agents.find((one) => one.name.toLowerCase() === name).key),
        version: () => "",
        writtenAt: () => agent.configuredAt,
      },
      openStore: () => store,
      connect: (server) => host.link.transport(clock, server),
      bridges: { jobs: () => [], alreadyWoken: () => [] },
      log: { warn: log, debug: log },
    };
  }

  /** Gives whether the command came to its end. An error that a user is meant to see is such an end. */
  run(command) {
    this.host.processes.add(this);
    command(this.world, this).then(
      () => this.#end(true),
      (error) => {
        const isExpected = error instanceof BusError && !UNEXPECTED.test(error.next);
        if (!isExpected) this.host.episode.timeline.fail(error);
        this.#end(true);
      },
    );
    return this.#ended.promise;
  }

  kill() {
    this.#end(false);
  }

  /** Each await that takes no time is a place to crash too. */
  answer(point, value) {
    const { host } = this;
    if (this.isAlive && host.crashPoint === point && host.episode.dice.chance(0.3)) {
      host.episode.count(`processes killed at: ${point}`);
      this.kill();
    }
    return this.isAlive ? Promise.resolve(value) : never();
  }

  /** Signals that come close together arrive as one, as those of a watched file do. */
  signal() {
    if (this.#isSignalled || this.#watchers.size === 0) return;
    this.#isSignalled = true;
    this.world.clock.after(this.host.episode.dice.between(1, this.host.link.chunkTime), () => {
      this.#isSignalled = false;
      for (const watcher of this.#watchers) watcher();
    });
  }

  #end(isComplete) {
    const { host } = this;
    this.isAlive = false;
    host.processes.delete(this);
    // Its other promises may still settle within this event, and must not find its locks gone.
    host.episode.timeline.after(0, () => {
      for (const [name, holder] of host.locks) if (holder === this) host.locks.delete(name);
      this.#ended.resolve(isComplete);
    });
  }

  #storeHost(clock) {
    const { host } = this;
    return {
      dir: host.name,
      clock,
      locks: {
        tryLock: (name) => {
          if (host.locks.has(name)) return undefined;
          host.locks.set(name, this);
          return { release: () => host.locks.get(name) === this && host.locks.delete(name) };
        },
        isLocked: (name) => host.locks.has(name),
        remove() {},
      },
      changeSignal: {
        send() {
          for (const process of host.processes) process.signal();
        },
        watch: (listener) => {
          this.#watchers.add(listener);
          return () => this.#watchers.delete(listener);
        },
      },
      sync: () => this.answer("sync"),
      onCorruption: () => new Error(`The store of ${host.name} is corrupt.`),
    };
  }
}
