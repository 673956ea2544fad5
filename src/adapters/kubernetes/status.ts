import { z } from 'zod';
import { Refusal, Throttled } from '../../core/base/errors.ts';
import { unique } from '../../core/base/lists.ts';
import { textsAt } from '../../core/base/select.ts';
import { SECOND } from '../../core/base/time.ts';
import type { ApiResponse } from './api-server.ts';

const Status = z.object({
  kind: z.literal('Status'),
  status: z.string().optional(),
  message: z.string().optional(),
  details: z
    .object({ name: z.string().optional(), causes: z.array(z.unknown()).optional() })
    .optional(),
});

const REFUSED = [400, 403, 405, 413, 415, 422];

/** An admission webhook chooses its own status code, so only the wording marks its denial. */
const WEBHOOK_DENIAL = /^admission webhook ".*" denied the request/;

function statusObjectIn(response: ApiResponse): z.infer<typeof Status> | undefined {
  return Status.safeParse(response.body).data;
}

function isWebhookDenial(response: ApiResponse): boolean {
  return WEBHOOK_DENIAL.test(statusObjectIn(response)?.message ?? '');
}

/** A 404 that names no object comes from a wrong address, and says nothing about the object. */
export function isAbsent(response: ApiResponse): boolean {
  return response.code === 404 && statusObjectIn(response)?.details?.name !== undefined;
}

export function isConflict(response: ApiResponse): boolean {
  return (response.code === 409 || isAbsent(response)) && !isWebhookDenial(response);
}

export function isDeleted(response: ApiResponse): boolean {
  return statusObjectIn(response)?.status === 'Success';
}

/** A failed `test` and a path that does not exist both give this same answer, with no cause. */
export function isUnappliedPatch(response: ApiResponse): boolean {
  const causes = statusObjectIn(response)?.details?.causes ?? [];
  return response.code === 422 && causes.length === 0 && !isWebhookDenial(response);
}

/** What RBAC says names an account and a resource, and nothing that was sent. */
const NO_PERMISSION = /^\S+ (?:"[^"]*" )?is forbidden: User "[^"]*" cannot \w+ resource "[^"]*"/;

/** A webhook or a policy can quote any part of a value, in any encoding, so no words are passed on. */
function withoutWords(response: ApiResponse): string {
  const [lacking] = NO_PERMISSION.exec(statusObjectIn(response)?.message ?? '') ?? [];
  if (lacking !== undefined) return lacking;
  const fields = unique(textsAt(response.body, 'details.causes.*.field')).filter((field) =>
    /^(?:metadata|spec|data|binaryData)\b[\w./[\]-]*$/.test(field),
  );
  const where = fields.length > 0 ? ` about ${fields.join(', ')}` : '';
  const who = isWebhookDenial(response) ? 'an admission webhook' : 'the server';
  return `what ${who} said${where} is left out, since it could quote a sealed value`;
}

/** `doing` completes "Kubernetes refused to …". */
export function failure(response: ApiResponse, doing: string, sealed = false): Error {
  const { code, retryAfter } = response;
  const reason = sealed
    ? withoutWords(response)
    : withoutObject(statusObjectIn(response)?.message ?? 'the answer was not understood');
  if (REFUSED.includes(code) || isWebhookDenial(response)) {
    return new Refusal(`Kubernetes refused to ${doing}: ${reason}`);
  }
  const message = `Could not ${doing} (HTTP ${code}): ${reason}`;
  const delay = (Number(retryAfter) || 1) * SECOND;
  if (code === 429) return new Throttled(message, Date.now() + delay, delay);
  // Not a refusal, since a token that is being rotated gets the same answer for a moment.
  if (code === 401) return new Error(`${message}. Renew the credentials of this context.`);
  return new Error(message);
}

/** The server quotes all of an object or a part that it cannot decode or change, environment values too. */
function withoutObject(message: string): string {
  return message.replace(/Invalid value: (?:"\{.*\}"|[^\s"{]*\{.*\}\]?): /s, '');
}
