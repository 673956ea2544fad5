import type { Signal } from '../../../core/api/v1/incident.ts';
import { messageOf } from '../../../core/base/errors.ts';
import { digest, isObject } from '../../../core/base/json.ts';
import {
  DAY,
  formatTime,
  MINUTE,
  SECOND,
  type Duration,
  type Time,
} from '../../../core/base/time.ts';
import type { Environment } from '../../../core/config/settings.ts';
import type { LogSource } from '../../../core/config/telemetry-sources.ts';
import {
  ServiceLog,
  type Judgement,
  type ServiceLogState,
} from '../../../core/logs/service-log.ts';
import { Streams, type StreamsState } from '../../../core/logs/streams.ts';
import { SETTLE } from '../../../core/logs/watch.ts';
import { count } from '../../../core/metrics/measure.ts';
import type { LogBatch, LogStream, Origin } from '../../../ports/log-stream.ts';
import type { Look, Source, SourceKind } from '../source.ts';
import { ownerFinder, type Owner } from './log-owner.ts';
import { isCalm, logFingerprint, logSignal, severityOf } from './log-signal.ts';
import { errorOf } from './measure.ts';
import { RaisedSignals } from './raised.ts';
import { keyOf, runsIn, someOf, type LearnedPorts, type Scope } from './services.ts';

const EVERY: Duration = 30 * SECOND;
/** The cursor is saved with what was learned up to it, so a restart reads on from there. */
const SAVE_EVERY: Duration = 10 * MINUTE;
const FORGET_AFTER: Duration = 7 * DAY;
/** Limit: One log source learns the logs of this many services, and reports that it leaves out the rest. */
const MAX_LOGS = 200;
/** Limit: A log source raises this many signals for each service and severity, since more would bury the rest of the incident. */
const MAX_SIGNALS = 10;

/** `wanted` lets a reader that pays for each origin leave out those that are outside the scope. */
export type OpenLog = (
  source: LogSource,
  environment: Environment,
  cursor: unknown,
  wanted: (origin: Origin) => boolean,
) => LogStream;

interface Saved {
  of: string;
  cursor: unknown;
  streams: StreamsState;
  logs: [Owner, ServiceLogState][];
  dismissed: Signal[];
}

export function logSources(ports: LearnedPorts, open: OpenLog): SourceKind {
  return (config, environment) =>
    config.settings.sources.logs
      .filter((source) => runsIn(ports.environment, source))
      .map((source) => ({
        name: `logs/${source.name}`,
        settings: [source, environment, config.services, config.settings.redact],
        start(saved) {
          // What was normal for other lines is not normal for these.
          const of = digest({ ...source, environments: undefined, overlap: undefined });
          const kept = isObject(saved) && saved.of === of ? (saved as unknown as Saved) : undefined;
          const scope = { config, namespaces: environment.namespaces, services: source.services };
          return new Logs(ports, source, scope, { of, ...kept }, (wanted) =>
            open(source, environment, kept?.cursor, wanted),
          );
        },
      }));
}

class Logs implements Source {
  readonly #ports: LearnedPorts;
  readonly #source: LogSource;
  readonly #name: string;
  readonly #scope: Scope;
  readonly #stream: LogStream;
  readonly #of: string;
  readonly #ledger: RaisedSignals;
  readonly #streams: Streams;
  readonly #logs = new Map<string, { owner: Owner; log: ServiceLog; silent?: boolean }>();
  /** For signals that no open finding stands behind: how to count their pattern, and how long it has been calm. */
  readonly #strays = new Map<string, { ids: string[]; calm: Duration }>();
  #ownerOf: (origin: Origin) => Owner | undefined = () => undefined;
  #savedAt = -Infinity;

