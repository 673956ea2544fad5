import type { Signal } from '../../../core/api/v1/incident.ts';
import { messageOf } from '../../../core/base/errors.ts';
import { digest, isObject } from '../../../core/base/json.ts';
import { count, someOf } from '../../../core/base/text.ts';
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
import type { LogBatch, LogStream, Origin } from '../../../ports/log-stream.ts';
import type { Look, Source, SourceKind } from '../source.ts';
import { ownerFinder, type Owner } from './log-owner.ts';
import { isCalm, logFingerprint, logSignal, severityOf } from './log-signal.ts';
import { errorOf } from './measure.ts';
import { RaisedSignals } from './raised.ts';
import { keyOf, runsIn, type LearnedPorts, type Scope } from './services.ts';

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
          const scope = { config, namespaces: environment.namespaces, services: source.services };
          return watchLogs(ports, source, scope, saved, (cursor, wanted) =>
            open(source, environment, cursor, wanted),
          );
        },
      }));
}

function watchLogs(
  { clock, listServices }: LearnedPorts,
  source: LogSource,
  scope: Scope,
  saved: unknown,
  open: (cursor: unknown, wanted: (origin: Origin) => boolean) => LogStream,
): Source {
  const name = `logs/${source.name}`;
  // What was normal for other lines is not normal for these.
  const of = digest({ ...source, environments: undefined, overlap: undefined });
  const earlier = isObject(saved) && saved.of === of ? (saved as unknown as Saved) : undefined;
  let ownerOf: (origin: Origin) => Owner | undefined = () => undefined;
  const reader = open(earlier?.cursor, (origin) => ownerOf(origin) !== undefined);
  const raised = new RaisedSignals(earlier?.dismissed);
  const logs = new Map<string, { owner: Owner; log: ServiceLog; silent?: boolean }>();
  const streams = new Streams((key, entry) => logs.get(key)?.log.add(entry), earlier?.streams);
  for (const [owner, state] of earlier?.logs ?? [])
    logs.set(owner.key, { owner, log: new ServiceLog(state.heardAt, state) });
  /** For signals that no open finding stands behind: how to count their pattern, and how long it has been calm. */
  const orphans = new Map<string, { ids: string[]; calm: Duration }>();
  let savedAt = -Infinity;

  async function look(firing: Signal[]): Promise<Look> {
    // On the half minute, so that two looks are never just short of a minute apart.
    const now = Math.floor(clock.now() / EVERY) * EVERY;
    const dismissed = raised.follow(firing);
    const { services, problems, isGone } = await listServices(scope);
    const placed = source.type === 'pods' ? {} : source;
    ownerOf = ownerFinder(services, scope, placed);
    for (const { service, labels } of firing) {
      const { namespace } = labels;
      admit({ key: service ? keyOf(service) : (namespace ?? ''), service, namespace }, now);
    }
    for (const gone of raised.endGone(isGone, now)) logs.delete(keyOf(gone));

    let batch: LogBatch;
    try {
      batch = await reader.read(now);
    } catch (error) {
      // Not thrown, since that would start this source again from its last save.
      return { signals: raised.take(), error: errorOf([messageOf(error)]), next: now + EVERY };
    }
    const counts = learn(batch, now);
    if (counts['lines past the limit of services'])
      problems.push(
        `Only ${MAX_LOGS} services' logs are learned. Share them among several sources.`,
      );

    const unread = new Set(batch.failures.map(({ origin }) => origin && ownerOf(origin)?.key));
    if (!batch.more) streams.flushQuiet();
    for (const [key, { log }] of logs) {
      if (batch.upTo !== undefined && !unread.has(key)) await judge(key, batch.upTo);
      if (now > log.heardAt + FORGET_AFTER) logs.delete(key);
    }

    const due = dismissed.length > 0 || now >= savedAt + SAVE_EVERY;
    return {
      signals: raised.take(),
      cursor: batch.upTo === undefined ? undefined : describe(batch.upTo),
      counts,
      error: errorOf([...batch.failures.map(({ reason }) => reason), ...problems]),
      save: due ? save(now) : undefined,
      next: batch.more ? clock.now() : now + EVERY,
    };
  }

  function admit(owner: Owner, now: Time): boolean {
    if (!logs.has(owner.key) && logs.size < MAX_LOGS)
      logs.set(owner.key, { owner, log: new ServiceLog(now) });
    return logs.has(owner.key);
  }

  function learn({ lines, late, gaps }: LogBatch, now: Time): Record<string, number> {
    let [unowned, refused] = [0, 0];
    for (const { text, stream, origin } of lines) {
      const owner = ownerOf(origin);
      if (!owner) continue;
      if (!owner.service) unowned++;
      if (admit(owner, now)) streams.push(stream, owner.key, text);
      else refused++;
    }
    const broken = gaps === 'everywhere' ? [...logs.keys()] : gaps.map((gap) => ownerOf(gap)?.key);
    for (const key of broken) if (key !== undefined) logs.get(key)?.log.noteGap();
    return {
      'late lines': late,
      gaps: gaps === 'everywhere' ? 1 : gaps.length,
      'lines of no service': unowned,
      'lines past the limit of services': refused,
    };
  }

  async function judge(key: string, at: Time): Promise<void> {
    const kept = logs.get(key);
    const judgement = kept?.log.judge(at);
    if (!kept || !judgement || judgement.kind === 'too-soon') return;
    const { owner, log } = kept;
    kept.silent = judgement.kind === 'unmeasured' && log.heardAt < at && log.isWarm();
    if (judgement.kind !== 'judged') return;

    const fingerprintOf = (id: string): string => logFingerprint(name, owner, id);
    for (const id of judgement.ended) raised.end(fingerprintOf(id), at);
    const findings = log.open().sort((a, b) => b.confidence - a.confidence);
    const own = raised
      .entries()
      .filter(({ signal }) => signal.fingerprint === fingerprintOf(String(signal.facts?.pattern)));
    for (const { signal } of own)
      if (!findings.some(({ id }) => id === signal.facts?.pattern))
        followOrphan(signal, log, judgement, at);

    const said = own
      .filter(({ status }) => status !== 'dismissed')
      .map(({ signal }) => signal.severity);
    for (const finding of findings) {
      const severity = severityOf(finding);
      const full = said.filter((other) => other === severity).length >= MAX_SIGNALS;
      if (full || raised.get(fingerprintOf(finding.id))) continue;
      const { redact } = scope.config.settings;
      raised.raise(await logSignal(name, owner, finding, redact));
      said.push(severity);
    }
  }

  /** Such as one that another replica raised. To this one, its pattern may look normal. */
  function followOrphan(
    signal: Signal,
    log: ServiceLog,
    judged: Judgement & { kind: 'judged' },
    at: Time,
  ): void {
    const { fingerprint, facts } = signal;
    const orphan = orphans.get(fingerprint) ?? {
      ids: [...new Set([String(facts?.pattern), log.idOf(String(facts?.template))])],
      calm: 0,
    };
    const rate = orphan.ids.reduce((sum, id) => sum + judged.rateOf(id), 0);
    orphan.calm = isCalm(signal, rate) ? orphan.calm + judged.length : 0;
    orphans.set(fingerprint, orphan);
    if (orphan.calm >= SETTLE) raised.end(fingerprint, at);
  }

  function describe(upTo: Time): string {
    const all = [...logs.values()];
    const warming = all.filter(({ log }) => !log.isWarm()).length;
    const silent = all.flatMap(({ owner, silent }) => (silent ? (owner.service?.name ?? []) : []));
    return [
      formatTime(upTo),
      `lines from ${count(all.filter(({ owner }) => owner.service).length, 'service')}`,
      ...(warming > 0 ? [`${warming} warming up`] : []),
      ...(silent.length > 0 ? [`none now from ${someOf(silent, 5)}`] : []),
    ].join(', ');
  }

  function save(now: Time): Saved {
    savedAt = now;
    for (const fingerprint of orphans.keys())
      if (!raised.get(fingerprint)) orphans.delete(fingerprint);
    return {
      of,
      cursor: reader.cursor(),
      streams: streams.snapshot(),
      logs: [...logs.values()].map(({ owner, log }) => [owner, log.snapshot()]),
      dismissed: raised.dismissed(),
    };
  }

  return { look };
}
