export interface Row {
  work: string;
  ours: number;
  unit: "ms" | "MB" | "%";
  baseline?: { name: string; value: number };
  /** `ratio` and `difference` are to the baseline; `limit` is a ceiling on our own figure, and infinite for none. */
  kind: "ratio" | "difference" | "limit";
  target: number;
}

export type Group = () => AsyncIterable<Row>;

/** Our figure over the most that the target allows, so that rows of every kind sort together. */
function distance({ ours, baseline, kind, target }: Row): number {
  const base = baseline?.value ?? 0;
  return ours / { ratio: base * target, difference: base + target, limit: target }[kind];
}

function cells(row: Row): string[] {
  const { work, ours, unit, baseline, kind, target } = row;
  const amount = (value: number) => `${value.toFixed(unit === "%" ? 3 : 1)} ${unit}`;
  const base = baseline?.value ?? 0;
  const [result, allowed] = {
    ratio: [`${(ours / base).toFixed(2)}x`, `${target}x`],
    difference: [`${ours < base ? "" : "+"}${amount(ours - base)}`, `+${target} ${unit}`],
    limit: ["", `${target} ${unit}`],
  }[kind];
  const verdict = `${Math.round(distance(row) * 100)}%${distance(row) > 1 ? " (over)" : ""}`;
  if (target === Number.POSITIVE_INFINITY) return [work, amount(ours), "", "", "", "", ""];
  return [work, amount(ours), baseline?.name ?? "", baseline ? amount(base) : "", result, allowed, verdict];
}

/** The worst row comes first. */
export function table(rows: Row[]): string {
  const head = ["Work", "Ours", "Baseline", "Its figure", "Result", "At most", "Of allowance"];
  const body = rows.toSorted((a, b) => distance(b) - distance(a)).map(cells);
  return [head, head.map(() => "---"), ...body].map((line) => `| ${line.join(" | ")} |`).join("\n");
}

export function ratio(work: string, ours: number, name: string, value: number, target: number): Row {
  return { work, ours, unit: "ms", baseline: { name, value }, kind: "ratio", target };
}
