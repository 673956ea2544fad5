import type { Stage } from '../../runtime/stage.ts';
import { review } from './review.ts';

export const stage: Stage = {
  description: 'Applies policy to each pull request, says why, and merges what policy lets merge.',
  controllers: (context) => [
    {
      controller: review(context),
      wakeOn: {
        pulls: ({ open, ended }) => [...open.map(({ number }) => number), ...ended].map(String),
      },
    },
  ],
};
