import { Cron } from 'croner';
import { DateTime, IANAZone } from 'luxon';
import { z } from 'zod';
import { Description, duration, Name, ServiceName } from '../base/fields.ts';
import { DAY, MINUTE, toTime } from '../base/time.ts';
import { listOf, section } from './fields.ts';
import { Scope } from './scope.ts';

const WALL_TIME = 'write a date and time with no offset, such as 2026-12-24 18:00';

/** A time on the freeze's own wall clock, as `2026-12-24T18:00` once parsed. */
const WallTime = z
  .string(WALL_TIME)
  .regex(/^\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d)?$/, { error: WALL_TIME, abort: true })
  .transform((text) => text.replace(' ', 'T'))
  .refine((text) => DateTime.fromISO(text, { zone: 'utc' }).isValid, 'use a date that exists');

/** An abbreviation is ambiguous, and knows no summer time: BST would be read as Bangladesh's. */
function isZone(zone: string): boolean {
  return IANAZone.isValidZone(zone) && /^(?:UTC|GMT)$|\//i.test(zone);
}

function isCron(pattern: string): boolean {
  try {
    return (
      pattern.trim().split(/\s+/).length === 5 && new Cron(pattern).nextRun(new Date(0)) !== null
    );
  } catch {
    return false;
  }
}

export const Period = z.strictObject({
  name: Description.describe('What people are shown.'),
  timeZone: z
    .string()
    .refine(isZone, 'name an IANA time zone, such as Europe/Berlin')
    .describe('`UTC` or a place, such as `Europe/Berlin`. All times are on its wall clock.'),
  from: WallTime.optional().describe(
    'When it begins, if it happens once, such as `2026-12-24 18:00`.',
  ),
  to: WallTime.optional().describe('When it ends, if it happens once.'),
  cron: z
    .string()
    .refine(isCron, 'write five cron fields, such as "0 17 * * FRI"')
    .optional()
    .describe('When it begins, if it recurs, as five cron fields.'),
  for: duration(MINUTE, 31 * DAY)
    .optional()
    .describe('How long it lasts, if it recurs.'),
});
export type Period = z.infer<typeof Period>;

export const Freeze = Period.extend({
  ...Scope,
  exempt: listOf(Name, 'The actions that may run all the same.'),
});
export type Freeze = z.infer<typeof Freeze>;

/** Claims are indexed for this long, so no limit can look further back. */
export const LONGEST_RATE_WINDOW = DAY;

const Rate = z.strictObject({
  changes: z.int().min(1).describe('The most live changes.'),
  per: duration(MINUTE, LONGEST_RATE_WINDOW).describe('The period in which they are counted.'),
});

const Misses = z.strictObject({
  misses: z.int().min(1).describe('How many changes may miss.'),
  per: Rate.shape.per,
});

const People = {
  users: listOf(
    z.string().regex(/^[\w-]+$/, 'write a login, without the @'),
    'Logins, without the `@`.',
  ),
  teams: listOf(
    z.string().regex(/^[\w-]+\/[\w.-]+$/, 'write a team as org/team'),
    'Teams, as `org/team`.',
  ),
};
export type People = z.infer<z.ZodObject<typeof People>>;

const Approver = z.strictObject({
  ...Scope,
  services: Scope.services.describe(
    'The services that it is for, each declared in the catalog. By default, all.',
  ),
  ...People,
  count: z
    .int()
    .min(1)
    .optional()
    .describe(
      'A fix needs at least this many approvals, from these people if any are named. It never lowers `approvals`, and it holds under `singleOperator` and `autoMerge` too.',
    ),
});
export type Approver = z.infer<typeof Approver>;

export const Policy = z.strictObject({
  live: z
    .record(
      Name,
      z.union([z.literal('all'), z.array(ServiceName)], 'write "all" or a list of services'),
    )
    .default({})
    .describe(
      'For each environment, the services that are changed for real. The rest get dry runs.',
    ),
  tiers: z
    .record(
      Name,
      z.strictObject({
        floor: z.number().min(0).max(1).describe('The least confidence that a proposal needs.'),
      }),
    )
    .describe('The tiers of service. One that is not listed permits nothing.'),
  approvals: section(
    'How many people must approve. `approvers` can ask more for a service or a tier.',
    {
      reversible: z
        .int()
        .min(1)
        .default(1)
        .describe('For an ordinary action, and for a change of rules.'),
      risky: z
        .int()
        .min(1)
        .default(2)
        .describe(
          'For an action that is high-blast or cannot be undone. It is never less than `reversible`.',
        ),
    },
  ),
  approvers: listOf(
    Approver,
    'Who must approve, and how many, for each service that a fix touches. Where entries with no `count` fit a service, only the approvals of the people in them count.',
  ),
  breakGlass: section(
    'Who may approve a proposal that is forced past freezes and the usual approvers.',
    People,
  ),
  singleOperator: z
    .boolean()
    .default(false)
    .describe("Whether one person's merge is the approval. The local forge needs this."),
  autoMerge: listOf(
    z.strictObject({
      action: Name.describe('It must be low-blast, and possible to undo.'),
      services: z.array(ServiceName).min(1).describe('Where it needs no approval.'),
      environments: Scope.environments,
      environment: Name.optional().describe('Short for `environments` with one name.'),
      since: z.iso
        .datetime({ offset: true, error: 'write a time such as 2026-03-14T09:00:00Z' })
        .transform(toTime)
        .optional()
        .describe('A setback after this time suspends the grant. By default, any setback does.'),
    }),
    'The actions that merge by themselves, unless a person asked for them.',
  ),
  expiry: duration(MINUTE, 7 * DAY)
    .prefault('2h')
    .describe('How long a proposal lasts.'),
  limits: section('How often fixes may run.', {
    perService: Rate.prefault({ changes: 3, per: '1h' }).describe('For one service.'),
    overall: Rate.prefault({ changes: 10, per: '1h' }).describe('For the whole environment.'),
  }),
  breaker: section(
    'Too many misses stop new fixes, until the oldest of them is out of the period.',
    {
      perService: Misses.prefault({ misses: 3, per: '6h' }).describe('For one service.'),
      overall: Misses.prefault({ misses: 5, per: '6h' }).describe('For the whole environment.'),
    },
  ),
  freezes: listOf(
    Freeze,
    'Times at which no fix may touch these services. Give `from` and `to`, or `cron` and `for`.',
  ),
});

/** In a `Config`, it holds only the entries that are for its own environment. */
export type Policy = z.infer<typeof Policy> & {
  /** Reviewed lists of approvers, which still hold because what replaced them skipped review. */
  earlierApprovers?: Approver[][];
};

export const KillSwitch = z.strictObject({
  engaged: z.boolean().describe('While this is true, a merged fix is blocked and an undo waits.'),
  reason: Description.optional().describe('What people are shown.'),
});
export type KillSwitch = z.infer<typeof KillSwitch>;
