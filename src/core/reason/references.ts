import type { BrokenReference } from '../api/v1/change.ts';
import type { FieldChange } from '../api/v1/workload.ts';
import { namesIn } from '../evidence/changes/names.ts';
import type { Finding, ServiceView } from '../evidence/definition.ts';
import { targetOf } from '../evidence/tools/references.ts';
import { isWorkload } from '../kinds/kinds.ts';
import { sameRef } from '../kinds/objects.ts';
import { dotted, type SeenChange } from './changes/timeline.ts';
import { forbidden, isUnanswered, ROUTES, unreached } from './calls.ts';
import {
  callerErrors,
  errors,
  isServing,
  isSettled,
  ownErrors,
  problems,
  STALE,
  strained,
  uncreated,
  unscheduled,
  warnings,
  type Harm,
} from './harm.ts';
import { resultOf } from './investigation.ts';
import { quotes } from './mention.ts';

/** An alert on a service whose pods are well and idle, and that no caller's log accounts for. */
function alertFromOutside(view: ServiceView): Harm[] {
  const alerts = resultOf(view, 'alerts');
  const isCalled = callerErrors(view, ({ sample }) => quotes(sample, view.service.name)).length > 0;
  if (!alerts || !isSettled(view) || errors(view).length > 0 || isServing(view) || isCalled)
    return [];
  const shows = `${alerts.data.map(({ name }) => name).join(', ')} firing`;
  return [{ handle: alerts.handle, shows, text: '' }];
}

/** The harm that such a reference would do, as far as it is seen. */
function harmOf({ from, to }: BrokenReference, view: ServiceView): Harm[] {
  const isOwn = sameRef(from, view.service.workload);
  if (['Service', ...ROUTES].includes(from.kind)) {
    const harms = unreached(view, from);
    return harms.length > 0 ? harms : alertFromOutside(view);
  }
  if (from.kind === 'CronJob') return ownErrors(view, STALE);
  if (from.kind === 'HorizontalPodAutoscaler') return strained(view);
  if (from.kind.endsWith('RoleBinding')) return forbidden(view);
  if (!to) return isOwn ? unscheduled(view) : [];
  if (sameRef(to, view.service.workload)) return uncreated(view);
  if (to.kind === 'Service')
    return errors(view, (pattern) => isUnanswered(pattern) && quotes(pattern.sample, to.name));
  const stuck = warnings(view, /^Failed(?:Create|Scheduling|Mount|AttachVolume)?:/);
  const found = [...problems(view, 'misconfigured', 'unschedulable'), ...stuck];
  return found.some(({ text }) => quotes(text, to.name)) ? found : [];
}

/** Many a reference is broken for months and harms nothing. These are the ones whose harm is seen. */
export function harmfulReferences(
  view: ServiceView,
): { reference: BrokenReference; finding: Finding; harms: Harm[] }[] {
  const { handle = '', data } = resultOf(view, 'references') ?? {};
  return (data?.broken ?? []).flatMap((reference) => {
    const harms = harmOf(reference, view);
    const target = targetOf(reference, view.service.workload);
    const finding = { handle, shows: reference.says, target };
    return harms.length > 0 ? { reference, finding, harms } : [];
  });
}

const POINTS = /\benv\.[^.]+|envFrom|\bvolumes\.[^.]+|serviceAccount|nodeSelector|nodeAffinity/;

/** The part of an object that points, without the detail within it. */
function pointerIn(field: string): string {
  const names = namesIn(field);
  return POINTS.exec(names.join('.'))?.[0] ?? names.slice(0, 2).join('.');
}

/** Whether the change took away what is pointed at, or moved the pointer, with the field that did. */
export function broke(
  { target, action, sort, fields }: SeenChange,
  { from, field: pointer, to, key = '', says }: BrokenReference,
): { field?: FieldChange } | undefined {
  const by = (did: (field: FieldChange) => boolean): { field?: FieldChange } | undefined => {
    const field = fields.find(did);
    return field && { field };
  };
  // What refuses pods is at fault only if it was tightened, which is for its effects to say.
  if (action === 'created' || (to && isWorkload(to) && from.kind !== 'Service')) return undefined;
  if (sameRef(target, from)) return by(({ field }) => pointerIn(field) === pointerIn(pointer));
  const tookAway = ({ field, from: was = '' }: FieldChange): boolean =>
    namesIn(field).includes(key) || was === key;
  if (sort === 'rollout' && from.kind === 'Service')
    return by(
      (field) =>
        /^template\.metadata\.labels|\.ports\./.test(dotted(field)) &&
        (tookAway(field) || quotes(says, field.from ?? '')),
    );
  if (!to || !sameRef(target, to)) return undefined;
  return action === 'deleted' || fields.every((field) => field.to === undefined)
    ? {}
    : by(tookAway);
}
