import { UNSET } from '../../api/v1/change.ts';
import type { FieldChange } from '../../api/v1/workload.ts';
import { parseDuration } from '../../base/time.ts';
import type { ServiceView } from '../../evidence/definition.ts';
import { speaksOfTimeout } from '../../evidence/log-patterns.ts';
import { parseQuantity } from '../../kinds/quantity.ts';
import { denied, failedCalls, forbidden, ROUTES, unanswered, unreached } from '../calls.ts';
import {
  ownErrors,
  problems,
  STALE,
  strained,
  uncreated,
  unscheduled,
  warnings,
  type Harm,
} from '../harm.ts';
import { resultOf } from '../investigation.ts';
import { namesSubject, partsOf, quotes } from '../mention.ts';
import { dotted, type SeenChange } from './timeline.ts';

/** What a change of some field does, when it does harm. */
interface Effect {
  /** Kinds of object, or `pods` for the service's pod template and `workload` for the rest of it. */
  of: string[];
  /** Left out, it is any but a label or an annotation. */
  field?: RegExp;
  /** Which way the field must have moved. */
  when?: (field: FieldChange, view: ServiceView) => boolean;
  harm(view: ServiceView, change: SeenChange, field: FieldChange): Harm[];
  /** Set when creating such an object can do it too. */
  created?: true;
  /** Set when it can wait for any time, until a pod is replaced or the load rises. */
  waits?: true;
  /** Set when the harm is too common to say more than that it followed. */
  weak?: true;
}

function amountOf(text = ''): number | undefined {
  const [, milliseconds] = /^(\d+)ms$/.exec(text) ?? [];
  return milliseconds ? Number(milliseconds) : (parseQuantity(text) ?? parseDuration(text));
}

/** A bound that is lower, or that is new. */
function lowered({ from, to }: FieldChange): boolean {
  return (amountOf(to) ?? Infinity) < (from === UNSET ? Infinity : (amountOf(from) ?? -Infinity));
}

export function raised({ field, from, to }: FieldChange): boolean {
  return !field.includes('resources') && (amountOf(to) ?? 0) > (amountOf(from) ?? Infinity);
}

/** Something that was there is not any more. Where the values are not known, that may be so. */
function takenAway({ from, to = '' }: FieldChange): boolean {
  if (from === undefined) return true;
  const [whole = '', ...parts] = partsOf(from);
  const lost = (parts.length > 2 ? parts : [whole]).filter((part) => !partsOf(to).includes(part));
  return from !== UNSET && lost.length > 0;
}

/** The service has as many pods as the field says, and had more or could have had. */
function holdsDown(field: FieldChange, view: ServiceView): boolean {
  return lowered(field) && resultOf(view, 'workload')?.data.replicas.wanted === amountOf(field.to);
}

function atZero(view: ServiceView): Harm[] {
  const state = resultOf(view, 'workload');
  const shows = `${view.service.name} is scaled to zero`;
  return state?.data.replicas.wanted === 0 ? [{ handle: state.handle, shows, text: '' }] : [];
}

function cutOff(view: ServiceView, { target }: SeenChange): Harm[] {
  return unreached(view, target);
}

function overQuota(view: ServiceView, { target }: SeenChange, field: FieldChange): Harm[] {
  const resource = dotted(field).replace('spec.hard.', '');
  return uncreated(view, /quota/).filter(({ text }) =>
    [target.name, resource].every((name) => quotes(text.slice(text.indexOf('quota')), name)),
  );
}

/** Calls that fail at the new address, or at whatever the setting is the address of. */
function misdirected(view: ServiceView, _change: SeenChange, field: FieldChange): Harm[] {
  const key = dotted(field).replace(/^(?:.*\.env|data)\./, '');
  const [, host = ''] = /^(?:.*\/\/)?(?:[^/]*@)?([\w.-]*)/.exec(field.to ?? '') ?? [];
  return failedCalls(view).filter(({ text }) => quotes(text, host) || namesSubject(key, text));
}

const AS_A_WHOLE = /^$/;
const SETTINGS = ['pods', 'ConfigMap'];
const PERMISSIONS = ['Role', 'ClusterRole', 'RoleBinding', 'ClusterRoleBinding'];

