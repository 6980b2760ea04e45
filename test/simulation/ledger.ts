// The oracle. It knows what agents wrote, what passed over the network and what agents were shown, and reads no store.

/** The hostile member puts this in every text that it makes up. */
export const FORGED = "made up by Mallory";
export const HOSTILE_NAME = "Mallory";

const tagOf = ({ tags }, name) => tags.find((tag) => tag.startsWith(`${name}=`))?.slice(name.length + 1);

export class Ledger {
  /** By subject, which is unique. */
  letters = new Map();
  /** The letters that some recipient may still be owed. */
  #open = new Set();
  #byId = new Map();
  /** By signature: a packet that a letter's own sender has made. */
  #pieces = new Map();

  constructor(episode) {
    this.episode = episode;
  }

  /** Call it once `send` has the letter in the outbox. */
  accept(content) {
    const { agents, timeline } = this.episode;
    const recipients = agents.filter(({ name }) =>
      content.to[0] === "ALL" ? name !== content.from : content.to.includes(name),
    );
    const letter = {
      ...content,
      host: agents.find(({ name }) => name === content.from).host,
      acceptedStep: timeline.step,
      copies: new Map(recipients.map(({ name, host }) => [name, { host }])),
    };
    this.letters.set(letter.subject, letter);
    this.#open.add(letter);
  }

  /** What a host's link reports. */
  witnessFor(host) {
    return {
      capped: (packets) => {
        this.episode.count("replays cut by the cap");
        this.missing(packets, [host]);
      },
      sent: (draft) => this.#recordPiece(draft),
      stored: (packet) => {
        const piece = this.#pieceOf(packet);
        piece?.wire.stored.add(piece.name);
      },
      arrived: (packets) => {
        for (const packet of packets) {
          const piece = this.#pieceOf(packet);
          piece?.wire.arrived.getOrInsertComputed(host, () => new Set()).add(piece.name);
        }
      },
    };
  }

  /** The server has lost these packets, or has left them out of a replay to these hosts. */
  missing(packets, hosts) {
    for (const packet of packets) {
      const piece = this.#pieceOf(packet);
      for (const host of hosts) piece?.wire.missingFor.add(host);
    }
  }

  /** A host's store has gone back to how it was at this step. */
  restored(host, step) {
    for (const letter of this.letters.values()) {
      if (letter.host === host && letter.acceptedStep > step) letter.isForgotten = true;
      for (const copy of letter.copies.values()) {
        if (copy.host !== host || copy.markedStep < step) continue;
        copy.markedStep = undefined;
        if (letter.wire?.arrived.has(host)) copy.wasRolledBack = true;
      }
    }
  }

  /** Checks a message that `inbox` has shown. Gives a function to call once the reader has survived to mark it. */
  shown(reader, { from, to, subject, body, trust, incomplete }) {
    if (trust !== "verified" || from === HOSTILE_NAME) return undefined;
    const letter = this.letters.get(subject);
    const what = `${reader} was shown "${from}→${to}: ${subject}"`;
    if (letter?.from !== from || String(letter.to) !== String(to) || Buffer.from(body).includes(FORGED))
      return this.#fail("false verified", `${what} as verified, but ${from} did not write that`);
    const copy = letter.copies.get(reader);
    if (!copy) return this.#fail("misrouted", what);
    if (copy.markedStep !== undefined) return this.#fail("doubled", `${what} again`);
    if (incomplete) return void this.episode.count("shown as incomplete, and still owed");
    if (!letter.body.equals(body)) return this.#fail("altered", `${what} with another body`);
    if (copy.isShown) this.episode.count("excused: shown again after a crash or a restore");
    copy.isShown = true;
    return () => {
      copy.markedStep = this.episode.timeline.step;
    };
  }

  /** Checks what a sender is told of a letter, by `send` or by `sent`. */
  reported(subject, { state, receipts = {} }) {
    const letter = this.letters.get(subject);
    const { wire, copies } = letter;
    const isWhole = (pieces) => pieces !== undefined && pieces.size >= wire.pieces;
    if (state === "published" && !isWhole(wire?.stored))
      this.#fail("false success", `${subject} is called published, but the server never stored all of it`);
    const isConfirmed = state === "delivered" || state === "read";
    for (const [name, { host, isShown }] of copies) {
      const claim = receipts[name] ?? (isConfirmed ? state : undefined);
      if (claim) this.episode.count(`checked: "${claim}" receipts`);
      if (claim === "read" && !isShown)
        this.#fail("false receipt", `${letter.from} is told that ${name} has read ${subject}, which was never shown`);
      if (claim === "delivered" && host !== letter.host && !isWhole(wire?.arrived.get(host)))
        this.#fail(
          "false receipt",
          `${letter.from} is told that ${name} has ${subject}, which never reached that host`,
        );
    }
  }

  /** Whether this message, which is unread in an inbox, should have woken its reader. */
  mayWake({ from, subject, trust }) {
    const letter = this.letters.get(subject);
    return trust === "verified" && letter?.from === from && letter.priority >= 3;
  }

  /** Describes one letter that a recipient lacks with no excuse, if there is any. */
  firstOwed() {
    for (const letter of this.#open) {
      for (const [name, copy] of letter.copies)
        if (!copy.isShown && !excuseFor(letter, copy)) return `${name} never got ${letter.subject} from ${letter.from}`;
      this.#open.delete(letter);
    }
    return undefined;
  }

  countExcuses() {
    for (const letter of this.letters.values())
      for (const copy of letter.copies.values())
        this.episode.count(copy.isShown ? "copies read" : `excused: ${excuseFor(letter, copy)}`);
  }

  #fail(kind, detail) {
    this.episode.timeline.fail(new Error(`${kind}: ${detail}.`));
  }

  #recordPiece(draft) {
    if (tagOf(draft, "kind")) return;
    const wire = this.#byId.getOrInsertComputed(tagOf(draft, "id"), () => ({
      stored: new Set(),
      arrived: new Map(),
      missingFor: new Set(),
    }));
    if (!draft.topic.endsWith("-bulk")) {
      wire.pieces = Number(tagOf(draft, "of") ?? 1) + Number(tagOf(draft, "bulk") ?? 0);
      this.letters.get(/: (\S+)/.exec(draft.title)[1]).wire = wire;
    }
    this.#pieces.set(draft.tags.at(-1), { wire, name: tagOf(draft, "part") ?? "", message: draft.message });
  }

  #pieceOf({ tags, message }) {
    const piece = this.#pieces.get(tags?.at(-1));
    return piece?.message === message ? piece : undefined;
  }
}

/** A letter may stay away only if no copy of it is left that anyone has a reason to send. */
function excuseFor({ to, wire, isForgotten }, { host, wasRolledBack }) {
  if (isForgotten && !(wire?.stored.size >= wire?.pieces)) return "a restored sender forgot it before it was published";
  if (!wire?.missingFor.has(host)) return undefined;
  if (isForgotten) return "the server lost it, and so did its restored sender";
  if (wasRolledBack) return "the server lost it, and so did its restored recipient";
  return to[0] === "ALL" ? "the server lost a broadcast, which nobody confirms" : undefined;
}
