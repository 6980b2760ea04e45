import { type Host, type Identity, identityAt } from "../config/identity.ts";
import { approvedRoots } from "../config/repo.ts";

/** The host's own identity, and that of each repo whose approved config is still there. */
export async function allIdentities(host: Host): Promise<Identity[]> {
  const roots = host.isLocked ? [] : await approvedRoots();
  const repos = await Promise.all(roots.map((root) => identityAt(host, root).catch(() => undefined)));
  return [await identityAt(host), ...repos.filter((repo): repo is Identity => repo?.source === "repo")];
}
