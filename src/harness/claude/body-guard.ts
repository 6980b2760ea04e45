import { findHost, selectIdentity } from "../../config/identity.ts";
import { log } from "../../output/log.ts";
import { curlFindings } from "./curl-findings.ts";
import { answerHook, readHookInput } from "./hook-io.ts";

const ADVICE = "`ntfy-bus send TO SUBJECT -` takes any body on stdin, whole, and confirms that it arrived.";

/** The PreToolUse hook. It reports on a curl to the bus, and never decides whether the command may run. */
export async function guardBody(): Promise<void> {
  const { tool_name, tool_input } = await readHookInput().catch(() => ({}) as never);
  const command = tool_input?.command;
  if (tool_name !== "Bash" || !command?.includes("curl")) return;

  const topic = configuredTopic();
  if (!topic) return;
  const findings = curlFindings(command, topic);
  const lines = Object.entries(findings)
    .filter(([, texts]) => texts.length > 0)
    .map(([level, texts]) => `[bus-body-guard] ${level} — ${[...new Set(texts)].join("; ")}`);
  if (lines.length === 0) return;
  log.info(lines.join("\n"));
  // Nobody sees a hook's stderr.
  await answerHook("PreToolUse", { additionalContext: [...lines, ADVICE].join("\n") });
}

function configuredTopic(): string | undefined {
  const host = findHost();
  try {
    const identity = host && selectIdentity(host);
    if (identity?.config.endpoint) return identity.bus.topic;
  } catch {
    // A repo config that cannot be used leaves the host's topic to guard.
  }
  return host?.config.topic ?? undefined;
}
