// Holds the simulation's model of ntfy against the real server: each scenario must give the same on both.
import { expect, test } from "bun:test";
import { connect } from "node:net";
import { ntfyTransport } from "../../src/transport/ntfy.ts";
import { seededDice } from "../simulation/dice.ts";
import { Link } from "../simulation/link.ts";
import { NtfyModel } from "../simulation/ntfy-model.ts";
import { Timeline } from "../simulation/timeline.ts";
import { newerNtfy } from "../support/newer-ntfy.ts";
import { startNtfy } from "../support/ntfy.ts";
import { lose } from "../support/wire.ts";

const authorize = async () => undefined;
const draft = (message, more) => ({ topic: "one", title: "A→B: é", message, tags: ["k=v"], priority: 3, ...more });
const codeOf = (request) =>
  request.then(
    () => "accepted",
    ({ code }) => code,
  );
/** Ids and times differ between any two servers, but their shape and the retention do not. */
const comparable = ({ id, time, expires, ...rest }) => ({ ...rest, idLength: id.length, retention: expires - time });

async function poll({ transport }, since = "all", more = {}) {
  const packets = [];
  const request = { topic: "one", since, timeout: 10_000, ...more };
  const { isTruncated } = await transport.poll(request, (batch) => void packets.push(...batch));
  return { isTruncated, packets: packets.map(comparable) };
}

async function publishAll({ transport }, drafts) {
  const echoes = [];
  for (const one of drafts) echoes.push(await transport.publish(one));
  return echoes;
}

/** Resolves once the stream is open. `heard` resolves when `count` packets have come. */
async function listen({ transport }, topics, count) {
  const [opened, heard] = [Promise.withResolvers(), Promise.withResolvers()];
  const stop = new AbortController();
  const packets = [];
  const onPackets = (batch) => packets.push(...batch) >= count && heard.resolve(packets.map(comparable));
  const stream = transport.stream(topics, { onOpen: opened.resolve, onKeepalive() {}, onPackets }, stop.signal);
  await Promise.race([opened.promise, stream]);
  return { heard: heard.promise, ended: codeOf(stream), stop: () => stop.abort() };
}

async function realServer({ replayCap, burst }) {
  const config = burst && { "visitor-request-limit-burst": burst, "visitor-request-limit-replenish": "1h" };
  const server = await startNtfy({ isLimited: !!burst, config });
  const endpoint = replayCap ? newerNtfy(server, { replayCap }).url : server.url;
  return {
    transport: ntfyTransport({ endpoint, authorize }),
    loseCache: () => server.loseCache(),
    backUp: () => (newer) => lose(server, ...newer),
    /** Sends half of the body that it has announced, and hangs up. */
    cutUpload: ({ topic, title, message, tags }) =>
      new Promise((resolve) => {
        const head = `POST /${topic} HTTP/1.1\r\nHost: x\r\nTitle: ${title}\r\nTags: ${tags}`;
        const socket = connect(server.port, "127.0.0.1").on("close", resolve).resume();
        socket.end(`${head}\r\nContent-Length: ${message.length}\r\n\r\n${message.slice(0, message.length / 2)}`);
      }),
  };
}

function modelServer(clock, { replayCap, burst }) {
  const dice = seededDice(1);
  const server = new NtfyModel(clock, () => `p${dice.id(11)}`);
  const link = new Link(server, dice);
  if (replayCap) server.replayCap = replayCap;
  if (burst) server.limit(link, { burst, interval: 3_600_000 });
  const cutting = Object.assign(new Link(server, { ...dice, pick: () => "cut short" }), { lossRate: 1 });
  return {
    transport: link.transport(clock, { authorize }),
    loseCache() {
      server.restore();
      link.cutStreams({ isSilent: false });
    },
    backUp() {
      const backup = server.backup();
      return () => server.restore(backup);
    },
    cutUpload: (one) => codeOf(cutting.transport(clock, { authorize }).publish(one)),
  };
}

function contract(name, scenario, settings = {}) {
  test(name, async () => {
    const real = await scenario(await realServer(settings));
    const timeline = new Timeline();
    expect(timeline.run(() => scenario(modelServer(timeline.clock, settings)))).toEqual(real);
  });
}

