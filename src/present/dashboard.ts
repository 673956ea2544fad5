import { COMMAND_WORDS } from '../core/detect/commands.ts';
import { describeOverview, type Overview } from './status.ts';
import { blocks, markdown } from './style.ts';

/** Leaves room under GitHub's 65,536 characters for everything around the overview. */
const ROOM = 60_000;

export function dashboardMarker(environment: string): string {
  return `<!-- pullcord:dashboard:${environment} -->`;
}

export function dashboardTitle(environment: string): string {
  return `Pullcord: ${environment}`;
}

export function dashboardBody(environment: string, overview: Overview): string {
  const help = [
    'With write access, comment on a pull request:',
    COMMAND_WORDS.split(', ')
      .map((words) => `- ${markdown.code(`/pullcord ${words}`)}`)
      .join('\n'),
    `Here, name the incident or its service after the first word, as in ${markdown.code('/pullcord mute cart 2h')}.`,
  ];
  return blocks([
    dashboardMarker(environment),
    describeOverview(overview, markdown, ROOM),
    markdown.fold('Commands', help),
  ]);
}
