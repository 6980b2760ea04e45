import { DAY, HOUR, MINUTE, SECOND } from "../../src/base/time.ts";

const JUMPS = [3 * SECOND, MINUTE, HOUR, 2 * DAY, 100 * DAY];

/** Each starts a fault, on `host` if it needs one. One that lasts gives a function that ends it. */
export const FAULTS = {
  "cut: no network": ({ dice }, { link }) => {
    link.cutStreams({ isSilent: dice.chance(0.5) });
    return setFor(link, "isDown", true, false);
  },
  "cut: lossy network": ({ dice }, { link }) => {
    link.cutStreams({ isSilent: false });
    return setFor(link, "lossRate", dice.pick([0.05, 0.3]), 0);
  },
  "cut: stream": ({ dice }, { link }) => link.cutStreams({ isSilent: dice.chance(0.5) }),
  reordering: (_, { link }) => setFor(link, "isReordering", true, false),
  "rate limit": ({ server, dice }, { link }) => {
    server.limit(link, { burst: dice.between(1, 60), interval: dice.pick([100, 5 * SECOND]) });
    return () => server.limit(link);
  },
  // The real cap is 10 MiB. This one is as much smaller as the traffic is, and still holds the largest body twice.
  "replay cap": ({ server, dice }) => {
    server.replayCap = dice.between(250_000, 500_000);
  },
  "crash: one process": ({ dice }, host) => dice.pick([...host.processes])?.kill(),
  "crash: armed for an await": ({ dice }, host) => setFor(host, "awaitsUntilCrash", dice.between(1, 100), 0),
  "crash: whole host": (_, host) => host.crash(),
  "restored host": ({ ledger }, host) => ledger.restored(host, host.restore()),
  "restored server": (episode) => restartServer(episode, episode.serverBackup),
  "lost cache": (episode) => restartServer(episode),
  "clock jump": ({ dice }, host) => {
    host.clockOffset = dice.pick([-1, 0, 1]) * dice.pick(JUMPS) || (host.clockOffset === 0 ? HOUR : 0);
  },
  "hostile member": ({ hostile, dice }) => setFor(hostile, "rate", dice.pick([0.02, 0.2]), 0),
};

function setFor(target, field, during, after) {
  target[field] = during;
  return () => {
    target[field] = after;
  };
}

function restartServer({ server, hosts }, backup) {
  server.restore(backup);
  for (const { link } of hosts) link.cutStreams({ isSilent: false });
}
