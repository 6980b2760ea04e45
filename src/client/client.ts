import { explain, hasCode } from "../base/error.ts";
import type { Selection } from "../config/identity.ts";
import type { Initiative } from "../identity/connection.ts";
import { signingKey } from "../identity/signing.ts";
import type { Mailbox, World } from "../identity/world.ts";
import { acceptNewKey } from "../inbox/accept-key.ts";
import type { Found, Query } from "../inbox/browse.ts";
import { findThread, search } from "../inbox/browse.ts";
import type { InboxPage, InboxRequest } from "../inbox/inbox.ts";
import { readInbox, staleWarning } from "../inbox/inbox.ts";
import type { Format } from "../inbox/page.ts";
import { fitPage, markShown } from "../inbox/page.ts";
import type { Reading, ReadRequest } from "../inbox/read.ts";
import { noSuchMessage, pickByPrefix, readMessage } from "../inbox/read.ts";
import type { SendRequest } from "../outbox/queue.ts";
import { cancelQueued, enqueue, findOutgoing, requeue } from "../outbox/queue.ts";
import type { SendingOptions, Sent } from "../outbox/see-published.ts";
import { seePublished } from "../outbox/see-published.ts";
import type { Size } from "../output/message.ts";
import { roomAfter, SMALL_ROOM, UNLIMITED, USUAL_ROOM } from "../output/message.ts";
import type { CatchUpOptions, Problems } from "../runtime/catch-up.ts";
import { catchUp, confirmMail } from "../runtime/catch-up.ts";
import { openMailbox } from "../runtime/mailbox.ts";
import { jobFailures } from "../store/buses.ts";
import type { MessageRow } from "../store/messages.ts";
import { messagesByPrefix } from "../store/messages.ts";
import { recentOutgoing } from "../store/outbox.ts";
import type { Progress } from "../store/receipts.ts";
import { CONTROL_POLL } from "../sync/receiver.ts";
import { showAllAnswers, showEachAnswer } from "./answers.ts";
import { replyRoute, strangerWarnings } from "./recipients.ts";
import type { SentMessage, Status } from "./status.ts";
import { describeSent, statusOf } from "./status.ts";
import { askAndWait, awaitReceipt } from "./waiting.ts";
import type { Who } from "./who.ts";
import { ping, whoIsThere } from "./who.ts";

export interface ClientOptions extends Selection {
  /** How much text its reader can be shown at once. By default that follows from the session. */
  room?: Size;
  /** Where warnings go. By default, to the log. */
  warn?(text: string): void;
}

export interface SendOptions extends SendingOptions {
  /** Also wait for this receipt, for `timeout` or else 100 s. */
  until?: Progress;
}

export interface Reply extends Pick<SendRequest, "body" | "priority"> {
  id: string;
  /** To everyone that the message was addressed to, besides its sender. */
  isToAll?: boolean;
}

/** The verbs of the bus, with all that goes with them: catching up first, limits, and receipts afterwards. */
export class Client {
  private readonly room: Size;
  private readonly warn: (text: string) => void;
  private isServerAway = false;

  constructor(
    readonly mailbox: Mailbox,
    private readonly options: ClientOptions = {},
  ) {
    this.room = options.room ?? (mailbox.session?.harness === "codex" ? SMALL_ROOM : USUAL_ROOM);
    this.warn = options.warn ?? ((text) => mailbox.world.log.warn(text));
  }

  static async open(world: World, options: ClientOptions = {}): Promise<Client> {
    return new Client(await openMailbox(world, options), options);
  }

  get name(): string {
    return this.mailbox.identity.name;
  }

  /** Queues a message and sees it published. `onQueued` is called once it is safe in the outbox. */
  async send(request: SendRequest, options: SendOptions = {}, onQueued?: () => void): Promise<Sent> {
    const { mailbox } = this;
    const { id, to, warnings } = await enqueue(mailbox, request);
    warnings.forEach(this.warn);
    onQueued?.();
    const sent = await seePublished(mailbox, id, options);
    // The message is on its way, so nothing that goes wrong here may look like its failure.
    if (sent.state !== "failed") (await strangerWarnings(mailbox, to, !sent.error).catch(() => [])).forEach(this.warn);
    return options.until && !sent.error ? awaitReceipt(mailbox, id, options.until, this.warn, options.timeout) : sent;
  }

  async reply({ id, isToAll, ...content }: Reply, options: SendOptions = {}): Promise<Sent> {
    const original = await this.find(id);
    // What has been answered should not ring again. As in the inbox, a body that only a preview shows stays unread.
    const shown = await fitPage(this.mailbox.bus, [original.n], "text", this.room);
    const request = { ...content, ...replyRoute(this.mailbox, original, isToAll), replyTo: original.wire_id };
    return this.confirming(this.send(request, options, () => markShown(this.mailbox, shown)));
  }

  /** Sends a question, and hands each name's first answer to `show` as it comes. Throws if anyone stays silent. */
  ask(
    question: SendRequest,
    format: Format,
    options: SendingOptions,
    show: (reading: Reading) => Promise<void>,
  ): Promise<void> {
    const onAnswer = showEachAnswer(this.mailbox, { format, room: this.readingRoom() }, show, this.warn);
    return this.confirming(this.askEach(question, options, onAnswer));
  }

