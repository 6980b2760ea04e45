import { toBusError } from "../../base/error.ts";
import { byHand, type Change } from "./changes.ts";

/** A fault keeps mail from arriving or waking, or leaks a secret. A warning is worth knowing. */
export interface Finding {
  check: string;
  level: "ok" | "warn" | "fault";
  text: string;
  remedy?: string;
}

export function ok(check: string, text: string): Finding {
  return { check, level: "ok", text };
}

export function warning(check: string, text: string, remedy: string): Finding {
  return { check, level: "warn", text, remedy };
}

export function fault(check: string, text: string, remedy: string): Finding {
  return { check, level: "fault", text, remedy };
}

export function faultFrom(check: string, error: unknown): Finding {
  const { message, next } = toBusError(error);
  return fault(check, message, next);
}

/** For a change that `setup` would make. If it cannot, the remedy is what it would ask the user to do. */
export function planFault(check: string, text: string, change: Change, remedy: string): Finding {
  return fault(check, text, change.obstacle ? byHand(change).join("\n") : remedy);
}
