/**
 * What a name looks like: its skeleton, as Unicode's security mechanisms (UTS 39) define it. Case does not count in a
 * name, so the skeleton is taken before and after lowering it.
 */
export function skeletonOf(name: string): string {
  return prototypes(prototypes(name).toLowerCase());
}

/** A name can be shown in any case, and a look-alike may copy any of those. */
export function skeletonsOf(name: string): string[] {
  return [...new Set([name, name.toLowerCase(), name.toUpperCase()].map(skeletonOf))];
}

function prototypes(text: string): string {
  // Unicode's confusables.txt. It is large, and needed only when a name is first seen.
  const table: Record<string, string> = require("unhomoglyph/data.json");
  const visible = text.normalize("NFKD").replace(/\p{Default_Ignorable_Code_Point}/gu, "");
  return Array.from(visible, (character) => table[character] ?? character)
    .join("")
    .normalize("NFD");
}
