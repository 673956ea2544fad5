import { digest } from '../../core/base/json.ts';
import { groupBy } from '../../core/base/lists.ts';
import { matcherOf, parseMatchers } from '../../core/base/matchers.ts';
import { DAY, toInstant, toTime, type Time } from '../../core/base/time.ts';
import { alertSignal } from '../../core/detect/alerts.ts';
import type { AlertBoard, Alertmanager } from '../../ports/alertmanager.ts';
import type { Clock } from '../../ports/clock.ts';

/** A rule that holds now. */
export interface ActiveAlert {
  labels: Record<string, string> & { alertname: string; namespace: string };
  summary: string;
}

interface WebhookAlert {
  status: 'firing' | 'resolved';
  labels: ActiveAlert['labels'];
  annotations: { summary: string };
  startsAt: string;
  endsAt: string;
  fingerprint: string;
}

/** As much of Alertmanager's webhook body as anything reads. */
export interface Notification {
  version: '4';
  status: 'firing' | 'resolved';
  alerts: WebhookAlert[];
}

const NOT_ENDED = '0001-01-01T00:00:00Z';
const RECEIVERS = ['pullcord'];

/** Remembers what is firing and what is silenced, and words each change as Alertmanager would. */
export class SimulatedAlertmanager implements Alertmanager {
  readonly #clock: Clock;
  #firing = new Map<string, WebhookAlert>();
  /** The fingerprints of those that the webhook has been told are firing. */
  #told = new Set<string>();
  readonly #silences: AlertBoard['silences'] = [];

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Takes matchers as `amtool` does, and gives a function that expires the silence. */
  silence(matchers: string, until: Time, by = 'oncall', comment = 'known'): () => void {
    const from = this.#clock.now();
    const silence = { matchers: parseMatchers(matchers), by, comment, from, until };
    this.#silences.push(silence);
    return () => void (silence.until = Math.min(silence.until, this.#clock.now()));
  }

  read(): Promise<AlertBoard> {
    const alerts = [...this.#firing.values()].map((alert) => {
      const signal = alertSignal('alertmanager', { ...alert, startedAt: toTime(alert.startsAt) });
      if (this.#isSilenced(alert)) signal.silenced = true;
      return { signal, receivers: RECEIVERS };
    });
    const board = { age: DAY, receivers: RECEIVERS, alerts, silences: this.#inForce() };
    return Promise.resolve(structuredClone(board));
  }

  /**
   * One body for each alert name and namespace in which something began or ended. Of a silenced alert
   * it tells neither, and one that outlasts its silence is told of with the start that it had.
   */
  notify(active: ActiveAlert[]): Notification[] {
    const [before, now] = [this.#firing, toInstant(this.#clock.now())];
    this.#firing = new Map();
    for (const { labels, summary } of active) {
      const fingerprint = digest(labels);
      const alert = {
        labels,
        annotations: { summary },
        startsAt: now,
        endsAt: NOT_ENDED,
        fingerprint,
      };
      this.#firing.set(fingerprint, before.get(fingerprint) ?? { status: 'firing', ...alert });
    }
    const began = [...this.#firing.values()].filter(
      (alert) => !this.#told.has(alert.fingerprint) && !this.#isSilenced(alert),
    );
    const ended = [...before.values()]
      .filter((alert) => !this.#firing.has(alert.fingerprint))
      .filter((alert) => this.#told.has(alert.fingerprint) && !this.#isSilenced(alert))
      .map((alert) => ({ ...alert, status: 'resolved' as const, endsAt: now }));
    const told = [...this.#told, ...began.map(({ fingerprint }) => fingerprint)];
    this.#told = new Set(told.filter((fingerprint) => this.#firing.has(fingerprint)));

    const changed = structuredClone([...began, ...ended]);
    const groups = groupBy(changed, ({ labels }) => `${labels.alertname} ${labels.namespace}`);
    return [...groups.values()].map((alerts) => {
      const status = alerts.some((each) => each.status === 'firing') ? 'firing' : 'resolved';
      return { version: '4', status, alerts };
    });
  }

  #inForce(): AlertBoard['silences'] {
    return this.#silences.filter(({ until }) => until > this.#clock.now());
  }

  #isSilenced({ labels }: WebhookAlert): boolean {
    return this.#inForce().some(({ matchers }) => matcherOf(matchers)(labels));
  }
}
