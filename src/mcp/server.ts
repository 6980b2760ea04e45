import { type CallToolResult, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { toStandardJsonSchema } from "@valibot/to-json-schema";
import { explain } from "../base/error.ts";
import { SECOND } from "../base/time.ts";
import { VERSION } from "../base/version.ts";
import { Client } from "../client/client.ts";
import type { Session } from "../config/session.ts";
import type { Mailbox, World } from "../identity/world.ts";
import { SMALL_ROOM, USUAL_ROOM } from "../output/message.ts";
import { withoutControls } from "../output/quote.ts";
import { openMailbox, watchForChange } from "../runtime/mailbox.ts";
import { TOOLS, type Tool } from "./tools.ts";

/** How a harness's calls differ from any client's. */
export interface McpClient {
  instructions?: string;
  /** `meta` is the request's `_meta`. */
  sessionOf(meta: Record<string, unknown>): Session | undefined;
  beforeCall?(mailbox: Mailbox, meta: Record<string, unknown>): void;
}

/** Serves until stdin closes or the signal aborts. */
export async function serveMcp(world: World, client: McpClient, stop: AbortController): Promise<void> {
  const running = new Set<Promise<void>>();
  let kept: { mailbox: Mailbox; hasChanged(): boolean } | undefined;
  const open = async (meta: Record<string, unknown>): Promise<Mailbox> => {
    const session = client.sessionOf(meta);
    if (!kept || kept.hasChanged()) {
      const opened = await openMailbox(world, { session });
      kept = { mailbox: opened, hasChanged: watchForChange(opened) };
    }
    const mailbox = { ...kept.mailbox, session };
    client.beforeCall?.(mailbox, meta);
    return mailbox;
  };

  serveStdio(() => {
    const server = new McpServer({ name: "ntfy-bus", version: VERSION }, { instructions: client.instructions });
    for (const [name, tool] of Object.entries(TOOLS)) {
      const annotations = { readOnlyHint: tool.isReadOnly, destructiveHint: false };
      const config = { description: tool.description, inputSchema: toStandardJsonSchema(tool.schema), annotations };
      server.registerTool(name, config, (args, { mcpReq }) => {
        const result = Promise.withResolvers<CallToolResult>();
        const work = runTool(tool, args, open(mcpReq._meta ?? {}), mcpReq.signal, result.resolve);
        running.add(work);
        work.finally(() => running.delete(work));
        return result.promise;
      });
    }
    return server;
  });
  process.stdin.once("close", () => stop.abort()).once("end", () => stop.abort());
  await new Promise((resolve) => stop.signal.addEventListener("abort", resolve));
  // A call that has been answered may have its marks and receipts still to make.
  await Promise.race([Promise.all(running), world.clock.sleep(SECOND)]);
}

async function runTool(
  tool: Tool,
  args: unknown,
  mailbox: Promise<Mailbox>,
  signal: AbortSignal,
  resolve: (result: CallToolResult) => void,
): Promise<void> {
  const warnings: string[] = [];
  const give = (text: string, isError?: true): void =>
    resolve({ content: [{ type: "text", text: withoutControls([text, ...warnings].join("\n\n")) }], isError });
  const answer = async (text: string): Promise<void> => {
    signal.throwIfAborted();
    give(text);
    // The SDK writes the result within this turn of the loop. An empty write behind it tells when it is out.
    await new Promise(setImmediate);
    await new Promise((done, fail) => process.stdout.write("", (error) => (error ? fail(error) : done(0))));
  };
  try {
    const opened = await mailbox;
    // An unknown client may cut its tools' output as early as any that we know.
    const room = opened.session && opened.session.harness !== "codex" ? USUAL_ROOM : SMALL_ROOM;
    const warn = (text: string): void => void warnings.push(`Warning: ${text}`);
    await tool.run(args, {
      client: new Client(opened, { room, warn }),
      room,
      options: { signal, isWarm: true },
      answer,
      warn,
    });
  } catch (error) {
    give(explain(error), true);
  }
}