  constructor(
    ports: LearnedPorts,
    source: LogSource,
    scope: Scope,
    saved: Pick<Saved, 'of'> & Partial<Saved>,
    open: (wanted: (origin: Origin) => boolean) => LogStream,
  ) {
    [this.#ports, this.#source, this.#scope] = [ports, source, scope];
    this.#stream = open((origin) => this.#ownerOf(origin) !== undefined);
    [this.#name, this.#of] = [`logs/${source.name}`, saved.of];
    this.#ledger = new RaisedSignals(saved.dismissed);
    this.#streams = new Streams((key, entry) => this.#logs.get(key)?.log.add(entry), saved.streams);
    for (const [owner, state] of saved.logs ?? [])
      this.#logs.set(owner.key, { owner, log: new ServiceLog(state.heardAt, state) });
  }

  async look(firing: Signal[]): Promise<Look> {
    const { clock, listServices } = this.#ports;
    // On the half minute, so that two looks are never just short of a minute apart.
    const now = Math.floor(clock.now() / EVERY) * EVERY;
    const dismissed = this.#ledger.follow(firing);
    const { services, problems, isGone } = await listServices(this.#scope);
    const placed = this.#source.type === 'pods' ? {} : this.#source;
    this.#ownerOf = ownerFinder(services, this.#scope, placed);
    for (const { service, labels } of firing)
      this.#admit(
        {
          key: service ? keyOf(service) : (labels.namespace ?? ''),
          service,
          namespace: labels.namespace,
        },
        now,
      );
    for (const gone of this.#ledger.endGone(isGone, now)) this.#logs.delete(keyOf(gone));

    let batch: LogBatch;
    try {
      batch = await this.#stream.read(now);
    } catch (error) {
      // Not thrown, since that would start this source again from its last save.
      return {
        signals: this.#ledger.take(),
        error: errorOf([messageOf(error)]),
        next: now + EVERY,
      };
    }
    const counts = this.#learn(batch, now);
    if (counts['lines past the limit of services'])
      problems.push(
        `Only ${MAX_LOGS} services' logs are learned. Share them among several sources.`,
      );

    const unread = new Set(
      batch.failures.map(({ origin }) => origin && this.#ownerOf(origin)?.key),
    );
    if (!batch.more) this.#streams.flushQuiet();
    for (const [key, { log }] of this.#logs) {
      if (batch.upTo !== undefined && !unread.has(key)) await this.#judge(key, batch.upTo);
      if (now > log.heardAt + FORGET_AFTER) this.#logs.delete(key);
    }

    const due = dismissed.length > 0 || now >= this.#savedAt + SAVE_EVERY;
    return {
      signals: this.#ledger.take(),
      cursor: batch.upTo === undefined ? undefined : this.#describe(batch.upTo),
      counts,
      error: errorOf([...batch.failures.map(({ reason }) => reason), ...problems]),
      save: due ? this.#save(now) : undefined,
      next: batch.more ? clock.now() : now + EVERY,
    };
  }

  #admit(owner: Owner, now: Time): boolean {
    if (!this.#logs.has(owner.key) && this.#logs.size < MAX_LOGS)
      this.#logs.set(owner.key, { owner, log: new ServiceLog(now) });
    return this.#logs.has(owner.key);
  }

  #learn({ lines, late, gaps }: LogBatch, now: Time): Record<string, number> {
    let [unowned, refused] = [0, 0];
    for (const { text, stream, origin } of lines) {
      const owner = this.#ownerOf(origin);
      if (!owner) continue;
      if (!owner.service) unowned++;
      if (this.#admit(owner, now)) this.#streams.push(stream, owner.key, text);
      else refused++;
    }
    const broken =
      gaps === 'everywhere' ? [...this.#logs.keys()] : gaps.map((gap) => this.#ownerOf(gap)?.key);
    for (const key of broken) if (key !== undefined) this.#logs.get(key)?.log.noteGap();
    return {
      'late lines': late,
      gaps: gaps === 'everywhere' ? 1 : gaps.length,
      'lines of no service': unowned,
      'lines past the limit of services': refused,
    };
  }

  async #judge(key: string, at: Time): Promise<void> {
    const kept = this.#logs.get(key);
    const judgement = kept?.log.judge(at);
    if (!kept || !judgement || judgement.kind === 'too-soon') return;
    const { owner, log } = kept;
    kept.silent = judgement.kind === 'unmeasured' && log.heardAt < at && log.isWarm();
    if (judgement.kind !== 'judged') return;

    const fingerprintOf = (id: string): string => logFingerprint(this.#name, owner, id);
    for (const id of judgement.ended) this.#ledger.end(fingerprintOf(id), at);
    const open = log.open().sort((a, b) => b.confidence - a.confidence);
    const own = this.#ledger
      .entries()
      .filter(({ signal }) => signal.fingerprint === fingerprintOf(String(signal.facts?.pattern)));
    for (const { signal } of own)
      if (!open.some(({ id }) => id === signal.facts?.pattern))
        this.#followStray(signal, log, judgement, at);

    const said = own
      .filter(({ status }) => status !== 'dismissed')
      .map(({ signal }) => signal.severity);
    for (const finding of open) {
      const severity = severityOf(finding);
      const full = said.filter((other) => other === severity).length >= MAX_SIGNALS;
      if (full || this.#ledger.get(fingerprintOf(finding.id))) continue;
      const { redact } = this.#scope.config.settings;
      this.#ledger.raise(await logSignal(this.#name, owner, finding, redact));
      said.push(severity);
    }
  }

  /** Such as one that another replica raised. To this one, its pattern may look normal. */
  #followStray(
    signal: Signal,
    log: ServiceLog,
    judged: Judgement & { kind: 'judged' },
    at: Time,
  ): void {
    const { fingerprint, facts } = signal;
    const stray = this.#strays.get(fingerprint) ?? {
      ids: [...new Set([String(facts?.pattern), log.idOf(String(facts?.template))])],
      calm: 0,
    };
    const rate = stray.ids.reduce((sum, id) => sum + judged.rateOf(id), 0);
    stray.calm = isCalm(signal, rate) ? stray.calm + judged.length : 0;
    this.#strays.set(fingerprint, stray);
    if (stray.calm >= SETTLE) this.#ledger.end(fingerprint, at);
  }

  #describe(upTo: Time): string {
    const logs = [...this.#logs.values()];
    const warming = logs.filter(({ log }) => !log.isWarm()).length;
    const silent = logs.flatMap(({ owner, silent }) => (silent ? (owner.service?.name ?? []) : []));
    return [
      formatTime(upTo),
      `lines from ${count(logs.filter(({ owner }) => owner.service).length, 'service')}`,
      ...(warming > 0 ? [`${warming} warming up`] : []),
      ...(silent.length > 0 ? [`none now from ${someOf(silent)}`] : []),
    ].join(', ');
  }

  #save(now: Time): Saved {
    this.#savedAt = now;
    for (const fingerprint of this.#strays.keys())
      if (!this.#ledger.get(fingerprint)) this.#strays.delete(fingerprint);
    return {
      of: this.#of,
      cursor: this.#stream.cursor(),
      streams: this.#streams.snapshot(),
      logs: [...this.#logs.values()].map(({ owner, log }) => [owner, log.snapshot()]),
      dismissed: this.#ledger.dismissed(),
    };
  }
}
