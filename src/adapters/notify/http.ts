import { Refusal, UserError } from '../../core/base/errors.ts';
import { SECOND } from '../../core/base/time.ts';
import type { Notifier } from '../../ports/notifier.ts';
import { slackMessage } from '../../present/notice.ts';

/** The name is fixed, so that a change to the config cannot send another secret anywhere. */
export function addressVariable(route: string): string {
  return `PULLCORD_NOTIFY_${route.toUpperCase().replaceAll('-', '_')}`;
}

/** These answers are about one notice, and any other is about the route. */
const REFUSES_NOTICE = [400, 413, 422];

export function httpNotifier(setting: (name: string) => string | undefined): Notifier {
  return {
    async send({ name, type }, notice) {
      const url = setting(addressVariable(name)) ?? '';
      if (!URL.canParse(url) || new URL(url).password)
        throw new UserError(
          `Set ${addressVariable(name)} to the route's address, with no password in it.`,
        );
      const response = await fetch(url, {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify(type === 'slack' ? slackMessage(notice) : notice),
        redirect: 'error',
        signal: AbortSignal.timeout(10 * SECOND),
      }).catch(() => undefined);
      await response?.body?.cancel();
      if (!response) throw new Error(`The route ${name} could not be reached.`);
      const Failure = REFUSES_NOTICE.includes(response.status) ? Refusal : Error;
      if (!response.ok) throw new Failure(`The route ${name} answered ${response.status}.`);
    },
  };
}
