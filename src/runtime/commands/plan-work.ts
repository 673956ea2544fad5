import type { Mute, Scope } from '../../core/api/v1/mute.ts';
import { UserError } from '../../core/base/errors.ts';
import { same } from '../../core/base/json.ts';
import { unique } from '../../core/base/lists.ts';
import { list, quote, suggest } from '../../core/config/mistake.ts';
import { parseMute, parseScope } from '../../core/detect/mute-words.ts';
import type { Incident } from '../../core/incident/fold.ts';
import { countsAsIncident, firing } from '../../core/incident/status.ts';
import { describeMute } from '../../present/quiet.ts';
import { sentence } from '../../present/style.ts';
import type { NewCommit } from '../../store/records.ts';
import type { Snapshot } from '../../store/snapshot.ts';
import { View } from '../../store/store.ts';
import { muteFile, removalOf } from '../../store/writes.ts';
import { listServices, locateService } from '../services.ts';
import type { CommandPorts, Given } from './given.ts';

/** Limit: An environment can have this many mutes in force or to come. */
const MAX_MUTES = 200;

type Finder = Pick<CommandPorts, 'snapshot' | 'environment'>;
type Place = Pick<Mute, 'environment' | 'scope'>;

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

async function namespacesOf(ports: CommandPorts, environment: string): Promise<string[]> {
  const view = new View(ports.snapshot, environment);
  const { namespaces } = (await view.rules()).settings;
  if (namespaces) return namespaces;
  const { services, unlisted } = await listServices(view, ports.sourcesOf(environment));
  if (unlisted !== undefined) throw new UserError(unlisted);
  return unique(services.map(({ workload }) => workload.namespace));
}

/** A mute of a misspelt name would hold nothing back, and nobody would know. */
async function placeOf(ports: CommandPorts, scope: Scope): Promise<Place> {
  const { kind, name } = scope;
  if (kind === 'service') {
    const { environment, service } = await locateService(ports, name);
    return { environment, scope: { kind, name: service.name } };
  }
  const rules = await ports.snapshot.rules();
  if (!rules.ok) throw new UserError('The config is not valid. Run pullcord validate.');
  const all = [...rules.config.policies.keys()];
  const options = await Promise.all(
    (ports.environment === undefined ? all : [ports.environment]).map(async (environment) => ({
      environment,
      names: kind === 'environment' ? [environment] : await namespacesOf(ports, environment),
    })),
  );
  const found = options.filter(({ names }) => names.includes(name)).map((each) => each.environment);
  const [environment] = found;
  if (found.length > 1)
    throw new UserError(`${name} could be in any of ${list(found)}. Name one with --environment.`);
  if (environment !== undefined) return { environment, scope };
  if (kind === 'environment' && all.includes(name))
    throw new UserError(
      `This is ${ports.environment ?? ''}. Mute ${name} on its own dashboard, or in a terminal.`,
    );
  const names = unique(options.flatMap((each) => each.names));
  throw new UserError(`Pullcord watches no ${kind} ${quote(name)}. ${suggest(name, names)}`);
}

/** Records planned work, or with `0s` its end, and gives the reply. */
export async function planWork(
  ports: CommandPorts,
  { name, words, by, at }: Given,
): Promise<string> {
  const { from: start, until, reason } = parseMute(words, at);
  const from = start ?? at;
  const scope: Scope = parseScope(name) ?? { kind: 'service', name };
  const ends = until === from;
  // A mute can be ended though the cluster cannot be reached, or no longer has what it names.
  const [only, ...rivals] = unique(
    (await mutesNamed(ports, scope)).map((each) => each.environment),
  );
  const isKnown = ends && only !== undefined && rivals.length === 0;
  const place = isKnown ? { environment: only, scope } : await placeOf(ports, scope);
  const mute: Mute = { at, by, ...place, from, until, reason };
  const what = `${place.scope.kind} ${place.scope.name}`;
  let reply = '';

  async function plan(snapshot: Snapshot): Promise<NewCommit[]> {
    const here = (await snapshot.mutes()).filter((each) => each.environment === place.environment);
    // It replaces the one with its start, or else the one in force. `0s` alone also ends those to come.
    const replaced = here.filter(
      (other) =>
        same(other.scope, place.scope) &&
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
      throw new UserError(`${place.environment} has ${MAX_MUTES} mutes. Mute a namespace instead.`);
    reply = `Recorded as planned work: ${sentence(describeMute(mute))} That is for every cause. What is still broken when it ends becomes an incident.`;
    const files = muteFile(mute);
    if (here.some(({ path }) => path in files)) return [];
    const message = { subject: `${by.login} muted ${what}`, body: [describeMute(mute), ...body] };
    return [{ message, files: { ...removalOf(replaced), ...files } }];
  }

  await ports.writer.write('routine', (tip: Snapshot | View) =>
    plan(tip instanceof View ? tip.snapshot : tip),
  );
  return reply;
}
