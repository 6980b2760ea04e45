import { describe, expect, test } from "bun:test";
import { hasGoodSignature, sign } from "../../src/protocol/signature.ts";
import { parseTags } from "../../src/protocol/tags.ts";
import { newKey, signed } from "../support/wire.ts";

// The key of RFC 8032's first test.
const KEY = {
  secret: "nWGxne_9WmC6hEr0kuwsxERJxWl7MmkZcDusAxyuf2A",
  publicKey: "11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo",
};

// Released hosts sign like this, so these never change.
const VECTORS = [
  {
    name: "plain text",
    busTopic: "agent-bus",
    draft: {
      topic: "agent-bus",
      title: "Alice→Bob: gate",
      message: "green",
      tags: ["bus=1", "id=7k2m9x4q1bcd", "h=ukeIsiaqjcLm3HQki7n2GM", "t=1798884000000", "s=c0unter1", "n=1"],
      priority: 3,
    },
    signature: "Eq2r0C_O5nE44n02Yh6spKZW6TL4otSFxHMLOjjrj6TBOlYfPrUMRSRnu_HYWCPWd69ddxV_K1KexOitg2OnDA",
  },
  {
    name: "characters of several bytes, a priority and an unknown tag",
    busTopic: "team_2",
    draft: {
      topic: "team_2",
      title: "Zoë→Борис,ALL: 12:30 🚀",
      message: "ja",
      tags: [
        "bus=1",
        "id=0123456789ab",
        "h=NwL8GGZjB5YFDFDpyCm9Mv",
        "t=1798884000001",
        "re=7k2m9x4q1bcd",
        "hop=2",
        "colour=red",
      ],
      priority: 5,
    },
    signature: "W47N5-d3HMULsHGCflXI_Aee7sMpRGIncmUs6_vkT-GFGHx6qPMV6VaFtron2gkxObQFB1x0xpxS8E3k3Gi0Dw",
  },
  {
    name: "a packet on the control topic",
    busTopic: "agent-bus",
    draft: {
      topic: "agent-bus-ctl",
      title: "Bob→Bob: ping",
      message: "{}",
      tags: ["bus=1", "id=zyxwvtsrqpnm", "h=RBNvo1WzZ4oRRq0W9-hknp", "t=1798884000002", "kind=ping"],
      priority: 1,
    },
    signature: "AlnIiLne3jTHG5HuQEDNks4cGoGA7MF5BNTEHOveDTjOaLDY7rpsKcdgJMiTw9GSMfWf9Ov9BfYVK1EV_5JIAw",
  },
];

const isGood = (packet, busTopic) => hasGoodSignature(packet, parseTags(packet.tags) ?? {}, busTopic);

describe.each(VECTORS)("$name", ({ busTopic, draft, signature }) => {
  const [k, sig] = [`k=${KEY.publicKey}`, `sig=${signature}`];
  const packet = { ...draft, tags: [...draft.tags, k, sig] };

  test("is signed as the docs say", async () => {
    expect(await sign(draft, busTopic, KEY)).toEqual(packet);
    expect(signed(draft, newKey(Buffer.from(KEY.secret, "base64url")), busTopic)).toEqual(packet);
  });

  test("is good on any of its bus's topics, and on no other bus", async () => {
    expect(await isGood(packet, busTopic)).toBe(true);
    expect(await isGood({ ...packet, topic: `${busTopic}-ctl` }, busTopic)).toBe(true);
    expect(await isGood(packet, "other-bus")).toBe(false);
  });

  test("counts a priority that is unset as 3", async () => {
    expect(await isGood({ ...packet, priority: undefined }, busTopic)).toBe(draft.priority === 3);
  });

  test("is not good after any change", async () => {
    const changes = {
      title: { title: `${draft.title}!` },
      priority: { priority: 4 },
      "a tag added": { tags: [...packet.tags, "ask=1"] },
      "a tag removed": { tags: [...draft.tags.slice(0, -1), k, sig] },
      "the tags' order": { tags: [...draft.tags.toReversed(), k, sig] },
      "two tags joined": { tags: [...draft.tags.slice(0, -2), draft.tags.slice(-2).join(""), k, sig] },
      "another key": { tags: [...draft.tags, `k=${newKey().publicKey}`, sig] },
      "a cut key": { tags: [...draft.tags, k.slice(0, -4), sig] },
      "a cut signature": { tags: [...draft.tags, k, sig.slice(0, -4)] },
      "no signature": { tags: [...draft.tags, k] },
    };
    for (const [name, change] of Object.entries(changes)) {
      expect([name, await isGood({ ...packet, ...change }, busTopic)]).toEqual([name, false]);
    }
  });
});
