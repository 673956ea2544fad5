import type { Command } from '../api/v1/command.ts';
import { UserError } from '../base/errors.ts';
import type { Time } from '../base/time.ts';
import type { Config } from '../config/config.ts';
import type { Policy } from '../config/policy.ts';
import { defaultParameters, parameterMistakes } from '../verbs/fields.ts';
import { takesChange } from '../verbs/verbs.ts';
import { parseMute } from './mute-words.ts';

export const COMMAND_WORDS = 'retry, propose ACTION key=value, ack, resolve, mute 2h';

interface Rules {
  config: Config;
  policy: Policy;
}

/** The words after `/pullcord`, if a comment begins with it. A quotation of one is not a command. */
export function wordsOf(comment: string): string[] | undefined {
  const [first, ...words] = (comment.trimStart().split('\n')[0] ?? '')
    .slice(0, 1000)
    .trim()
    .split(/\s+/);
  return first?.toLowerCase() === '/pullcord' ? words : undefined;
}

function parsePropose(words: string[], { config, policy }: Rules): Command {
  // A phone turns two hyphens into a dash.
  const flag = words.findIndex((word) => /^(--|[–—])force$/i.test(word));
  const [name, ...settings] = flag < 0 ? words : words.slice(0, flag);
  const force =
    flag < 0
      ? undefined
      : words
          .slice(flag + 1)
          .join(' ')
          .replace(/^["'“‘](.*)["'”’]$/, '$1')
          .trim();
  if (force === '')
    throw new UserError('Say why after --force. The reason is kept with the change.');
  const { users, teams } = policy.breakGlass;
  if (force !== undefined && users.length + teams.length === 0)
    throw new UserError(
      'Nobody is listed under breakGlass in the policy, so nobody could approve a forced proposal. Leave out --force: what you ask for needs no confidence, only the usual approval.',
    );

  const action = config.actions.find((found) => found.name === name?.toLowerCase());
  if (!action)
    throw new UserError(
      `Name an action from the catalog: ${config.actions.map((found) => found.name).join(', ')}.`,
    );
  const parameters = new Map<string, number>();
  const naming = takesChange(action) ? settings.find((word) => /^change=/i.test(word)) : undefined;
  for (const setting of settings.filter((word) => word !== naming)) {
    const [, key, value] = /^([a-z0-9-]+)=(-?\d{1,9})$/.exec(setting.toLowerCase()) ?? [];
    if (key === undefined)
      throw new UserError(`Write each parameter as name=number, not as "${setting}".`);
    if (parameters.has(key)) throw new UserError(`${key} is given twice.`);
    parameters.set(key, Number(value));
  }
  const mistakes = parameterMistakes(action, {
    ...defaultParameters(action),
    ...Object.fromEntries(parameters),
  });
  if (mistakes.length > 0) throw new UserError(`${mistakes.join('; ')}.`);
  return {
    name: 'propose',
    action: action.name,
    parameters: Object.fromEntries(parameters),
    change: naming?.toLowerCase().slice('change='.length),
    force,
  };
}

/** The same words serve a comment and a terminal. A mistake is a `UserError` that says what would do. */
export function parseCommand([verb = '', ...words]: string[], rules: Rules, now: Time): Command {
  const name = verb.toLowerCase();
  if (name === 'propose') return parsePropose(words, rules);
  if (name === 'mute') {
    const { from, until, reason } = parseMute(words, now);
    if (from !== undefined) throw new UserError('To plan ahead, name service/NAME.');
    return { name, until, reason };
  }
  if (name !== 'retry' && name !== 'ack' && name !== 'resolve')
    throw new UserError(`The commands are: ${COMMAND_WORDS}.`);
  // "resolve once the deploy is out" must not resolve it now.
  if (words.length > 0)
    throw new UserError(`${name} takes no more words. Put any remark on a line of its own.`);
  return { name };
}
