import type { Mute, Scope } from '../../core/api/v1/mute.ts';
import { UserError } from '../../core/base/errors.ts';
import { ServiceName } from '../../core/base/fields.ts';
import { same } from '../../core/base/json.ts';
import { unique } from '../../core/base/lists.ts';
import { list } from '../../core/config/mistake.ts';
import { parseMute, parseScope } from '../../core/detect/mute-words.ts';
import type { Incident } from '../../core/incident/fold.ts';
import { countsAsIncident, firing } from '../../core/incident/status.ts';
import { describeMute } from '../../present/quiet.ts';
import { sentence } from '../../present/style.ts';
import type { NewCommit } from '../../store/records.ts';
import type { Snapshot } from '../../store/snapshot.ts';
import { muteFile, removalOf } from '../../store/writes.ts';
import { findEnvironment } from '../services.ts';
import type { CommandPorts, Given } from './given.ts';

/** Limit: An environment can have this many mutes in force or to come. */
const MAX_MUTES = 200;

type Finder = Pick<CommandPorts, 'snapshot' | 'environment'>;
type Place = Pick<Mute, 'environment'> & { warning?: string };

async function mutesNamed({ snapshot, environment }: Finder, scope: Scope): Promise<Mute[]> {
  return (await snapshot.mutes()).filter(
    (mute) => same(mute.scope, scope) && mute.environment === (environment ?? mute.environment),
  );
}

/** Whether a mute that names a service is planned work, and not for the cause of its open incident. */
export async function isPlannedWork(
  ports: Finder,
  { name, words, at }: Given,
  open: Incident,
): Promise<boolean> {
  const planned = await mutesNamed(ports, { kind: 'service', name });
  const isIdle = !countsAsIncident(open) || firing(open).length === 0;
  return (
    (isIdle && open.opening.service !== undefined) ||
    parseMute(words, at).from !== undefined ||
    planned.some(({ from, until }) => from <= at && at < until)
  );
}

/** One of several workloads with the same name is NAMESPACE/KIND/NAME, in any case. */
function scopeNamed(text: string): Scope {
  const isPath = text.split('/').length === 3;
  const { kind = 'service', name = text } = (isPath ? undefined : parseScope(text)) ?? {};
  return { kind, name: name.includes('/') ? name.toLowerCase() : name };
}

/**
 * A mute of a misspelt name would hold nothing back, and nobody would know. But the work may be on the
 * cluster itself, so a name that cannot be checked is taken, with a warning.
 */
async function placeOf(ports: CommandPorts, scope: Scope, ends: boolean): Promise<Place> {
  const { kind, name } = scope;
  // A mute can be ended though the cluster cannot be reached, or no longer has what it names.
  const [only, rival] = unique((await mutesNamed(ports, scope)).map((each) => each.environment));
  if (ends && only !== undefined && rival === undefined) return { environment: only };
  if (kind === 'environment' && name !== (ports.environment ?? name))
    throw new UserError(
      `This is ${ports.environment ?? ''}. Mute ${name} on its own dashboard, or in a terminal.`,
    );
  const { environment, names, unlisted = '' } = await findEnvironment(ports, scope);
  if (names.includes(name)) return { environment };
  if (!ServiceName.safeParse(name).success) throw new UserError(unlisted);
  const why = sentence(await ports.snapshot.redact(unlisted));
  return { environment, warning: ` Its name is unchecked, and a wrong one mutes nothing. ${why}` };
}

/** Records planned work, or with `0s` its end, and gives the reply. */
export async function planWork(
  ports: CommandPorts,
  { name, words, by, at }: Given,
): Promise<string> {
  const { from: start, until, reason } = parseMute(words, at);
  const from = start ?? at;
  const scope = scopeNamed(name);
  const ends = until === from;
  const { environment, warning = '' } = await placeOf(ports, scope, ends);
  const mute: Mute = { at, by, environment, scope, from, until, reason };
  const what = `${scope.kind} ${scope.name}`;
  let reply = '';

  async function plan(snapshot: Snapshot): Promise<NewCommit[]> {
    const here = (await snapshot.mutes()).filter((each) => each.environment === environment);
    // It replaces the one with its start, or else the one in force. `0s` alone also ends those to come.
    const replaced = here.filter(
      (other) =>
        same(other.scope, scope) &&
        other.until > from &&
        (start === undefined ? ends || other.from <= at : other.from === start),
    );
    const body = replaced.map((other) => `Ends: ${describeMute(other)}`);
    if (ends) {
      const others = here.filter((each) => !replaced.includes(each) && each.until > at);
      const left =
        others.length > 0
          ? ` Other mutes stand: ${list(unique(others.map(({ scope }) => `${scope.kind}/${scope.name}`)))}.`
          : '';
      if (replaced.length === 0)
        throw new UserError(
          `No mute of ${what} is planned${start === undefined ? '' : ' for then'}.${left}`,
        );
      reply = `Planned work on ${what} is over. What is still broken becomes an incident.${left}`;
      return [
        { message: { subject: `${by.login} unmuted ${what}`, body }, files: removalOf(replaced) },
      ];
    }
    if (here.length - replaced.length >= MAX_MUTES)
      throw new UserError(`${environment} has ${MAX_MUTES} mutes. Mute a namespace instead.`);
    reply = `Recorded as planned work: ${sentence(describeMute(mute))} That is for every cause. What is still broken when it ends becomes an incident.${warning}`;
    const files = muteFile(mute);
    if (here.some(({ path }) => path in files)) return [];
    const message = { subject: `${by.login} muted ${what}`, body: [describeMute(mute), ...body] };
    return [{ message, files: { ...removalOf(replaced), ...files } }];
  }

  await ports.writer.write('routine', plan);
  return reply;
}
