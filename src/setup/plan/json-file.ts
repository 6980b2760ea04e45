import { type JSONPath, type ParseError, parse, printParseErrorCode } from "jsonc-parser/lib/esm/main.js";
import { BusError } from "../../base/error.ts";
import { type Change, currentText, writeFile } from "./changes.ts";
import { without, withValue } from "./json-edit.ts";
import { editSharedFile } from "./shared-file.ts";

/** Edits a JSON file in memory, leaving everything that is not edited as it was written. */
export class JsonFile {
  private text: string;
  private readonly bom: string;
  private readonly details: string[] = [];

  constructor(
    readonly path: string,
    allowsComments = false,
    /** What it starts from, if there is no such file. */
    private readonly seed = "",
  ) {
    const source = currentText(path) ?? seed;
    this.bom = source.startsWith("\uFEFF") ? "\uFEFF" : "";
    this.text = source.trim() === "" ? "{}\n" : source.slice(this.bom.length);
    const errors: ParseError[] = [];
    const value = parse(this.text, errors, { disallowComments: !allowsComments, allowTrailingComma: allowsComments });
    const [error] = errors;
    if (!error && value?.constructor === Object) return;
    const line = this.text.slice(0, error?.offset ?? 0).split("\n").length;
    const reason = error ? `${printParseErrorCode(error.error)} on line ${line}` : "it is not an object";
    throw new BusError(
      "config",
      `${path} is not valid JSON (${reason}), so it was left alone.`,
      "Fix it, then run this again.",
    );
  }

  get source(): string {
    return this.text;
  }

  get(...path: JSONPath): unknown {
    return path.reduce((value, key) => value?.[key], parse(this.text));
  }

  /** `undefined` removes the key or the item, and the index -1 appends. */
  set(path: JSONPath, value: unknown): void {
    if (Bun.deepEquals(this.get(...path), value)) return;
    for (const parent of path.slice(1).map((_, index) => path.slice(0, index + 1))) {
      const found = this.get(...parent);
      const isList = typeof path[parent.length] === "number";
      if (found === null) this.set(parent, undefined);
      else if (found !== undefined && (typeof found !== "object" || Array.isArray(found) !== isList)) {
        const problem = `${this.path}: ${parent.join(".")} is not ${isList ? "a list" : "an object"}, so the file was left alone.`;
        throw new BusError("config", problem, "Fix it, then run this again.");
      }
    }
    this.text = value === undefined ? without(this.text, path) : withValue(this.text, path, value);
    const name = path.filter((key) => key !== -1).join(".");
    this.details.push(
      value === undefined ? `remove ${name}` : `${name} ${path.at(-1) === -1 ? "+" : "="} ${JSON.stringify(value)}`,
    );
  }

  /** Sets a key that is missing or empty. */
  fill(path: JSONPath, value: unknown): void {
    if (!this.get(...path)) this.set(path, value);
  }

  /** Adds an item to a list, unless it is there. */
  append(path: JSONPath, item: unknown): void {
    const list = this.get(...path) ?? [];
    if (Bun.deepEquals(list, [])) this.set(path, [item]);
    else if (!Array.isArray(list) || !list.includes(item)) this.set([...path, -1], item);
  }

  /** Takes items out of a list. A list or object that this leaves empty goes too. */
  removeItems(path: JSONPath, isUnwanted: (item: unknown) => boolean): void {
    const list = this.get(...path);
    if (!Array.isArray(list) || !list.some(isUnwanted)) return;
    if (list.every(isUnwanted)) return void this.removeKey(path);
    for (const index of [...list.keys()].reverse()) if (isUnwanted(list[index])) this.set([...path, index], undefined);
  }

  /** An object that this leaves empty goes too. */
  removeKey(path: JSONPath): void {
    if (this.get(...path) === undefined) return;
    const parent = path.slice(0, -1);
    if (parent.length > 0 && Object.keys(this.get(...parent) as object).length === 1) this.removeKey(parent);
    else this.set(path, undefined);
  }

  /** For a file of another program. */
  sharedChanges(): Change[] {
    return this.details.length > 0 ? editSharedFile(this.path, this.bom + this.text, this.details) : [];
  }

  changes(mode?: number): Change[] {
    return this.details.length > 0 || this.seed
      ? writeFile(this.path, this.bom + this.text, { mode, details: this.details })
      : [];
  }
}
