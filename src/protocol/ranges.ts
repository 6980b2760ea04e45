/** Sorted runs of whole numbers that neither touch nor overlap, each as [first, last]. */
export type Ranges = [number, number][];

export function addRange(ranges: Ranges, first: number, last: number): void {
  // New numbers nearly always belong at the end, so the search starts there.
  const before = ranges.findLastIndex(([, end]) => end < first - 1);
  const overlapping = ranges.slice(before + 1).filter(([start]) => start <= last + 1);
  const merged: [number, number] = [
    Math.min(first, overlapping[0]?.[0] ?? first),
    Math.max(last, overlapping.at(-1)?.[1] ?? last),
  ];
  ranges.splice(before + 1, overlapping.length, merged);
}

export function toRanges(numbers: readonly number[]): Ranges {
  const ranges: Ranges = [];
  for (const number of numbers.toSorted((a, b) => a - b)) addRange(ranges, number, number);
  return ranges;
}

/** The numbers that are missing between the first and the last. */
export function holesIn(ranges: Ranges): Ranges {
  return ranges.slice(1).map(([start], index) => [(ranges[index]?.[1] ?? 0) + 1, start - 1]);
}
