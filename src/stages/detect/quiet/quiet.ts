import { count } from '../../../core/base/text.ts';
import type { Duration } from '../../../core/base/time.ts';
import { quietEvent, type Covers } from '../../../core/detect/quiet.ts';
import type { Incident } from '../../../core/incident/fold.ts';
import { severityOfWork, worstFirst } from '../../../core/incident/status.ts';
import { asOne } from '../../../present/commit-messages.ts';
import type { Message } from '../../../present/commit.ts';
import { describeMute, quietMessage } from '../../../present/quiet.ts';
import type { Context } from '../../../runtime/context.ts';
import { controller, waitUntil, type Controller } from '../../../runtime/queue.ts';
import type { NewCommit } from '../../../store/records.ts';
import type { View } from '../../../store/store.ts';
import { eventFile, removalOf } from '../../../store/writes.ts';
import { silenceReader, type SilencePorts } from './silences.ts';

/** Copies planned work and Alertmanager's silences into the incidents that they cover. */
export function keepQuiet(
  context: Context,
  ports: SilencePorts,
): { controller: Controller; settled: Context['quietSettled'] } {
  const { environment, store, clock } = context;
  const readSilences = silenceReader(context, ports);

  async function mutesIn({ snapshot }: View): ReturnType<View['snapshot']['mutes']> {
    return (await snapshot.mutes()).filter((mute) => mute.environment === environment);
  }

  /** Those whose records are behind, by what Alertmanager said at most `maxAge` ago. */
  async function behind(incidents: Incident[], maxAge: Duration): Promise<Incident[]> {
    const silencing = await readSilences(await store.latest.rules(), maxAge);
    const covers: Covers = { mutes: await mutesIn(store.latest), silencing, now: clock.now() };
    return incidents.filter((each) => quietEvent(each, covers));
  }

  async function record(incidents: Incident[]): Promise<void> {
    const [worst] = worstFirst(incidents);
    if (!worst) return;
    // Another process may have heard of a newer silence, which an old answer would seem to lift.
    const silencing = await readSilences(await store.latest.rules(), 0);
    await store.write(severityOfWork(worst), async (tip) => {
      const covers = { mutes: await mutesIn(tip), silencing, now: clock.now() };
      const present = await tip.readableIncidents(incidents.map(({ path }) => path));
      const [messages, files]: [Message[], NewCommit['files']] = [[], {}];
      for (const incident of present) {
        const event = quietEvent(incident, covers);
        if (!event) continue;
        messages.push(quietMessage(incident, event));
        Object.assign(files, eventFile(incident, event));
      }
      // One commit, since a namespace under planned work can have hundreds of incidents.
      const message = asOne(messages, 'Record what is quiet in');
      return messages.length > 0 ? [{ message, files }] : [];
    });
  }

  /** A mute that is over stays in history, where it costs nothing. */
  async function clearAway(tip: View): Promise<NewCommit[]> {
    const over = (await mutesIn(tip)).filter(({ until }) => until <= clock.now());
    const message = {
      subject: `Clear away ${count(over.length, 'ended mute')}`,
      body: over.map(describeMute),
    };
    return over.length > 0 ? [{ message, files: removalOf(over) }] : [];
  }

  /** The incidents that are up to date. A commit makes a new object of each that it changes. */
  let judged = { incidents: new WeakSet<Incident>(), basis: '', until: -Infinity };

  async function step(): ReturnType<Controller['step']> {
    const { config, settings } = await store.latest.rules();
    const { every } = config.settings.sources.alertmanager;
    const now = clock.now();
    const mutes = await mutesIn(store.latest);
    const times = mutes.flatMap(({ from, until }) => [from, until]).filter((time) => time > now);
    const basis = [settings.alertmanager, ...mutes.map(({ path }) => path)].join();
    // In a storm there is a commit every moment, and most incidents are no part of it.
    const isStale = now >= judged.until || now < judged.until - every || basis !== judged.basis;
    if (isStale)
      judged = { incidents: new WeakSet(), basis, until: Math.min(now + every, ...times) };

    const open = await store.latest.openIncidents();
    const changed = open.filter((incident) => !judged.incidents.has(incident));
    if (changed.length > 0) await record(await behind(changed, isStale ? 0 : every));
    for (const incident of changed) judged.incidents.add(incident);
    if (mutes.some(({ until }) => until <= now)) await store.write('routine', clearAway);
    return waitUntil(open.length > 0 ? judged.until : Math.min(...times));
  }

  return {
    controller: controller('quiet', step),
    async settled(incident) {
      if ((await behind([incident], 0)).length === 0) return true;
      await record([incident]);
      // With no new event, nothing would wake whoever asked.
      return (await store.latest.incident(incident.path))?.events.length === incident.events.length;
    },
  };
}
