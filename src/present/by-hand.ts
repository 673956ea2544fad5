import type { NotedChange } from '../core/api/v1/change.ts';
import type { Json } from '../core/base/json.ts';
import { present } from '../core/base/lists.ts';
import { findKind } from '../core/kinds/kinds.ts';
import type { ObjectRef } from '../core/kinds/objects.ts';
import { blamed, type Blaming } from './cause.ts';
import { inert } from './escape.ts';
import type { Style } from './style.ts';

// Commands for a person to paste. Names and values are outside text, so each is one quoted word.

/** Limit: A longer command to undo a change by hand is not shown. */
const MAX_COMMAND = 4000;

function quoted(word: string): string {
  return /^[\w=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** JSON's own escapes stand for all that a terminal or a forge would act on, so nothing has to alter it. */
function quotedJson(value: Json): string {
  const escaped = (char: string): string =>
    `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return quoted(
    JSON.stringify(value).replace(/[^ -~]|['@#`]|(?<=:)\/|(?<=www)\.|(?<= ) /gi, escaped),
  );
}

function kubectl(verb: string, { kind, namespace, name }: ObjectRef, rest?: string): string {
  // Other groups have a Role or a NetworkPolicy too.
  const group = findKind(kind)?.api.group ?? '';
  const type = kind.toLowerCase() + (group.includes('.') ? `.${group}` : '');
  const within = namespace !== '' && `-n ${quoted(namespace)}`;
  return present('kubectl', within, verb, quoted(`${type}/${name}`), rest).join(' ');
}

/** Escaping must leave it as it is, or what is pasted is not what was meant. */
function canBePasted(command: string): boolean {
  return command.length <= MAX_COMMAND && inert(command) === command;
}

function undoCommand({ target, action, byHand }: NotedChange): string | undefined {
  const undo = byHand?.undo;
  if (undo === undefined) return undefined;
  if (action === 'created') return kubectl('delete', target);
  return action === 'deleted'
    ? `printf %s ${quotedJson(undo)} | kubectl create -f -`
    : kubectl('patch', target, `--type merge -p ${quotedJson(undo)}`);
}

export interface Advice {
  lead: string;
  commands: string[];
}

function adviceOn(change: NotedChange, workload: ObjectRef): Advice {
  const restart = change.tie?.atStart ? [kubectl('rollout restart', workload)] : [];
  const undo = undoCommand(change);
  if (undo !== undefined && canBePasted(undo))
    return { lead: 'If it was a mistake, this undoes it', commands: [undo, ...restart] };
  if (change.action === 'edited') {
    const commands = [kubectl('edit', change.target), ...restart];
    return { lead: 'If it was a mistake, put back what it held', commands };
  }
  const remedy = change.action === 'deleted' ? 'create it again from' : 'remove it at';
  const lead = `If it was a mistake, ${remedy} its source, and check`;
  return { lead, commands: [kubectl('get', change.target)] };
}

/** For a decline that blames a change. */
export function adviceOf(diagnosis: Blaming): Advice | undefined {
  const { best, change } = blamed(diagnosis);
  if (!diagnosis.declined || diagnosis.declined.code === 'duplicate' || !best) return undefined;
  const { target, service } = best;
  const isUnseen = !change && target && findKind(target.kind)?.journal?.notes === 'nothing';
  const times = `--show-managed-fields -o ${quoted('jsonpath={.metadata.managedFields[*].time}')}`;
  const advice = change?.byHand
    ? adviceOn(change, service.workload)
    : isUnseen && { lead: 'To see when it was written', commands: [kubectl('get', target, times)] };
  return advice && advice.commands.every(canBePasted) ? advice : undefined;
}

export function describeByHand(diagnosis: Blaming, style: Style): string | undefined {
  const advice = adviceOf(diagnosis);
  if (!advice) return undefined;
  const why = blamed(diagnosis).change?.byHand?.why;
  const isSaid = why === undefined || diagnosis.declined?.reason.includes(why);
  const reason = isSaid ? '' : ` ${style.text(`It is left to a person, since ${why}.`)}`;
  const commands = advice.commands.map((command) => `\n  ${style.code(command)}`);
  return `${style.strong('By hand.')}${reason} ${advice.lead}:${commands.join('')}`;
}
