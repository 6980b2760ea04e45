import type { Member } from "./members.ts";
import { VISIBLE } from "./messages.ts";
import type { Store } from "./store.ts";

/** Message numbers, oldest first. UNION ends the walk even where answers form a circle. */
export function threadOf(store: Store, member: Member, id: string): number[] {
  const sql = `WITH RECURSIVE
      above(id) AS (SELECT ?2 UNION SELECT reply_to FROM messages JOIN above USING (id) WHERE reply_to IS NOT NULL),
      below(id) AS (SELECT id FROM above UNION SELECT messages.id FROM below JOIN messages ON reply_to = below.id)
    SELECT n FROM below JOIN messages m USING (id) WHERE ${VISIBLE} ORDER BY time, coalesce(rank, n), seq`;
  return store.all<{ n: number }>(sql, member.buses, id).map(({ n }) => n);
}

/** Answers to a question that have reached this member's inbox, whole and not forged. */
export function answersTo(store: Store, member: number, id: string): { n: number; sender_key: string }[] {
  const sql = `SELECT m.n, sender_key FROM messages m JOIN deliveries d ON d.message = m.n AND d.member = ?
               WHERE reply_to = ? AND trust != 'forged' AND incomplete IS NULL AND state != 'withheld' ORDER BY m.n`;
  return store.all(sql, member, id);
}

/**
 * This host's messages with a subject, from before `time`, that a sender has not answered: asks that are still
 * waiting first, the oldest of them first, and then the newest of the rest.
 */
export function unanswered(
  store: Store,
  { matter, senderKey, time }: { matter: string; senderKey: string; time: number },
): { id: string; member: number; recipients: string; ask_until: number | null }[] {
  const sql = `SELECT o.id, o.member, m.recipients, o.ask_until FROM (SELECT * FROM outbox WHERE matter = ?1 ORDER BY n DESC LIMIT 500) o
    JOIN messages m USING (id) WHERE m.time <= ?2 AND NOT EXISTS (SELECT 1 FROM messages WHERE reply_to = o.id AND sender_key = ?3)
    ORDER BY iif(o.ask_until > ?4, o.n - 1e15, -o.n)`;
  return store.all(sql, matter, time, senderKey, Date.now());
}
