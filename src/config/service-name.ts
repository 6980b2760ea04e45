import { basename } from "node:path";
import { hexDigest } from "../protocol/packet.ts";
import type { Identity } from "./identity.ts";

/** Names an identity's units by its place and not its name, so that a renamed agent leaves no stale unit. */
export function serviceName({ source, root }: Identity): string {
  if (source !== "repo") return "ntfy-bus";
  const folder = basename(root).replace(/\W+/g, "-").slice(0, 40);
  return `ntfy-bus-${folder}-${hexDigest(root, 6)}`;
}
