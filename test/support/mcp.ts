import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { binary } from "./binary.ts";
import { onCleanup } from "./scratch.ts";

/** The SDK's own client, on `ntfy-bus mcp`. `text` gives a tool's result, and throws if that is an error. */
export async function connectMcp({ env, cwd }, server = { command: binary(), args: ["mcp"] }) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(new StdioClientTransport({ ...server, env, cwd }));
  onCleanup(() => client.close());
  async function text(name, args) {
    const { isError, content } = await client.callTool({ name, arguments: args });
    if (isError) throw new Error(content[0].text);
    return content[0].text;
  }
  return { client, text };
}