// prettier-ignore
const EFFECTS: Effect[] = [
  // Pods that cannot be created, placed or started.
  { of: ['ResourceQuota'], field: /^spec\.hard/, when: lowered, created: true, waits: true,
    harm: overQuota },
  { of: ['LimitRange'], created: true, waits: true,
    harm: (view) => uncreated(view, /imum \S+ usage|request ratio|less than or equal to \S+ limit|must specify/) },
  { of: ['LimitRange'], field: /default/, created: true, waits: true, harm: (view) => problems(view, 'oom-killed') },
  { of: ['Namespace'], field: /pod-security.*enforce/, waits: true, harm: (view) => uncreated(view, /PodSecurity/) },
  { of: ['Namespace'], field: /^metadata\.labels/, waits: true, harm: (view) => uncreated(view, /webhook|admission/i) },
  { of: ['Node'], field: /^metadata\.labels/, when: takenAway, waits: true, harm: (view) => unscheduled(view, /affinity|selector|label/) },
  { of: ['Secret', 'ServiceAccount'], waits: true, harm: (view) => warnings(view, /pull.*(?:unauthori|credential|40[13])/i) },
  { of: ['pods'], field: /\.resources\./, harm: (view) => [...uncreated(view, /quota|usage|limit/), ...unscheduled(view, /Insufficient/)] },
  { of: ['pods'], field: /securityContext|^host|^volumes|^serviceAccount|ClassName$/, harm: (view) => uncreated(view, /^(?!.*quota)/) },
  { of: ['pods'], field: /^(?:node|affinity|tolerations|topology|\w+ClassName)|hostPort|VolumeClaim/, harm: (view) => unscheduled(view) },
  { of: ['pods'], field: /\.image$|imagePull/, harm: (view) => problems(view, 'image-pull-failing') },
  { of: ['pods'], field: /^volumes|\.volumeMounts/, harm: (view) => warnings(view, /^Failed(?:Mount|AttachVolume):/) },
  { of: ['pods'], field: /\.(?:command|args|workingDir|securityContext)/, harm: (view) => problems(view, 'crash-looping') },
  { of: ['pods'], field: /Probe\.(?:httpGet|tcpSocket|exec|grpc)|\.ports\./, when: takenAway, harm: (view) => warnings(view, /^Unhealthy:/) },
  { of: ['pods'], field: /Probe\b/, harm: (view) => (problems(view).length > 0 ? warnings(view, /^Unhealthy:/) : []) },

  // A file is compared line by line when it has no structure, or has lost it.
  { of: ['ConfigMap'], field: /\.line \d+$/, harm: (view) => ownErrors(view, /syntax|\bpars(?:e|ing)|unmarshal|decode|ya?ml|\bemerg/i) },

  // Too little to work with.
  { of: ['workload'], field: /^spec\.replicas$/, when: holdsDown, waits: true, harm: atZero },
  { of: ['workload'], field: /^spec\.replicas$/, when: holdsDown, harm: strained },
  { of: ['HorizontalPodAutoscaler'], field: /maxReplicas$/, when: holdsDown, created: true, waits: true, harm: strained },
  { of: ['HorizontalPodAutoscaler'], field: /minReplicas$/, when: holdsDown, harm: strained },
  { of: ['HorizontalPodAutoscaler'], field: AS_A_WHOLE, waits: true, harm: strained },
  { of: SETTINGS, field: /(?:cache|buffer|heap|mem|batch|worker|concurren)[^.]*(?:\.(?:size|max\w*))?$/i, when: raised,
    harm: (view) => problems(view, 'oom-killed') },
  { of: ['pods'], field: /limits\.memory$/, when: lowered, harm: (view) => problems(view, 'oom-killed') },
  { of: ['pods'], field: /limits\.cpu$/, when: lowered, harm: strained },
  { of: SETTINGS, field: /(?:pool|conn|worker|thread|concurren|queue)[^.]*(?:\.(?:size|max\w*))?$/i, when: lowered, harm: strained },
  { of: SETTINGS, field: /time_?out|deadline/i, when: (field) => lowered(field) && !field.field.includes('Probe'),
    harm: (view) => unanswered(view).filter(({ pattern }) => pattern && speaksOfTimeout(pattern)) },

  // Calls that do not get through.
  { of: SETTINGS, field: /(?:url|uri|host|addr|address|endpoint|port|dsn)$/i, harm: misdirected },
  { of: ['workload'], field: AS_A_WHOLE, harm: cutOff },
  { of: ['Service'], field: /^spec\.(?:selector|type|\w+TrafficPolicy)/, harm: cutOff },
  { of: ['Service'], field: /externalName$/, harm: (view, { target }) => failedCalls(view).filter(({ text }) => quotes(text, target.name)) },
  { of: ['Service'], field: /^spec\.ports/, when: takenAway, harm: cutOff },
  { of: ['pods'], field: /^template\.metadata\.labels\.(?!.*(?:version|chart))|\.ports\./, when: takenAway, harm: cutOff },
  { of: ROUTES, field: /^spec|annotations/, harm: cutOff },
  { of: ['NetworkPolicy'], created: true, harm: cutOff },
  { of: ['NetworkPolicy'], created: true,
    harm: (view, { fields }) => (/egress/i.test(JSON.stringify(fields)) ? unanswered(view) : []) },

  // Calls that are refused.
  { of: ['Secret'], harm: denied },
  { of: ['ServiceAccount'], field: AS_A_WHOLE, harm: denied },
  { of: SETTINGS, field: /secret|token|passw|credential|api_?key/i, harm: denied },
  { of: [...PERMISSIONS, 'ServiceAccount'], when: takenAway, waits: true, harm: forbidden },
  { of: ['pods'], field: /serviceAccount/i, harm: forbidden },

  // Work that was not done.
  { of: ['CronJob'], waits: true, harm: (view) => ownErrors(view, STALE) },
  { of: ['CronJob'], field: /^spec\.(?:suspend|schedule)$/, weak: true, harm: (view) => ownErrors(view) },
];

/** Stands for an object as a whole, and for one whose fields are not known. */
const WHOLE: FieldChange = { field: '' };

type Seen = Pick<Effect, 'waits' | 'weak'> & { field?: FieldChange; harms: Harm[] };

/** The harm that is seen and that such a change would do, with the field that would do it. */
export function effectsOf(change: SeenChange, view: ServiceView): Seen[] {
  const { sort, target, action, fields, entry } = change;
  const isOwn = entry !== undefined && entry.tie === undefined;
  const kind = sort === 'rollout' ? 'pods' : isOwn ? 'workload' : target.kind;
  return EFFECTS.filter(({ of, created }) => of.includes(kind) && (created ?? action !== 'created'))
    .flatMap((effect) =>
      (action === 'edited' && fields.length > 0 ? fields : [...fields, WHOLE])
        .filter((field) => (effect.field ?? /^(?!metadata)/).test(dotted(field)))
        .filter((field) => effect.when?.(field, view) ?? true)
        .map((field) => ({
          waits: effect.waits,
          weak: effect.weak,
          field: field === WHOLE ? undefined : field,
          harms: effect.harm(view, change, field),
        })),
    )
    .filter(({ harms }) => harms.length > 0);
}
