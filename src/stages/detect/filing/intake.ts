import { sum } from '../../../core/base/lists.ts';
import {
  highestSeverity,
  isMoreSevere,
  MAX_PASSED_OVER,
  Turns,
  type Severity,
} from '../../../core/base/severity.ts';
import type { Config } from '../../../core/config/config.ts';
import { asReport, type Located, type Report } from '../../../core/detect/intake.ts';
import type { Backlog, Batch } from '../../../ports/spool.ts';
import { DONE, waitUntil, type Controller, type StepResult } from '../../../runtime/queue.ts';
import type { StageContext } from '../../../runtime/stage.ts';
import { alertLocator } from '../locate/locator.ts';
import { fileReports, type Filing } from './file.ts';
import type { RepeatedEnds } from './repeated-ends.ts';
import { openDrops, openSorter, type Sorted } from './sort.ts';

/** About the most that one commit takes on, since a more severe alert must wait while one is built. */
const COMMIT = { alerts: 5000, newIncidents: 250 };

/** So few are filed together whatever their severities, which lets a cascade's alerts find each other. */
const FEW = 100;

/** One commit's worth of filing. */
interface Turn {
  /** Lesser alerts are left for later. */
  least: Severity;
  /** What its push counts as. It makes way for anything more severe. */
  priority: Severity;
  interruption: AbortController;
}

/** Moves alerts from the spool to git, the most severe first. */
export function fileAlerts(context: StageContext, ends: RepeatedEnds): Controller {
  const { environment, store, spool, clock } = context;
  const { cluster, telemetry } = context.sources;
  const [turns, drops] = [new Turns(), openDrops(context)];
  const locator = alertLocator(cluster, telemetry, clock);
  let current: Turn | undefined;
  let interruptions = 0;
  /** Once a turn has filed nothing: how many alerts have been tried in vain since, from the front. */
  let stuck: number | undefined;

  function nextTurn({ alerts, severities }: Backlog): Turn {
    // Severe alerts that cannot be filed must not keep the turn from those that can.
    const least = alerts <= FEW || stuck !== undefined ? 'info' : turns.next(severities);
    const priority = interruptions < MAX_PASSED_OVER ? highestSeverity(severities) : 'critical';
    return { least, priority, interruption: new AbortController() };
  }

  async function makeWay(turn: Turn): Promise<void> {
    const { severities } = await spool.backlog();
    if (isMoreSevere(highestSeverity(severities), turn.priority)) turn.interruption.abort();
  }

  async function file(reports: Located[], config: Config, turn: Turn): Promise<Filing> {
    let filing: Filing = { commits: [], left: [], damage: [], repeated: [] };
    if (reports.length === 0) return filing;
    const { signal } = turn.interruption;
    signal.throwIfAborted();
    await store.write(
      turn.priority,
      async (tip) => {
        filing = await fileReports(tip, config, reports, clock.now(), signal);
        return filing.commits;
      },
      signal,
    );
    return filing;
  }

  /**
   * A batch that went ahead of others is filed again in its turn. That changes nothing, unless they
   * hold earlier reports of its alerts under another severity, which it then follows as it should.
   */
  async function release(
    taken: (Batch & Sorted)[],
    { least }: Turn,
    kept: Set<Report>,
    config: Config,
  ): Promise<void> {
    const done = [];
    for (const batch of taken) {
      const lesser = batch.reports
        .map(({ signal }) => signal.severity)
        .filter((severity) => isMoreSevere(least, severity));
      const isFiled = batch.located.some((report) => !kept.has(report));
      if ((batch.ahead && isFiled) || lesser.length > 0)
        await spool.demote(batch.id, highestSeverity(lesser));
      else done.push(batch);
    }
    await spool.remove(done.map(({ id }) => id));
    const dropped = done.flatMap((batch) => batch.dropped);
    await drops.note(dropped, config);
  }

  async function take(turn: Turn, backlog: Backlog): Promise<StepResult> {
    const batches = await spool.oldest(COMMIT.alerts, turn.least);
    // All that were chosen turned out to be damaged, or to be of a lesser severity once they were cut.
    if (batches.length === 0) return turn.least === 'info' ? DONE : waitUntil(clock.now());
    const { config } = await store.latest.rules();
    const [search, dropOf] = [locator(config, environment), drops.judge(config)];
    const sorter = await openSorter(context, config, search, dropOf, turn.interruption.signal);
    const taken: (Batch & Sorted)[] = [];
    for (const batch of batches) {
      if (sorter.newIncidents >= COMMIT.newIncidents) break;
      const due = batch.reports.filter(({ signal }) => !isMoreSevere(turn.least, signal.severity));
      taken.push({ ...batch, ...(await sorter.sort(due)) });
    }
    const located = taken.flatMap((batch) => batch.located);
    located.sort((a, b) => a.receivedAt - b.receivedAt);
    const { commits, left, damage, repeated } = await file(located, config, turn);

    const kept = [...taken.flatMap(({ waiting }) => waiting), ...left];
    const tried = sum(taken.map(({ reports }) => reports.length));
    const isFruitless = kept.length === tried && kept.length > 0 && commits.length === 0;
    stuck = isFruitless ? (stuck ?? 0) + (turn.least === 'info' ? tried : 0) : undefined;
    if (stuck !== undefined && stuck >= backlog.alerts) {
      stuck = undefined;
      if (sorter.outage) throw sorter.outage;
      return { kind: 'stalled', reason: `Alerts wait in the spool: ${damage.join(' ')}` };
    }
    // What cannot be filed yet goes to the back, so that it holds up no other alert.
    if (kept.length > 0) await spool.append(kept.map(asReport));
    await ends.keep(repeated);
    await release(taken, turn, new Set(kept), config);
    return waitUntil(clock.now());
  }

  return {
    name: 'detect',
    concurrency: 1,
    // If the spool cannot be read, the step that follows says so.
    addedMeanwhile: () => void (current && makeWay(current).catch(() => undefined)),
    async step() {
      await ends.refile();
      const backlog = await spool.backlog();
      if (backlog.severities.length === 0) return DONE;
      const turn = (current = nextTurn(backlog));
      try {
        if (turn.priority !== 'critical') await makeWay(turn);
        const result = await take(turn, backlog);
        if (turn.least === 'info') interruptions = 0;
        return result;
      } catch (error) {
        if (error !== turn.interruption.signal.reason) throw error;
        interruptions++;
        return waitUntil(clock.now());
      } finally {
        current = undefined;
      }
    },
  };
}
