import { chmodSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../build/compile.ts";

const VERSION = "2.21.0";
const PREFIX = join(ROOT, ".cache", "ntfy");
const CACHED = join(PREFIX, "bin", "ntfy");

/** A real ntfy: `NTFY_BIN`, PATH, conda-forge, or the official release. */
export async function getNtfy() {
  const found = process.env.NTFY_BIN || Bun.which("ntfy");
  if (found) return found;
  if (existsSync(CACHED) || fromCondaForge()) return CACHED;
  try {
    await fromRelease();
    return CACHED;
  } catch (error) {
    throw new Error(
      `The tests need ntfy, and it could not be fetched (${error.message}). ` +
        "Install it (https://docs.ntfy.sh/install/), then put it on PATH or set NTFY_BIN.",
    );
  }
}

function fromCondaForge() {
  const tool = Bun.which("micromamba") ?? Bun.which("conda");
  const args = ["create", "-q", "-y", "-p", PREFIX, "--override-channels", "-c", "conda-forge", "ntfy"];
  return tool && Bun.spawnSync([tool, ...args], { stderr: "inherit" }).success;
}

export async function fromRelease(
  base = `https://github.com/binwiederhier/ntfy/releases/download/v${VERSION}`,
  to = CACHED,
) {
  const folder = `ntfy_${VERSION}_linux_${process.arch === "x64" ? "amd64" : process.arch}`;
  const download = async (name) => {
    const response = await fetch(`${base}/${name}`, { signal: AbortSignal.timeout(120_000) });
    if (!response.ok) throw new Error(`${name}: HTTP ${response.status}`);
    return Buffer.from(await response.bytes());
  };
  const [archive, sums] = await Promise.all([download(`${folder}.tar.gz`), download("checksums.txt")]);
  if (!sums.includes(`${Bun.SHA256.hash(archive, "hex")}  ${folder}.tar.gz`)) throw new Error("its checksum is wrong");
  const program = (await new Bun.Archive(archive).files()).get(`${folder}/ntfy`);
  mkdirSync(join(to, ".."), { recursive: true });
  writeFileSync(to, await program.bytes());
  chmodSync(to, 0o755);
}
