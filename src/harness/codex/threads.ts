import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { SECOND } from "../../base/time.ts";
import { VERSION } from "../../base/version.ts";
import { codexHome } from "../../config/paths.ts";

interface Thread {
  id: string;
  cwd: string;
  source: unknown;
  ephemeral: boolean;
  parentThreadId?: string | null;
}

const TIMEOUT = 5 * SECOND;

/** The open threads of a folder that a person works in, newest first. Codex does not tell an MCP server its own. */
export async function openThreads(folder: string): Promise<string[]> {
  const socket = new WebSocket(
    `ws+unix://${realpathSync(join(codexHome(), "app-server-control", "app-server-control.sock"))}`,
  );
  const broken = new Promise<never>((_, fail) => {
    socket.onclose = () => fail(new Error("Codex's app server closed the connection."));
    setTimeout(() => fail(new Error("Codex's app server did not answer.")), TIMEOUT).unref();
  });
  let lastId = 0;
  const call = <Result>(method: string, params: object): Promise<Result | undefined> => {
    const id = ++lastId;
    socket.send(JSON.stringify({ id, method, params }));
    const answer = new Promise<Result | undefined>((resolve) => {
      socket.onmessage = ({ data }) => {
        const message = JSON.parse(data);
        if (message.id === id && !message.method) resolve(message.result);
      };
    });
    return Promise.race([answer, broken]);
  };
  try {
    await Promise.race([new Promise((resolve) => socket.addEventListener("open", resolve)), broken]);
    await call("initialize", { clientInfo: { name: "ntfy-bus", version: VERSION } });
    socket.send(JSON.stringify({ method: "initialized" }));
    const found: string[] = [];
    for (const threadId of (await call<{ data: string[] }>("thread/loaded/list", {}))?.data ?? []) {
      const thread = (await call<{ thread: Thread }>("thread/read", { threadId }))?.thread;
      const isAttended = thread && !thread.ephemeral && !thread.parentThreadId && thread.source !== "exec";
      if (isAttended && existsSync(thread.cwd) && realpathSync(thread.cwd) === folder) found.push(thread.id);
    }
    // The ids begin with their time.
    return found.sort().reverse();
  } finally {
    socket.close();
  }
}