contract("a publish is echoed and stored", async (server) => {
  const drafts = [draft("é\r\n完"), draft("b", { priority: 5, tags: ["z", "a=1", "z"] }), draft("c", { priority: 1 })];
  return [(await publishAll(server, drafts)).map(comparable), await poll(server)];
});

contract("a body is trimmed, loses its NULs, and has a limit", async (server) => {
  const bodies = [" a\n", "\u0085b\u00a0", "\ufeffc\u200b", "d\0e", " ", "x".repeat(4095), "é".repeat(2048)];
  const codes = [];
  for (const body of bodies) codes.push(await codeOf(server.transport.publish(draft(body))));
  return [codes, await poll(server)];
});

contract("an upload that is cut is stored as far as it came", async (server) => {
  await server.cutUpload(draft("first halfsecondhalf", { title: "cut" }));
  return poll(server);
});

contract("a replay starts after an id of any topic, or at a time", async (server) => {
  const [a, other, , c] = await publishAll(server, [draft("a"), draft("x", { topic: "two" }), draft("b"), draft("c")]);
  const starts = [a.id, other.id, c.id, "unknownId123", String(a.time), String(c.time + 1), "0"];
  return Promise.all(starts.map((since) => poll(server, since)));
});

contract("filters match exactly", async (server) => {
  const tagged = [["s=1", "t"], ["s=12"], ["t", "u", "s=1"], ["S=1"]].map((tags) => draft(String(tags), { tags }));
  const [, second] = await publishAll(server, tagged);
  const filters = [{ id: second.id }, { id: second.id.slice(1) }, { tags: "s=1" }, { tags: "s=1,u" }, { tags: "s" }];
  return Promise.all(filters.map((filter) => poll(server, "all", { filter })));
});

contract("a stream brings what is new on its topics, until it is stopped", async (server) => {
  await publishAll(server, [draft("old")]);
  const { heard, ended, stop } = await listen(server, ["one", "two"], 2);
  await publishAll(server, [draft("x", { topic: "three" }), draft("a"), draft("b", { topic: "two" })]);
  // Live order is not promised.
  const packets = (await heard).sort((a, b) => a.message.localeCompare(b.message));
  stop();
  return [packets, await ended];
});

contract("a lost cache ends streams, and an id from before it replays everything", async (server) => {
  const [old] = await publishAll(server, [draft("old")]);
  const { ended } = await listen(server, ["one"], 1);
  await server.loseCache();
  const empty = await poll(server);
  await publishAll(server, [draft("new")]);
  return [await ended, empty, await poll(server, old.id)];
});

contract("a restored cache lacks its newest messages", async (server) => {
  const [kept] = await publishAll(server, [draft("kept")]);
  const restore = server.backUp();
  restore(await publishAll(server, [draft("lost"), draft("lost too", { topic: "two" })]));
  await publishAll(server, [draft("new")]);
  return [await poll(server), await poll(server, kept.id), await poll(server, "all", { topic: "two" })];
});

contract(
  "publishes, polls and streams share one rate limit, which spares an open stream",
  async (server) => {
    const { heard, stop } = await listen(server, ["one"], 2);
    const requests = ["publish", "poll", "publish", "publish", "poll", "stream"];
    const make = {
      publish: () => server.transport.publish(draft("a")),
      poll: () => poll(server),
      stream: () => listen(server, ["one"], 1),
    };
    const codes = [];
    for (const request of requests) codes.push(await codeOf(make[request]()));
    return [codes, await heard.finally(stop)];
  },
  { burst: 4 },
);

contract(
  "the replay cap keeps the newest, and filters see only those",
  async (server) => {
    const drafts = [..."abcde"].map((letter) => draft(letter.repeat(1000), { tags: [letter] }));
    const [first, second] = await publishAll(server, drafts);
    const filtered = [{ id: first.id }, { tags: "e" }].map((filter) => poll(server, "all", { filter }));
    return Promise.all([poll(server), poll(server, first.id), poll(server, second.id), ...filtered]);
  },
  { replayCap: 3600 },
);
