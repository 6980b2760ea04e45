import * as v from "valibot";
import { hasCode } from "../../base/error.ts";
import { isInTheClear } from "../../base/network.ts";
import { HOUR, SECOND } from "../../base/time.ts";
import { roundTrip } from "../../client/round-trip.ts";
import { loadCredentials } from "../../config/credentials.ts";
import { setupCommand } from "../../config/identity.ts";
import { connect } from "../../identity/connection.ts";
import { publishControl } from "../../identity/signing.ts";
import type { Mailbox } from "../../identity/world.ts";
import { duration } from "../../output/words.ts";
import { bulkTopic, controlTopic, type Packet } from "../../protocol/packet.ts";
import { notNtfy } from "../../transport/ntfy-errors.ts";
import { readJson, request } from "../../transport/ntfy-http.ts";
import { REQUEST_TIMEOUT } from "../../transport/transport.ts";
import { plainServer } from "../identity/access.ts";
import { PASSWORD_COST, usesPassword } from "../identity/token.ts";
import { type Finding, fault, faultFrom, ok, warning } from "../plan/finding.ts";

const STREAM_TIMEOUT = 5 * SECOND;
const USUAL_RETENTION = 12 * HOUR;

/** Each step needs the one before, so the first fault ends it. */
export async function* examineBus(mailbox: Mailbox): AsyncGenerator<Finding> {
  const { bus, identity } = mailbox;
  const server = plainServer(identity);
  const get = async (path: string): Promise<unknown> =>
    readJson(await request(server, path, { timeout: REQUEST_TIMEOUT }));
  let check = "credentials";
  try {
    if (!bus.isLocal) {
      yield await examineCredentials(mailbox);
      check = "server";
      if (!v.is(v.object({ healthy: v.literal(true) }), await get("/v1/health")))
        throw notNtfy(bus.endpoint, "/v1/health is not healthy");
      yield ok(check, `${bus.endpoint} answers.`);
      check = "read";
      await get(`/${bus.topic}/auth`);
      yield ok(check, `The topic ${bus.topic} can be read.`);
    }
    check = "round trip";
    const { echo, milliseconds } = await roundTrip(bus);
    yield ok(check, `A message went round ${bus.endpoint} in ${milliseconds} ms.`);
    if (bus.isLocal) return;
    yield examineRetention(echo);
    check = "topics";
    yield* examineSiblings(mailbox);
    check = "stream";
    yield await examineStream(mailbox);
  } catch (error) {
    if (hasCode(error, "unauthorized")) check = "credentials";
    yield faultFrom(check === "round trip" && hasCode(error, "denied") ? "write" : check, error);
  }
}

async function examineCredentials({ identity, bus }: Mailbox): Promise<Finding> {
  const check = "credentials";
  const credentials = await loadCredentials(identity.bus);
  const found = credentials ? `They are from ${credentials.origin}.` : "The config names none.";
  if (isInTheClear(bus.endpoint))
    return warning(check, `${found} Mail and credentials travel as plain HTTP.`, "Use HTTPS or Tailscale.");
  const swap = identity.config.endpoint ? setupCommand(identity, "--swap-password") : "ntfy-bus setup --swap-password";
  if (await usesPassword(identity)) return warning(check, `${found} ${PASSWORD_COST}`, `Run \`${swap}\`.`);
  return ok(check, found);
}

function examineRetention({ time, expires }: Packet): Finding {
  const retention = ((expires ?? time) - time) * SECOND;
  const text = `The server keeps messages for ${duration(retention)}.`;
  if (retention >= USUAL_RETENTION) return ok("retention", text);
  return warning(
    "retention",
    text,
    "Raise its cache-duration, or the message expiry of this user's tier, to some days.",
  );
}

async function* examineSiblings({ bus, identity }: Mailbox): AsyncGenerator<Finding> {
  const uses = {
    [controlTopic(bus.topic)]: "receipts, resending and pings",
    [bulkTopic(bus.topic)]: "bodies over 64,000 bytes",
  };
  for (const [topic, use] of Object.entries(uses)) {
    const probe = { name: identity.name, topic, kind: "probe", text: "ntfy-bus is checking access." };
    yield await publishControl(bus, connect(bus, "asked"), probe).then(
      () => ok("topics", `${topic} is open, for ${use}.`),
      (error) => {
        if (!hasCode(error, "denied")) throw error;
        return warning(
          "topics",
          `${topic} is denied, so ${use} are off.`,
          `Have the operator grant access to "${bus.topic}*".`,
        );
      },
    );
  }
}

async function examineStream({ bus }: Mailbox): Promise<Finding> {
  const opened = new AbortController();
  const timeout = AbortSignal.timeout(STREAM_TIMEOUT);
  const handlers = { onOpen: () => opened.abort(), onKeepalive() {}, onPackets() {} };
  const signal = AbortSignal.any([opened.signal, timeout]);
  await connect(bus, "asked")
    .stream([bus.topic], handlers, signal)
    .catch((error) => signal.aborted || Promise.reject(error));
  if (opened.signal.aborted) return ok("stream", "A stream opens at once.");
  const remedy = "Turn buffering off in the proxy. For nginx: proxy_buffering off; proxy_http_version 1.1;";
  return fault("stream", "A stream does not open, so mail comes only by polling, up to 10 s late.", remedy);
}
