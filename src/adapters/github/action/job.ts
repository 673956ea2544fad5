import { appendFile, readFile } from 'node:fs/promises';
import { z } from 'zod';
import { Oid } from '../../../core/api/v1/fields.ts';
import { UserError } from '../../../core/base/errors.ts';
import { parseAddress } from '../address.ts';
import { tokenClient, type Client } from '../client.ts';
import type { RateLimitOptions } from '../rate-limit.ts';

// What the runner gives a job, and what it takes back.

export type Variables = Record<string, string | undefined>;

/** Only a prompt to look: whatever is decided is read afresh. */
export type Trigger =
  | { kind: 'pull'; commit: Oid; number: number }
  | { kind: 'queue'; commit: Oid; parent: Oid; ref: string };

const PullEvent = z
  .object({ pull_request: z.object({ number: z.int(), head: z.object({ sha: Oid }) }) })
  .transform(({ pull_request: { number, head } }): Trigger => {
    return { kind: 'pull', commit: head.sha, number };
  });

const QueueEvent = z
  .object({ merge_group: z.object({ head_sha: Oid, base_sha: Oid, head_ref: z.string() }) })
  .transform(({ merge_group: { head_sha, base_sha, head_ref } }): Trigger => {
    return { kind: 'queue', commit: head_sha, parent: base_sha, ref: head_ref };
  });

const EVENTS = new Map<string, z.ZodType<Trigger>>([
  ['pull_request_target', PullEvent],
  ['pull_request', PullEvent],
  ['pull_request_review', PullEvent],
  ['merge_group', QueueEvent],
]);

function required(variables: Variables, name: string): string {
  const value = variables[name];
  if (!value) throw new UserError(`${name} is not set. Run this through action.yml.`);
  return value;
}

export async function readTrigger(variables: Variables): Promise<Trigger> {
  const name = required(variables, 'GITHUB_EVENT_NAME');
  const schema = EVENTS.get(name);
  if (!schema)
    throw new UserError(`The Action runs on ${[...EVENTS.keys()].join(', ')}, and not on ${name}.`);
  const text = await readFile(required(variables, 'GITHUB_EVENT_PATH'), 'utf8');
  const event = schema.safeParse(JSON.parse(text));
  if (!event.success) throw new UserError(`The ${name} event names no commit to decide.`);
  return event.data;
}

/** The event has no pull request in it. Only the name of the queue's branch does. */
export function pullNumberOf(trigger: Trigger): number {
  if (trigger.kind === 'pull') return trigger.number;
  const [, number] = /(?:^|\/)gh-readonly-queue\/.+\/pr-(\d+)-[0-9a-f]+$/.exec(trigger.ref) ?? [];
  if (number === undefined)
    throw new UserError(`The merge queue's branch ${trigger.ref} names no pull request.`);
  return Number(number);
}

export function jobClient(variables: Variables, rateLimit: RateLimitOptions): Client {
  const address = parseAddress(
    `${required(variables, 'GITHUB_SERVER_URL')}/${required(variables, 'GITHUB_REPOSITORY')}`,
    required(variables, 'GITHUB_API_URL'),
  );
  return tokenClient(address, required(variables, 'PULLCORD_TOKEN'), rateLimit);
}

export async function appendToRunnerFile(
  variables: Variables,
  file: 'GITHUB_STEP_SUMMARY' | 'GITHUB_OUTPUT',
  text: string,
): Promise<void> {
  const path = variables[file];
  if (path) await appendFile(path, `${text}\n`);
}
