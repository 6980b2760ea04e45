import {
  applyEdits,
  type Edit,
  findNodeAtLocation,
  format,
  type JSONPath,
  modify,
  type Node,
  parseTree,
} from "jsonc-parser/lib/esm/main.js";

/** Lays out only what is new. The library's own formatting would rewrite the neighbouring lines too. */
export function withValue(text: string, path: JSONPath, value: unknown): string {
  const edit = modify(text, path, value, {})[0] as Edit;
  const edited = applyEdits(text, [edit]);
  const parent = nearestParent(text, path);
  const isEmpty = parent.children?.length === 0;
  if (!isEmpty && !text.slice(parent.offset, parent.offset + parent.length).includes("\n")) return edited;

  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const end = edit.offset + edit.content.length + (isEmpty ? 1 : 0);
  const range = { offset: edit.offset - 1, length: edit.content.length + 2 };
  const layout = format(edited, range, { insertSpaces: indent[0] === " ", tabSize: indent.length });
  return applyEdits(
    edited,
    layout.filter(({ offset }) => offset >= edit.offset && offset < end),
  );
}

/** The library's removal of a list's last item assumes a line break after it, and breaks a list on one line. */
export function without(text: string, path: JSONPath): string {
  const parent = nearestParent(text, path);
  const index = path.at(-1);
  const [previous, last] = parent.children?.slice(-2) ?? [];
  if (!previous || !last || index !== (parent.children?.length ?? 0) - 1) {
    return applyEdits(text, modify(text, path, undefined, {}));
  }
  return text.slice(0, previous.offset + previous.length) + text.slice(last.offset + last.length);
}

function nearestParent(text: string, path: JSONPath): Node {
  const parentPath = path.slice(0, -1);
  return findNodeAtLocation(parseTree(text) as Node, parentPath) ?? nearestParent(text, parentPath);
}
