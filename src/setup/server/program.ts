import { realpathSync } from "node:fs";
import { BusError } from "../../base/error.ts";
import { runProgram } from "../../base/program.ts";
import { SECOND } from "../../base/time.ts";
import { stablePath } from "../../config/program-path.ts";
import { isComposed, ownUrl, RETENTION, type Settings, serverPath } from "./settings.ts";

export const TIER = "ntfy-bus";
const START_TIMEOUT = 20 * SECOND;

export interface Ntfy {
  path: string;
  /** Names a known hole in this version. */
  warning?: string;
}

/** The one on PATH, or else the one that `server init` found: a unit's PATH is short. */
export function findNtfy(): Ntfy {
  const path = Bun.which("ntfy") ?? Bun.which(serverPath("ntfy"));
  const help = path ? runProgram([path, "--help"], { env: {} }).output : "";
  if (!path || !/^\s*serve\b/m.test(help)) {
    const problem = path ? `${path} has no server in it, like every macOS build.` : "ntfy is not installed.";
    const next =
      "Get it from https://docs.ntfy.sh/install/, or run it in Docker with `ntfy-bus server init --compose`.";
    throw new BusError("config", problem, next);
  }
  const version = /^ntfy v?(\d\S*)/m.exec(help)?.[1] ?? "";
  const hole = `ntfy ${version} has a known hole (CVE-2026-158984): its Matrix gateway lets anyone who can reach it publish to protected topics. Upgrade to 2.35.0 or later.`;
  return {
    path: stablePath(realpathSync(path), "ntfy", serverPath("ntfy")),
    warning: Bun.semver.satisfies(version, ">=2.20.0 <2.35.0") ? hole : undefined,
  };
}

/** Becomes the server, so that signals and the exit status are its own. ntfy reads NTFY_* variables, so it gets none. */
export function becomeServer({ path }: Ntfy): void {
  process.chdir(serverPath());
  process.execve?.(path, [path, "serve", "--config", serverPath("server.yml")], {});
}

/** Runs `work` with the server up. One that is started for this is stopped again. */
export async function withServer<Result>(settings: Settings, work: () => Promise<Result>): Promise<Result> {
  if (await isUp(settings)) return work();
  if (isComposed()) return composeUp(settings).then(work);
  const command = [findNtfy().path, "serve", "--config", serverPath("server.yml")];
  const server = Bun.spawn(command, { cwd: serverPath(), env: {}, stdio: ["ignore", "ignore", "pipe"] });
  const log = server.stderr.text();
  try {
    const failure = server.exited.then(async () => {
      throw new BusError(
        "other",
        `ntfy did not start: ${(await log).trim()}`,
        `Check --listen, and ${serverPath("server.yml")}.`,
      );
    });
    await Promise.race([untilUp(settings), failure]);
    return await work();
  } finally {
    server.kill();
    await server.exited;
  }
}

export async function composeUp(settings: Settings): Promise<void> {
  const { problem } = runProgram(["docker", "compose", "up", "--detach", "--force-recreate", "--pull=always"], {
    cwd: serverPath(),
  });
  if (problem) throw new BusError("other", `The container did not start: ${problem}`, "Check that Docker is running.");
  await untilUp(settings);
}

/** A tier gives each host a rate limit of its own, large enough for the largest body, and ends ntfy's stray 403s. */
export function addTier(): void {
  const ntfy = isComposed() ? ["docker", "compose", "exec", "-T", "ntfy", "ntfy"] : [findNtfy().path];
  const limits = [
    "--message-limit=50000000",
    `--message-expiry-duration=${RETENTION}`,
    "--attachment-bandwidth-limit=1000G",
  ];
  const command = [
    ...ntfy,
    "tier",
    "--config=server.yml",
    "add",
    "--ignore-exists",
    "--reservation-limit=0",
    ...limits,
    TIER,
  ];
  const { problem } = runProgram(command, { cwd: serverPath(), env: isComposed() ? undefined : {} });
  if (problem)
    throw new BusError("other", `ntfy did not add the tier: ${problem}`, "Run `ntfy-bus server init` again.");
}

export async function untilUp(settings: Settings): Promise<void> {
  for (const deadline = performance.now() + START_TIMEOUT; !(await isUp(settings)); await Bun.sleep(25)) {
    if (performance.now() < deadline) continue;
    throw new BusError("other", `No server answers at ${ownUrl(settings)}.`, "Run `ntfy-bus server run` to see why.");
  }
}

export function isUp(settings: Settings): Promise<boolean> {
  return fetch(`${ownUrl(settings)}/v1/health`, { proxy: false, signal: AbortSignal.timeout(2 * SECOND) })
    .then(async (response) => ((await response.json()) as { healthy?: boolean }).healthy === true)
    .catch(() => false);
}