  /** The same, for a reader that gets one result. If only some answer, that is a warning. */
  async askAtOnce(
    question: SendRequest,
    options: SendingOptions,
    show: (text: string) => Promise<void>,
  ): Promise<void> {
    const answers: number[] = [];
    await this.askEach(question, options, async (n) => void answers.push(n)).catch((error) => {
      if (answers.length === 0 || !hasCode(error, "timeout")) throw error;
      this.warn(explain(error));
    });
    await showAllAnswers(this.mailbox, answers, this.room, show, this.warn);
    await this.confirm();
  }

  async inbox(request: InboxRequest, show: (page: InboxPage) => Promise<void>): Promise<void> {
    const problem = (await this.catchUp()).mail;
    await this.confirming(readInbox(this.mailbox, { ...request, room: this.room, problem }, show));
  }

  async read(id: string, request: Omit<ReadRequest, "room">, show: (reading: Reading) => Promise<void>): Promise<void> {
    await this.confirming(
      readMessage(this.mailbox, (await this.find(id)).n, { ...request, room: this.readingRoom() }, show),
    );
  }

  async thread(id: string, format: Format): Promise<Found> {
    const room = await this.refresh();
    return this.confirming(findThread(this.mailbox, (await this.find(id)).id, format, room));
  }

  async search(query: Query, format: Format): Promise<Found> {
    return this.confirming(search(this.mailbox, query, format, await this.refresh()));
  }

  /** With `pingFor`, it asks who is listening, and waits that long for answers. */
  async who(pingFor?: number): Promise<Who[]> {
    const pingTime = pingFor === undefined ? undefined : await ping(this.mailbox, pingFor);
    await this.refresh({ needsControl: true });
    return this.confirming(whoIsThere(this.mailbox, pingTime));
  }

  /** One message that this identity has sent, or the newest. */
  async sent(which: { id?: string; limit: number }): Promise<SentMessage[]> {
    const { store, member, bus } = this.mailbox;
    await this.refresh({ needsControl: true });
    const messages = which.id ? [findOutgoing(this.mailbox, which.id)] : recentOutgoing(store, member.id, which.limit);
    return this.confirming(messages.map((message) => describeSent(bus, message)));
  }

  retry(prefix: string, options: SendingOptions = {}): Promise<Sent> {
    const { id } = findOutgoing(this.mailbox, prefix);
    requeue(this.mailbox, id);
    return seePublished(this.mailbox, id, options);
  }

  /** It does not catch up first, since that would publish the very message. */
  async cancel(prefix: string): Promise<SentMessage> {
    const { id } = findOutgoing(this.mailbox, prefix);
    await cancelQueued(this.mailbox, id);
    return describeSent(this.mailbox.bus, findOutgoing(this.mailbox, id));
  }

  /** Accepts a sender's new key, and gives it. */
  async trust(name: string, keyPrefix?: string, isOnlyKey?: boolean): Promise<string> {
    await this.refresh({ needsControl: true });
    return this.confirming(acceptNewKey(this.mailbox.bus, name, keyPrefix, isOnlyKey));
  }

  async status(initiative?: Initiative): Promise<Status & { key: string }> {
    await this.catchUp({ initiative });
    await this.confirm();
    const { publicKey } = await signingKey(this.mailbox.bus, this.name);
    return { ...statusOf(this.mailbox), key: publicKey };
  }

  /** Catches up for a command that has no page of its own for warnings. Gives the room that they leave. */
  async refresh(options: CatchUpOptions = {}): Promise<Size> {
    const { mail } = await this.catchUp(options);
    const { store, bus } = this.mailbox;
    const control = options.needsControl && !mail && jobFailures(store, bus.id).find(({ job }) => job === CONTROL_POLL);
    const warning = mail ? staleWarning(mail) : control && `There may be newer receipts. ${control.error}`;
    if (warning) this.warn(warning);
    return roomAfter(this.room, warning || "");
  }

  private async catchUp(options?: CatchUpOptions): Promise<Problems> {
    const problems = await catchUp(this.mailbox, options);
    this.isServerAway = problems.mail !== undefined;
    return problems;
  }

  private async confirm(): Promise<void> {
    if (!this.isServerAway) await confirmMail(this.mailbox);
  }

  private async confirming<Result>(work: Result | Promise<Result>): Promise<Result> {
    try {
      return await work;
    } finally {
      await this.confirm();
    }
  }

  private async askEach(
    question: SendRequest,
    options: SendingOptions,
    onAnswer: (n: number) => Promise<void>,
  ): Promise<void> {
    // A plain message that is on the server already must not pass for the answer.
    const send = async (request: SendRequest, sending: SendingOptions): Promise<Sent> => {
      await catchUp(this.mailbox);
      return this.send(request, sending);
    };
    return askAndWait(this.mailbox, question, options, send, onAnswer, this.warn);
  }

  /** A person at a terminal has a pager, but a model is shown only so much of a command's output. */
  private readingRoom(): Size {
    return this.mailbox.session || this.options.room ? this.room : UNLIMITED;
  }

  /** Asks the server only for a message that is not all here yet. */
  private async find(prefix: string): Promise<MessageRow> {
    const { store, member } = this.mailbox;
    const find = (): MessageRow | undefined => pickByPrefix(messagesByPrefix(store, member, prefix), prefix);
    const stored = find();
    if (stored?.body_state === "whole") return stored;
    const { mail } = await this.catchUp({ needsControl: true });
    const message = find();
    if (message) return message;
    throw mail ?? noSuchMessage(prefix);
  }
}
