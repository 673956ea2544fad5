import type { Forge } from '../../ports/forge.ts';
import type { Context } from '../../runtime/context.ts';
import type { Announce } from '../../runtime/problems.ts';
import type { Stage } from '../../runtime/stage.ts';
import { review } from './review.ts';

export const stage: Stage<Context & { forge: Forge; announce: Announce }> = {
  description: 'Applies policy to each pull request, says why, and merges what policy lets merge.',
  controllers: (ports) => [
    {
      controller: review(ports, ports.forge, ports.announce),
      wakeOn: {
        pulls: ({ open, ended }) => [...open.map(({ number }) => number), ...ended].map(String),
      },
    },
  ],
};
