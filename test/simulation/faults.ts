import { DAY, HOUR, MINUTE, SECOND } from "../../src/base/time.ts";
import { CRASH_POINTS } from "./process.ts";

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
  // The real cap is 10 MiB. This one is smaller, as the traffic is, but still holds the largest body.
  "replay cap": ({ server, dice }) => {
    server.replayCap = dice.between(150_000, 400_000);
  },
  "crash: one process": ({ dice }, host) => dice.pick([...host.processes])?.kill(),
  "crash: at one kind of await": ({ dice }, host) => setFor(host, "crashPoint", dice.pick(CRASH_POINTS)),
  "crash: whole host": (_, host) => host.crash(),
  "restored host": ({ ledger }, host) => ledger.restored(host, host.restore()),
  "restored server": (episode) => restartServer(episode, episode.serverBackup),
  "lost cache": (episode) => restartServer(episode),
  "clock jump": ({ dice }, host) => {
    const isSetRight = host.clockOffset !== 0 && dice.chance(0.5);
    host.clockOffset = isSetRight ? 0 : host.clockOffset + dice.pick([-1, 1]) * dice.pick(JUMPS);
  },
  "hostile member": ({ hostile, size }) => setFor(hostile, "rate", size > 400 ? 0.2 : 0.8, 0),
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
