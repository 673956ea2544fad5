import type { Proposal } from '../api/v1/proposal.ts';
import type { Config } from '../config/config.ts';
import type { Runbook } from '../evidence/readers.ts';

function mentions(text: string, name: string): boolean {
  const words = (some: string): string =>
    ` ${some
      .toLowerCase()
      .replace(/[^\p{L}\d]+/gu, ' ')
      .trim()} `;
  return words(text).includes(words(name));
}

/** Many failures share an alert, so a runbook whose heading is about something else covers nothing here. */
export function covers(
  { path, title }: Runbook,
  { service, failureClass }: Pick<Proposal, 'service' | 'failureClass'>,
  { services, failureClasses }: Config,
): boolean {
  const heading = `${path} ${title}`;
  const isAboutAnother = (own: string, all: { name: string }[]): boolean =>
    !mentions(heading, own) && all.some(({ name }) => mentions(heading, name));
  return !isAboutAnother(service.name, services) && !isAboutAnother(failureClass, failureClasses);
}
