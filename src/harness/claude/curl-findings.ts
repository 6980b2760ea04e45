import { PACKET_BYTES } from "../../protocol/body.ts";
import { USUAL_TITLE_LENGTH } from "../../protocol/title.ts";
import { type CurlCall, curlCalls, type Value } from "./curl-calls.ts";

/** Fixed sentences and numbers. Nothing of the command is repeated, as these reach the model with authority. */
export interface Findings {
  WARN: string[];
  INFO: string[];
}

const BODY_OPTION = /^(?:data(?:-\w+)?|json|upload-file)$/;

export function curlFindings(script: string, topic: string): Findings {
  const findings: Findings = { WARN: [], INFO: [] };
  for (const call of curlCalls(script).filter((call) => isBusPost(call, script, topic))) {
    checkBody(call, findings);
    const title = titleOf(call);
    if (title && !title.isLiteral) findings.INFO.push("the title cannot be measured (shell expansion): check it");
    else if (title && title.text.length > USUAL_TITLE_LENGTH) {
      findings.WARN.push(`title=${title.text.length} chars is over the bus convention of ${USUAL_TITLE_LENGTH}`);
    }
  }
  return findings;
}

function isBusPost({ options, operands }: CurlCall, script: string, topic: string): boolean {
  if (options.some(({ name }) => name === "get")) return false;
  const path = new RegExp(String.raw`/${topic}(?![\w-])`);
  const urls = [...operands, ...options.filter(({ name }) => name === "url").map(({ value }) => value)];
  // A URL in a variable counts if the rest of the command points to the bus.
  const isLikely = path.test(script) || /\$\{?(?:\w+_)?TOPIC\b|title:[^\n]*(?:→|->)/i.test(script);
  return urls.some(({ text, isLiteral }) => path.test(text) || (!isLiteral && isLikely && /\$[^/]*$/.test(text)));
}

function titleOf({ options }: CurlCall): Value | undefined {
  for (const { name, value } of options) {
    const text = name === "header" && /^(?:x-title|title|t)\s*:(.*)/is.exec(value.text)?.[1];
    if (text) return { ...value, text: text.trim() };
  }
  return undefined;
}

function checkBody({ options }: CurlCall, { WARN, INFO }: Findings): void {
  let bytes = 0;
  for (const [index, { name, value }] of options.filter(({ name }) => BODY_OPTION.test(name)).entries()) {
    const { text, isLiteral, isQuoted } = value;
    const readsFiles = name !== "data-raw";
    const isFile = name === "upload-file" || (readsFiles && (name === "data-urlencode" ? /^[^=]*@/ : /^@/).test(text));
    if (isFile && (name === "data" || name === "data-ascii")) {
      WARN.push("-d @file strips every newline from the body (--data-binary keeps them)");
    }
    if (isFile && isQuoted && isLiteral && text !== "@-" && name !== "upload-file") {
      WARN.push("a leading @ makes curl send that file, not the text (--data-raw sends the text)");
    }
    if (isFile) INFO.push("the body cannot be measured (@file, stdin or heredoc): check that it is within 4000 bytes");
    else if (!isLiteral) {
      INFO.push("the body cannot be measured (shell expansion): check that it is within 4000 bytes");
      if (readsFiles && /^[$`]/.test(text)) INFO.push("if it has a leading @, curl sends that file (use --data-raw)");
    } else {
      // curl joins the pieces with &, except those of --json.
      bytes += (index > 0 && name !== "json" ? 1 : 0) + (name === "data-urlencode" ? encodedSize : sizeOf)(text);
    }
  }
  if (bytes > PACKET_BYTES) WARN.push(`body=${bytes} bytes is over ${PACKET_BYTES}, and ntfy refuses it past 4095`);
}

function sizeOf(text: string): number {
  return Buffer.byteLength(text);
}

/** The name before a = goes as it is. In the rest, each byte that is not plain takes three. */
function encodedSize(text: string): number {
  const equals = text.indexOf("=");
  const content = text.slice(equals + 1);
  const name = equals > 0 ? text.slice(0, equals + 1) : "";
  return sizeOf(name) + sizeOf(content) + 2 * sizeOf(content.replace(/[\w.~ -]/g, ""));
}
