import { contentDigest, referenceTo } from "../../src/protocol/control.ts";
import { sign } from "../../src/protocol/signature.ts";
import { parseTags } from "../../src/protocol/tags.ts";
import { parseTitle } from "../../src/protocol/title.ts";
import { hash, tagsOf } from "../support/wire.ts";
import { TOPIC } from "./agent.ts";
import { FORGED, HOSTILE_NAME } from "./ledger.ts";
import { keyOf } from "./signers.ts";

const CONTROL = `${TOPIC}-ctl`;
const BULK = `${TOPIC}-bulk`;
const LOOK_ALIKES = { Alice: "\u0410lice", Bob: "B0b", Carol: "Caro1", Dave: "D\u0430ve" };

/** A member with a login and a key of its own. It reads every topic, and builds each forgery on a real packet. */
export class Hostile {
  /** The share of packets that it acts on. */
  rate = 0;
  #key = keyOf(HOSTILE_NAME);
  #seen = [];
  #isPublishing = false;

  constructor(episode) {
    this.episode = episode;
    const { server, dice, timeline } = episode;
    server.subscribe([TOPIC, CONTROL, BULK], (packet) => {
      if (this.#isPublishing) return;
      this.#seen.push(packet);
      // Parts are rare, and a forged one has to come before the real one.
      const isPart = packet.tags.some((tag) => tag.startsWith("part="));
      if (dice.chance(isPart ? this.rate * 3 : this.rate))
        timeline.after(0, () => this.#attack(packet).catch(timeline.fail));
    });
  }

  async #attack(packet) {
    const { dice } = this.episode;
    const tags = tagsOf(packet);
    const route = parseTitle(packet.title);
    const attacks = tags.kind ? ON_CONTROL : packet.topic === BULK ? ON_BULK : tags.part ? ON_PARTS : ON_MAIL;
    const attack = dice.pick(attacks);
    const { signing = dice.pick(["own key", "copied", "none"]), ...draft } = ATTACKS[attack]({
      ...this.episode,
      packet,
      tags,
      route,
      earlier: dice.pick(this.#seen),
      fresh: { bus: 1, id: dice.id(), t: tags.t },
    });
    this.episode.count(`hostile: ${attack}`);
    const finished = signing === "as it is" ? { priority: 3, ...draft } : await this.#finish(packet, draft, signing);
    this.#isPublishing = true;
    this.episode.server.publish(finished);
    this.#isPublishing = false;
  }

  /** Gives the changed packet a hash that fits, and a signature: its own, the victim's, or none. */
  async #finish(packet, changes, signing) {
    const draft = { priority: 3, ...packet, ...changes };
    const { k, sig } = tagsOf(packet);
    const tags = { ...(changes.tags ?? tagsOf(packet)), h: hash(draft.message), k: undefined, sig: undefined };
    if (signing === "copied") Object.assign(tags, { k, sig });
    draft.tags = Object.entries(tags).flatMap(([name, value]) => (value ? `${name}=${value}` : []));
    return signing === "own key" ? sign(draft, TOPIC, this.#key, this.episode.signer) : draft;
  }
}

const receipt = (name, fresh, body) => ({
  topic: CONTROL,
  title: `${name}→${name}: receipt`,
  tags: { ...fresh, kind: "receipt" },
  message: JSON.stringify({ about: { host: "elsewhere", version: "1" }, delivered: [], read: [], ...body }),
});
const referenceOf = ({ packet, route, tags }) => {
  const subject = route.subject.split(" ")[0];
  return referenceTo(tags.k, tags.id, contentDigest({ ...route, subject }, parseTags(packet.tags)));
};
const ownTitle = ({ to, subject }) => `${HOSTILE_NAME}→${to}: ${subject}`;
const aliasing = ({ to }) => ({ host: "elsewhere", version: "1", aliases: to.filter((name) => name !== "ALL") });

export const ATTACKS = {
  replay: ({ earlier, dice }) => ({ ...earlier, topic: dice.pick([TOPIC, CONTROL, BULK]), signing: "as it is" }),
  "forged title": ({ route, agents, dice }) => ({
    title: `${dice.pick(agents).name}→${dice.pick(agents).name}: ${route.subject}`,
  }),
  "forged body": () => ({ message: FORGED }),
  "forged part": ({ packet, tags }) => {
    const part = Number(tags.part) + 1;
    return { title: packet.title.replace(/\(\d+\//, `(${part}/`), message: FORGED, tags: { ...tags, part } };
  },
  "borrowed id": ({ route, fresh, tags }) => ({
    title: ownTitle(route),
    message: FORGED,
    tags: { ...fresh, id: tags.id },
    signing: "own key",
  }),
  "forged sequence number": ({ packet, route, fresh, tags, dice }) => ({
    title: dice.pick([packet.title, ownTitle(route)]),
    message: FORGED,
    tags: { ...fresh, s: tags.s, n: Number(tags.n) + dice.pick([1, 2, 1e9]), skip: dice.pick([0, 1e9]) },
  }),
  "forged hops": ({ route, fresh, dice }) => ({
    title: ownTitle(route),
    message: FORGED,
    tags: { ...fresh, hop: dice.pick([99, 100, 1e9]) },
    signing: "own key",
  }),
  "look-alike name": ({ route, fresh }) => ({
    title: `${LOOK_ALIKES[route.from]}→${route.to}: ${route.subject}`,
    message: FORGED,
    tags: fresh,
    signing: "own key",
  }),
  "forged receipt": (seen) => receipt(seen.route.to[0], seen.fresh, { read: [referenceOf(seen)] }),
  "receipt under an alias": (seen) => ({
    ...receipt(HOSTILE_NAME, seen.fresh, { about: aliasing(seen.route), read: [referenceOf(seen)] }),
    signing: "own key",
  }),
  "request for resends": (seen) => ({
    ...receipt(HOSTILE_NAME, seen.fresh, { about: aliasing(seen.route), lacks: [referenceOf(seen)], missed: true }),
    signing: "own key",
  }),
};
const ON_CONTROL = ["replay"];
const ON_BULK = ["replay", "forged part"];
const ON_MAIL = Object.keys(ATTACKS).filter((attack) => attack !== "forged part");
const ON_PARTS = [...ON_MAIL, ...ON_MAIL.map(() => "forged part")];
