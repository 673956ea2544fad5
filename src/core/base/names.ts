import { z } from 'zod';

/** Names end up in paths, branch names and queries, so they keep to what is safe in all three. */
export const Name = z
  .string()
  .max(63)
  .regex(/^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/, 'use lower-case letters, digits and hyphens');

/** As wide as a Backstage entity's name or a workload's. */
export const ServiceName = z
  .string()
  .max(253)
  .regex(
    /^[A-Za-z0-9]+([._-]+[A-Za-z0-9]+)*$/,
    'use letters and digits, joined by "-", "_" or "."',
  );

export const Tenant = z
  .string()
  .regex(/^[\w!.*'()|-]+$/, 'write the tenant as X-Scope-OrgID takes it');

export const Description = z.string().trim().min(1).max(500);

/** A Kubernetes name. It is safe inside a path, a URL or a quoted PromQL label. */
export const ObjectName = z
  .string()
  .max(253)
  .regex(/^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/);
