import { Cron } from 'croner';
import { DateTime, IANAZone } from 'luxon';
import { z } from 'zod';
import { duration } from '../base/fields.ts';
import { Description, Name, ServiceName } from '../base/names.ts';
import { DAY, MINUTE, toTime } from '../base/time.ts';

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

/** Either one-off, with `from` and `to`, or recurring, with `cron` and `for`. */
export const Freeze = z.strictObject({
  name: Description,
  timeZone: z.string().refine(isZone, 'name an IANA time zone, such as Europe/Berlin'),
  from: WallTime.optional(),
  to: WallTime.optional(),
  /** When each occurrence begins. */
  cron: z.string().refine(isCron, 'write five cron fields, such as "0 17 * * FRI"').optional(),
  for: duration(MINUTE, 31 * DAY).optional(),
  /** Actions that may run all the same. */
  exempt: z.array(Name).default([]),
});
export type Freeze = z.infer<typeof Freeze>;

/** Claims are indexed for this long, so no limit can look further back. */
export const LONGEST_RATE_WINDOW = DAY;

const Rate = z.strictObject({
  changes: z.int().min(1),
  per: duration(MINUTE, LONGEST_RATE_WINDOW),
});

const Misses = z.strictObject({ misses: z.int().min(1), per: Rate.shape.per });

const People = {
  users: z.array(z.string().regex(/^[\w-]+$/, 'write a login, without the @')).default([]),
  teams: z.array(z.string().regex(/^[\w-]+\/[\w.-]+$/, 'write a team as org/team')).default([]),
};
export interface People {
  users: string[];
  teams: string[];
}

/** A file in `policies/`, other than the kill switch. */
export const Policy = z.strictObject({
  /** By environment: `all`, or the services that are changed for real. The rest is a dry run. */
  live: z
    .record(
      Name,
      z.union([z.literal('all'), z.array(ServiceName)], 'write "all" or a list of services'),
    )
    .default({}),
  /** The least diagnosis confidence for each tier. A tier that is not here permits nothing. */
  tiers: z.record(Name, z.strictObject({ floor: z.number().min(0).max(1) })),
  approvals: z
    .strictObject({
      reversible: z.int().min(1).default(1),
      /** For an action that is high-blast or cannot be undone. */
      risky: z.int().min(1).default(2),
    })
    .prefault({}),
  /** For the services named, only these people's approvals count. */
  approvers: z
    .array(z.strictObject({ services: z.array(ServiceName).min(1), ...People }))
    .default([]),
  /** Whose approval carries a forced proposal past floors, freezes and the approval count. */
  breakGlass: z.strictObject(People).prefault({}),
  /** One person runs this repository, and their merge is the approval. */
  singleOperator: z.boolean().default(false),
  /** Low-blast actions that need no approval on the named services. */
  autoMerge: z
    .array(
      z.strictObject({
        action: Name,
        services: z.array(ServiceName).min(1),
        /** Left out, it holds wherever this policy does. */
        environment: Name.optional(),
        /** A miss, a revert or a return of the trouble after this suspends the grant. Left out, any does. */
        since: z.iso
          .datetime({ offset: true, error: 'write a time such as 2026-03-14T09:00:00Z' })
          .transform(toTime)
          .optional(),
      }),
    )
    .default([]),
  expiry: duration(MINUTE, 7 * DAY).prefault('2h'),
  limits: z
    .strictObject({
      perService: Rate.prefault({ changes: 3, per: '1h' }),
      overall: Rate.prefault({ changes: 10, per: '1h' }),
    })
    .prefault({}),
  /** This many changes that missed stop new ones, until the oldest of them is past the window. */
  breaker: z
    .strictObject({
      perService: Misses.prefault({ misses: 3, per: '6h' }),
      overall: Misses.prefault({ misses: 5, per: '6h' }),
    })
    .prefault({}),
  freezes: z.array(Freeze).default([]),
});
export type Policy = z.infer<typeof Policy>;

/** `policies/kill-switch.yaml` */
export const KillSwitch = z.strictObject({ engaged: z.boolean(), reason: Description.optional() });
export type KillSwitch = z.infer<typeof KillSwitch>;
