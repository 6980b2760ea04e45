import { unreachable } from "../../src/transport/ntfy-errors.ts";
import { REQUEST_TIMEOUT } from "../../src/transport/transport.ts";
import { ENDPOINT } from "./ntfy-model.ts";

const KEEPALIVE = 45_000;
const MISHAPS = ["request lost", "answer lost", "cut short", "not stored"];

/** The network between one host and the model. */
export class Link {
  isDown = false;
  /** The share of requests that meet a mishap. */
  lossRate = 0;
  /** Requests and live packets overtake each other, and rows become readable late. */
  isReordering = false;
  /** Live packets that come within this time arrive together. */
  chunkTime = 1;
  /** Told of what sets out, what the server stores, what arrives here, and what the replay cap keeps away. */
  witness = { sent() {}, stored() {}, arrived() {}, capped() {} };
  #streams = new Set();

  constructor(server, dice) {
    this.server = server;
    this.dice = dice;
  }

  /** `clock` is that of the calling process, so no answer reaches one that has crashed. */
  transport(clock, { authorize }) {
    const caller = { clock, authorize };
    return {
      publish: (draft, signal) => this.#publish(caller, draft, signal),
      poll: (request, sink) => this.#poll(caller, request, sink),
      stream: (topics, handlers, signal) => this.#stream(caller, topics, handlers, signal),
      download: () => Promise.reject(new Error("The model has no attachments.")),
    };
  }

  /** A stream that is cut in silence stays open at the client's end. */
  cutStreams({ isSilent }) {
    for (const cut of this.#streams) cut(isSilent);
  }

  async #publish(caller, draft, signal) {
    const { dice, server } = this;
    this.witness.sent(draft);
    const echo = await this.#request(caller, { signal, timeout: REQUEST_TIMEOUT }, (mishap) => {
      // ntfy publishes as much of an upload as has arrived.
      const message = mishap === "cut short" ? draft.message.slice(0, draft.message.length >> 1) : draft.message;
      const lag = this.isReordering && dice.chance(0.2) ? dice.between(1, 10_000) : 0;
      const packet = server.publish({ ...draft, message }, { isUnstored: mishap === "not stored", lag });
      this.witness.stored(packet);
      return packet;
    });
    if (echo.message !== draft.message) throw unreachable(ENDPOINT, "the upload was cut short");
    return echo;
  }

  async #poll(caller, request, sink) {
    const { packets, leftOut, isTruncated, isCut, date } = await this.#request(caller, request, (mishap) => ({
      ...this.server.poll(request),
      isCut: mishap !== undefined,
      date: Math.floor(this.server.clock.now() / 1000) * 1000,
    }));
    if (isTruncated) this.witness.capped(leftOut);
    if (isCut) packets.length = this.dice.between(0, packets.length);
    this.witness.arrived(packets);
    await sink(packets, date);
    if (isCut) throw unreachable(ENDPOINT, "its answer was cut short");
    return { isTruncated };
  }

  async #stream(caller, topics, handlers, signal) {
    const { dice, server } = this;
    const { clock } = caller;
    await this.#request(caller, { signal, timeout: REQUEST_TIMEOUT }, () => {});
    const waiting = [];
    let isKeepaliveDue = false;
    let isReset = false;
    let resume = () => {};
    let isChunkOnItsWay = false;
    let cancelKeepalive = () => {};
    const wake = () => resume();
    const arrive = (packet) => {
      waiting.push(packet);
      if (!isChunkOnItsWay) clock.after(dice.between(1, this.chunkTime), wake);
      isChunkOnItsWay = true;
    };
    const unsubscribe = server.subscribe(topics, (packet) => {
      if (this.isReordering && dice.chance(0.3)) clock.after(dice.between(1, 1000), () => arrive(packet));
      else arrive(packet);
    });
    const keepAlive = () => {
      cancelKeepalive = clock.after(KEEPALIVE, () => {
        isKeepaliveDue = true;
        keepAlive();
        wake();
      });
    };
    const cut = (isSilent) => {
      this.#streams.delete(cut);
      unsubscribe();
      cancelKeepalive();
      waiting.length = 0;
      if (isSilent) return;
      clock.after(1, () => {
        isReset = true;
        wake();
      });
    };
    keepAlive();
    this.#streams.add(cut);
    signal.addEventListener("abort", wake);
    try {
      for (handlers.onOpen(); !signal.aborted && !isReset; ) {
        if (isKeepaliveDue) handlers.onKeepalive();
        isKeepaliveDue = false;
        isChunkOnItsWay = false;
        if (waiting.length > 0) {
          this.witness.arrived(waiting);
          await handlers.onPackets(waiting.splice(0));
        } else {
          await new Promise((resolve) => {
            resume = resolve;
          });
        }
      }
      throw unreachable(ENDPOINT, "ECONNRESET");
    } finally {
      cut(true);
    }
  }

  /** A request that has set out reaches the server even if its caller has given up or crashed. */
  async #request({ clock, authorize }, { signal, timeout }, handle) {
    const { dice, server } = this;
    await authorize();
    const mishap = this.isDown ? "request lost" : dice.chance(this.lossRate) ? dice.pick(MISHAPS) : undefined;
    const delay = this.isReordering && dice.chance(0.02) ? dice.between(1, 15_000) : dice.between(1, 3);
    let answer = {};
    if (mishap !== "request lost" && !signal?.aborted) {
      server.clock.after(delay, () => {
        try {
          server.admit(this);
          answer = { value: handle(mishap) };
        } catch (error) {
          answer = { error };
        }
      });
    }
    const isLost = mishap === "request lost" || mishap === "answer lost" || delay >= timeout;
    await clock.sleep(isLost && dice.chance(0.2) ? timeout : Math.min(delay + 1, timeout), signal);
    if (isLost || signal?.aborted) throw unreachable(ENDPOINT, "no answer in time");
    if (answer.error) throw answer.error;
    return answer.value;
  }
}
