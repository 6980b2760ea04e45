import { ROOT } from "../../support/binary.ts";

const TOOLS = ["unshare", "ip", "tmux", "bwrap", "socat", "systemd-analyze", "python3"];
export const SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/sbin";

// A private /tmp keeps the clients away from the sockets of real sessions. What we need from the old one is bound in.
const ENTER = `set -e
ip link set lo up
fresh=$(mktemp -d)
mount -t tmpfs tmpfs "$fresh"
while [ "$1" != -- ]; do mkdir -p "$fresh/$1"; mount --rbind "/tmp/$1" "$fresh/$1"; shift; done
shift
mount --rbind "$fresh" /tmp
"$@"`;

/** The command, in namespaces of its own with only loopback, and with an environment built from nothing. */
export function isolated(command, env) {
  const missing = TOOLS.filter((tool) => !Bun.which(tool, { PATH: SYSTEM_PATH }));
  if (missing.length > 0) throw new Error(`The harness suite needs Linux, with: ${missing.join(", ")}.`);
  const needed = [ROOT, process.execPath, ...Object.values(env)].flatMap(
    (path) => /^\/tmp\/([^/]+)\//.exec(`${path}/`)?.[1] ?? [],
  );
  // Scratch homes lie outside /tmp, which sandboxes leave writable.
  const variables = Object.entries({
    ...env,
    PATH: SYSTEM_PATH,
    HOME: "/tmp",
    TMPDIR: "/var/tmp",
    IS_ISOLATED: "1",
  }).map((pair) => pair.join("="));
  const asRoot = process.getuid() === 0 ? [] : ["--map-root-user"];
  const unshare = ["unshare", ...asRoot, "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"];
  return ["env", "-i", ...variables, ...unshare, "bash", "-c", ENTER, "bash", ...new Set(needed), "--", ...command];
}

export function assertIsolated() {
  if (!process.env.IS_ISOLATED) throw new Error("Clients run only under `bun run test:harness`.");
}
