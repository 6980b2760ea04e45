import { note } from "../../output/print.ts";
import { answerHook, readHookInput } from "./hook-io.ts";

const ADVICE = "`ntfy-bus send TO SUBJECT -` takes any body on stdin, whole, and confirms that it arrived.";

/** The PreToolUse hook. It reports on a curl to the bus, and never decides whether the command may run. */
export async function guardBody(): Promise<void> {
  const { tool_name, tool_input } = await readHookInput().catch(() => ({}) as never);
  const command = tool_input?.command;
  if (tool_name !== "Bash" || !command?.includes("curl")) return;

  const { loadHost, selectIdentity } = await import("../../config/identity.ts");
  const host = await loadHost().catch(() => undefined);
  const identity = host && (await selectIdentity(host).catch(() => undefined));
  const topic = identity?.config.endpoint ? identity.bus.topic : host?.config.topic;
  if (!topic) return;
  const findings = (await import("./curl-findings.ts")).curlFindings(command, topic);
  const lines = Object.entries(findings)
    .filter(([, texts]) => texts.length > 0)
    .map(([level, texts]) => `[bus-body-guard] ${level} — ${[...new Set(texts)].join("; ")}`);
  if (lines.length === 0) return;
  note(lines.join("\n"));
  // Nobody sees a hook's stderr.
  await answerHook("PreToolUse", { additionalContext: [...lines, ADVICE].join("\n") });
}
