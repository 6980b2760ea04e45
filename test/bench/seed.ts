import { join } from "node:path";
import type { Agent } from "../support/host.ts";

export interface SeedOptions {
  /** How many are addressed to the agent, spread evenly. The rest pass between others. */
  unread?: number;
  senders?: number;
  /** The last so many form one conversation. */
  thread?: number;
  /** Most bodies are far shorter than this. */
  maxWords?: number;
}

export const SEED_SUBJECT = "seeded note";

/** Stores `count` messages through the product's own `ingest`. Gives the ids of those addressed to the agent. */
export async function seed(agent: Agent, count: number, options: SeedOptions = {}): Promise<string[]> {
  const args = [join(import.meta.dir, "seed-child.ts"), JSON.stringify({ count, ...options })];
  const child = await agent.start(args, { program: process.execPath }).exit();
  if (child.code !== 0) throw new Error(`Seeding failed:\n${child.stderr}`);
  return child.lines;
}
