export const LOCAL_ENDPOINT = "local";
export const DEFAULT_TOPIC = "agent-bus";
export const TOPIC_PATTERN = /^[\w-]{1,64}$/;
export const TOPIC_RULE = "1 to 64 letters, digits, - and _";

/** One spelling for each server, or nothing if the text names none. */
export function normalEndpoint(value: string): string | undefined {
  if (value === "" || value.toLowerCase() === LOCAL_ENDPOINT) return value.toLowerCase();
  const url = URL.parse(value);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search || url.hash) return;
  return url.origin + url.pathname.replace(/\/+$/, "");
}
