import { DAY, HOUR, MINUTE, SECOND } from "../base/time.ts";

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}

export function duration(milliseconds: number): string {
  if (milliseconds >= 2 * DAY) return `${Math.round(milliseconds / DAY)} days`;
  if (milliseconds >= 2 * HOUR) return `${Math.round(milliseconds / HOUR)} h`;
  if (milliseconds >= 2 * MINUTE) return `${Math.round(milliseconds / MINUTE)} min`;
  return `${Math.max(0, Math.round(milliseconds / SECOND))} s`;
}

export function ago(time: number, now = Date.now()): string {
  return `${duration(now - time)} ago`;
}

export function columns(rows: string[][]): string[] {
  const widths = Array.from({ length: Math.max(0, ...new Set(rows.map((row) => row.length))) }, (_, index) =>
    rows.reduce((widest, row) => Math.max(widest, Bun.stringWidth(row[index] ?? "")), 0),
  );
  const pad = (cell: string, index: number): string => cell + " ".repeat((widths[index] ?? 0) - Bun.stringWidth(cell));
  return rows.map((row) => row.map(pad).join("  ").trimEnd());
}
