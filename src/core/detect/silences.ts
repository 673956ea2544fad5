import type { ServiceRef, Signal } from '../api/v1/incident.ts';
import type { Quiet } from '../api/v1/mute.ts';
import { matcherOf, type Matcher } from '../base/matchers.ts';
import { MINUTE, SECOND, toTime, type Time } from '../base/time.ts';
import { labelsFor, type LabelMeanings } from '../config/alert-sources.ts';
import { couldOwn } from '../kinds/generated-names.ts';
import { WEBHOOK } from './alerts.ts';
import { subjectOf, type Subject } from './subject.ts';

// Alertmanager says which of its own alerts are silenced. This says what a silence means for the
// signals of other sources, which Alertmanager never sees.

type Labels = Record<string, string>;

/** Limit: A signal is the same trouble as a silenced alert on its service if it began up to this long before or after, with no change between. */
const SAME_TROUBLE = 15 * MINUTE;

/** A change this soon after an alert began may be its cause, as seen by another clock. */
const CLOCK_SKEW = 30 * SECOND;

/** Limit: When a silence names a service and an alert that is not firing, other signals wait this long for that alert. */
const AWAIT_ALERT = 2 * MINUTE;

/** The labels by which people's alerts usually name a service. */
const SERVICE_LABELS = ['service', 'service_name', 'app', 'app_kubernetes_io_name', 'job'];

/** Labels that say what is wrong, and not with whom. */
const OF_THE_RULE = ['alertname', 'severity'];

/** What an environment's alerts have in common. */
export interface Labelling {
  /** Such as `cluster`, which the environment's matchers ask for. */
  common: Labels;
  meanings: LabelMeanings;
}

/** An alert that fires, or whose rule holds and is waiting out its `for`. */
export type Alerting = Pick<Signal, 'labels' | 'severity' | 'startedAt'>;

function labelsOf(service: ServiceRef | undefined, { common, meanings }: Labelling): Labels {
  if (!service) return common;
  const { kind, namespace, name } = service.workload;
  const each = (labels: string[], value: string): Labels =>
    Object.fromEntries(labels.map((label) => [label, value]));
  return {
    ...common,
    ...each(['namespace', ...labelsFor(meanings, 'namespace')], namespace),
    ...each([...SERVICE_LABELS, ...labelsFor(meanings, 'service')], service.name),
    ...each([kind.toLowerCase(), 'workload', ...labelsFor(meanings, kind)], name),
    // It stands for all of its pods, so a pattern for those matches and one pod's name does not.
    pod: `${name}-*`,
  };
}

function isAbout({ candidates }: Subject, { name: service, workload }: ServiceRef): boolean {
  return candidates.some(
    ({ kind, name, namespace = workload.namespace }) =>
      namespace === workload.namespace &&
      (kind === 'Pod' ? couldOwn(workload, name) : name === workload.name || name === service),
  );
}

function changedAt({ facts }: Signal): Time {
  return typeof facts?.changedAt === 'string' ? toTime(facts.changedAt) : -Infinity;
}

/** One silence that is in force, beside the alerts that it matches. */
export class Silence {
  readonly quiet: Quiet;
  /** As Alertmanager would judge these labels. */
  readonly matches: (labels: Labels) => boolean;
  readonly #matchesSubject: (labels: Labels) => boolean;
  readonly #alertNames: string[];
  readonly #labelling: Labelling;
  readonly #alerts: (Alerting & { subject: Subject })[];

  constructor(quiet: Quiet, matchers: Matcher[], alerts: Alerting[], labelling: Labelling) {
    this.quiet = quiet;
    this.matches = matcherOf(matchers);
    this.#matchesSubject = matcherOf(matchers.filter(({ label }) => !OF_THE_RULE.includes(label)));
    this.#alertNames = matchers.flatMap(({ label, operator, value }) =>
      label === 'alertname' && operator === '=' ? value : [],
    );
    this.#labelling = labelling;
    this.#alerts = alerts
      .filter(({ labels }) => this.matches(labels))
      .map((alert) => ({ ...alert, subject: subjectOf(alert.labels, labelling.meanings) }));
  }

  /** Whether it is for all of a service, whatever is wrong with that. */
  isForAllOf(service: ServiceRef): boolean {
    return this.matches(labelsOf(service, this.#labelling));
  }

  /** Whether it would match the signal, had an alert rule raised that. */
  matchesSignal({ source, name, severity, labels, service }: Signal): boolean {
    if (source === 'alertmanager') return this.matches(labels);
    // The usual rules have longer names for the same things, as KubePodCrashLooping is.
    const alertname =
      (isOwn(source) && this.#alertNames.find((each) => each.includes(name))) || name;
    return this.matches({ ...labelsOf(service, this.#labelling), alertname, severity, ...labels });
  }

  /**
   * Whether one of Pullcord's own signals is another view of something on `service` that it matches.
   * `others` are the signals of the same incident.
   */
  isSameTrouble(signal: Signal, service: ServiceRef, others: Signal[]): boolean {
    if (!isOwn(signal.source)) return false;
    const beside = others.filter((other) => other.service?.name === service.name);
    const silenced = [
      ...this.#alertsOn(service),
      ...beside.filter((other) => other.endedAt === undefined && this.matchesSignal(other)),
    ];
    const changes = [signal, ...beside].map(changedAt).filter((at) => at <= signal.startedAt);
    return silenced.some(
      ({ severity, startedAt }) =>
        (severity !== 'info' || signal.severity === 'info') &&
        Math.abs(signal.startedAt - startedAt) <= SAME_TROUBLE &&
        changes.every((at) => at <= startedAt + CLOCK_SKEW),
    );
  }

  /** Pullcord's own sources are often quicker than the alert that someone has silenced in advance. */
  awaitsAlertOn({ source, service, startedAt }: Signal, others: Signal[], now: Time): boolean {
    if (!service || !isOwn(source) || now >= startedAt + AWAIT_ALERT) return false;
    const named = (one: ServiceRef): boolean =>
      this.#matchesSubject(labelsOf(one, this.#labelling));
    const neighbour = { name: '', workload: { ...service.workload, name: '' } };
    const hasFired =
      this.#alertsOn(service).length > 0 || others.some((other) => this.matchesSignal(other));
    return named(service) && !named(neighbour) && !hasFired;
  }

  #alertsOn(service: ServiceRef): Alerting[] {
    return this.#alerts.filter(({ subject }) => isAbout(subject, service));
  }
}

/** Someone else's alert has a rule and an audience of its own, so only a match quiets it. */
function isOwn(source: string): boolean {
  return source !== 'alertmanager' && !source.startsWith(WEBHOOK);
}
