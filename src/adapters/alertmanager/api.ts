import { z } from 'zod';
import { TooLarge } from '../../core/base/errors.ts';
import { limitValues } from '../../core/base/json-bytes.ts';
import type { Matcher } from '../../core/base/matchers.ts';
import { SECOND, type Time } from '../../core/base/time.ts';
import { alertSignal, END_OF_TIME, Timestamp } from '../../core/detect/alerts.ts';
import { addressesIn, Labels, List } from '../../core/detect/notification.ts';
import type { AlertBoard, Alertmanager } from '../../ports/alertmanager.ts';
import { monitoringServer, suspectOf, type Access } from '../system/http/monitoring-server.ts';
import { parseJson } from '../system/http/read-answer.ts';

const TIME_LIMIT = 15 * SECOND;
/** Limit: A larger answer from Alertmanager fails the request. */
const MAX_ANSWER_MIB = 128;
/** Enough for 100,000 alerts. */
const MAX_VALUES = 3_500_000;

const Receiver = z.object({ name: z.string() });
const Receivers = List.transform((list) => list.map((item) => Receiver.parse(item).name));
const Status = z.object({ uptime: Timestamp });
const Held = z.object({
  labels: Labels,
  annotations: Labels.nullish(),
  startsAt: Timestamp,
  receivers: Receivers,
  status: z.object({ state: z.string() }),
});

/** Versions before 0.22 have no `isEqual`, since they have no negative matchers. */
const HeldMatcher = z
  .object({
    name: z.string(),
    value: z.string(),
    isRegex: z.boolean(),
    isEqual: z.boolean().default(true),
  })
  .transform(({ name, value, isRegex, isEqual }): Matcher => {
    const operator = isRegex ? (isEqual ? '=~' : '!~') : isEqual ? '=' : '!=';
    return { label: name, operator, value };
  });
const HeldSilence = z.object({
  matchers: z.array(HeldMatcher),
  createdBy: z.string().default(''),
  comment: z.string().default(''),
  startsAt: Timestamp,
  // A silence that is meant never to end can end later than a record can say.
  endsAt: Timestamp.catch(END_OF_TIME - 1),
  status: z.object({ state: z.string() }),
});

/** Alertmanager also lists those that are still to start, and for some days those that have expired. */
function silenceOf(held: unknown): AlertBoard['silences'] {
  const { matchers, createdBy, comment, startsAt, endsAt, status } = HeldSilence.parse(held);
  return status.state === 'active'
    ? [{ matchers, by: createdBy, comment, from: startsAt, until: endsAt }]
    : [];
}

function alertOf(held: unknown): AlertBoard['alerts'][number] {
  const { startsAt, status, receivers, ...alert } = Held.parse(held);
  const signal = alertSignal('alertmanager', {
    ...alert,
    addresses: addressesIn(held),
    startedAt: startsAt,
  });
  return {
    signal: { ...signal, ...(status.state === 'suppressed' && { silenced: true }) },
    receivers,
  };
}

export function connectAlertmanager(url: string, access: Access = {}): Alertmanager {
  const limits = { timeLimit: TIME_LIMIT, limitMiB: MAX_ANSWER_MIB };
  const { name: source, request } = monitoringServer('Alertmanager', { url, ...access, ...limits });

  async function get<T>(path: string, read: (json: unknown) => T): Promise<{ data: T; at: Time }> {
    const { response, text } = await request(`/api/v2/${path}`);
    const at = Date.parse(response.headers.get('date') ?? '') || Date.now();
    try {
      limitValues(Buffer.from(text), MAX_VALUES);
      if (response.ok) return { data: read(parseJson(text)), at };
    } catch (error) {
      if (error instanceof TooLarge)
        throw new Error(`The request to ${source} failed: ${error.message}`, { cause: error });
      if (!(error instanceof z.ZodError)) throw error;
    }
    const { status } = response;
    throw new Error(`${source} gave no ${path} (HTTP ${status}). Check its ${suspectOf(status)}.`);
  }

  return {
    async read() {
      const [alerts, receivers, silences] = await Promise.all([
        get('alerts', (json) => List.parse(json).map(alertOf)),
        get('receivers', (json) => Receivers.parse(json)),
        get('silences', (json) => List.parse(json).flatMap(silenceOf)),
      ]);
      // Asked last, so that a restart in between makes it look young rather than empty.
      const status = await get('status', (json) => Status.parse(json));
      return {
        age: Math.max(0, status.at - status.data.uptime),
        receivers: receivers.data,
        alerts: alerts.data,
        silences: silences.data,
      };
    },
  };
}
