import * as v from "valibot";
import { digest } from "../protocol/packet.ts";
import { privatePath } from "./paths.ts";
import { readRecord, readRecords, recordText } from "./records.ts";

const approvalSchema = v.object({
  root: v.string(),
  /** A fingerprint of the config that a person has approved there. */
  content: v.string(),
  /** Those that were approved before it, which a worktree on an older branch may still have. */
  earlier: v.optional(v.array(v.string()), []),
});

export type Approval = v.InferOutput<typeof approvalSchema>;

const MAX_EARLIER = 50;

export function approvalPath(root: string): string {
  return privatePath("approved", `${digest(root)}.json`);
}

export function readApproval(root: string): Approval | undefined {
  return readRecord(approvalPath(root), approvalSchema);
}

export function approvalOf(root: string, source: string): "approved" | "changed" | "unapproved" {
  const approval = readApproval(root);
  if (!approval) return "unapproved";
  return approval.content === fingerprint(source) ? "approved" : "changed";
}

/** The record that approves this text in that folder, in place of `before`. */
export function approvalText(root: string, source: string, before = readApproval(root)): string {
  const content = fingerprint(source);
  const earlier = [...(before?.earlier ?? []), before?.content].filter((other) => other && other !== content);
  return recordText({ root, content, earlier: earlier.length > 0 ? earlier.slice(-MAX_EARLIER) : undefined });
}

export function approvedRoots(): string[] {
  return readRecords(privatePath("approved"), approvalSchema).map(({ root }) => root);
}

/** Of the content, so that line endings and indentation need no new approval. */
export function fingerprint(source: string): string {
  return digest(JSON.stringify(JSON.parse(source)));
}
