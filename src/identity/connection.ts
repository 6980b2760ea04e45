import { BusError, hasCode, toBusError } from "../base/error.ts";
import { HOUR, MINUTE } from "../base/time.ts";
import type { Identity } from "../config/identity.ts";
import { digest } from "../protocol/packet.ts";
import type { Member } from "../store/members.ts";
import { getRecord, serverFacts, setRecord, updateServerFacts } from "../store/records.ts";
import { localTransport } from "../transport/local.ts";
import { CHECK_CREDENTIALS } from "../transport/ntfy-errors.ts";
import type { Transport } from "../transport/transport.ts";
import { recordThrottled, yieldToReaders } from "./pacer.ts";
import type { Bus } from "./world.ts";

/** Whether someone has just asked for this request, or a process is making it by itself. */
export type Initiative = "asked" | "automatic";

/** Thirty failed logins lock the whole address out, and one is forgiven each minute. */
const FREE_ATTEMPTS = 5;
const ATTEMPT_INTERVAL = 2 * MINUTE;
const CONTROL_RETRY_INTERVAL = HOUR;

/** The bus's transport, which remembers for the whole host what each answer shows of the server. */
export function connect(bus: Bus, initiative: Initiative, member?: Member): Transport {
  const { world, store, endpoint } = bus;
  if (bus.isLocal) return localTransport(world.clock, () => world.newId());
  const login = new Login(bus, initiative, member);
  const transport = world.connect({ endpoint, authorize: () => login.authorize() });
  const onAnswer = (): void => {
    login.recordAccepted();
    updateServerFacts(store, bus.id, { hasWorked: true });
  };
  const observed = async <Result>(request: Promise<Result>, isPublish = false): Promise<Result> => {
    try {
      const result = await request;
      onAnswer();
      return result;
    } catch (caught) {
      const error = toBusError(caught);
      if (error.code === "unauthorized") login.recordRefused(error);
      if (isPublish && hasCode(error, "throttled", "parked")) recordThrottled(bus, error);
      else if (error.code === "throttled") yieldToReaders(bus, error);
      // A proxy in front of a server that has worked gives all kinds of answers while that restarts.
      if (error.code !== "foreign" || !serverFacts(store, bus.id).hasWorked) throw error;
      throw new BusError("unreachable", error.message, "It has worked before, so check the server and any proxy.");
    }
  };
  return {
    publish: (draft, signal) => observed(transport.publish(draft, signal), true),
    poll: (request, sink) => observed(transport.poll(request, sink)),
    stream: (topics, handlers, signal) => observed(transport.stream(topics, handlers, signal)),
    download: (url, signal) => observed(transport.download(url, signal)),
  };
}

/** A denied control topic is asked for again once an hour. */
export function mayUseControl({ store, id }: Bus): boolean {
  const { controlDeniedAt } = serverFacts(store, id);
  return controlDeniedAt === undefined || store.clock.distanceFrom(controlDeniedAt) > CONTROL_RETRY_INTERVAL;
}

/** Remembers a 401, so that no process of the host goes on trying those credentials. */
class Login {
  private loaded: { authorization: string | undefined; key: string } | undefined;
  private ownRefusal: BusError | undefined;

  constructor(
    private readonly bus: Bus,
    private readonly initiative: Initiative,
    private readonly member?: Member,
  ) {}

  async authorize(): Promise<string | undefined> {
    const { world, store, endpoint } = this.bus;
    if (!this.loaded) {
      const authorization = await world.configs.authorization(this.owner().bus);
      this.loaded = { authorization, key: digest(`${endpoint} ${authorization}`) };
    }
    const refusal = getRecord(store, "refusal", this.loaded.key);
    const isSpare =
      refusal && (refusal.count < FREE_ATTEMPTS || store.clock.distanceFrom(refusal.at) > ATTEMPT_INTERVAL);
    if (!refusal || (this.initiative === "asked" && isSpare)) return this.loaded.authorization;
    const problem = `${endpoint} refused these credentials (HTTP 401), so they are not being tried again.`;
    this.ownRefusal ??= new BusError("unauthorized", problem, CHECK_CREDENTIALS);
    throw this.ownRefusal;
  }

  recordRefused(error: BusError): void {
    const { store } = this.bus;
    if (!this.loaded || error === this.ownRefusal) return;
    const count = (getRecord(store, "refusal", this.loaded.key)?.count ?? 0) + 1;
    setRecord(store, "refusal", this.loaded.key, { count, at: store.clock.now() });
  }

  recordAccepted(): void {
    const key = this.loaded?.key ?? "";
    if (getRecord(this.bus.store, "refusal", key)) setRecord(this.bus.store, "refusal", key, undefined);
  }

  /** A row can be forged, so it only chooses among the credentials that configs name for this very server. */
  private owner(): Identity {
    const { world, identity, endpoint } = this.bus;
    const path = this.member?.profile.configPath ?? identity.configPath;
    const others = path === identity.configPath ? [] : world.configs.all(identity.host);
    return others.find(({ configPath, bus }) => configPath === path && bus.endpoint === endpoint) ?? identity;
  }
}
