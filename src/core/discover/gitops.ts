import type { z } from 'zod';
import { itemsAt, textAt, textsAt } from '../base/select.ts';
import { ManifestSource } from '../config/manifests.ts';
import type { Found } from './objects.ts';
import { indexOf, type FoundWorkload } from './workloads.ts';

export type DraftSource = Omit<z.input<typeof ManifestSource>, 'service'>;

/** Where in git a workload comes from. `gap` is what is left for a person to do. Without a source, it says why there is none. */
interface Traced {
  source?: DraftSource;
  gap?: string;
}

const NO_KEYS = 'it is a Helm release: say under "keys" where its values set each thing';

/** Only `OWNER/NAME` is kept, since the rest of a URL may hold a token. */
function inRepository(url = '', revision: string | undefined, path = ''): Traced {
  const [, host = '', repository] =
    /^(?:[a-z+]+:\/\/)?(?:\S*@)?([\w.-]+)(?::\d+)?[:/]([\w.-]+\/[\w.-]+?)(?:\.git)?\/?$/i.exec(
      url,
    ) ?? [];
  if (repository === undefined || !/github|\.ghe\.com$/i.test(host))
    return { gap: 'its manifests are not in a repository on GitHub' };
  const branch = revision?.replace(/^refs\/heads\//, '');
  if (/^(?:v?\d+\.\d+|[0-9a-f]{7,40}$|refs\/|.*[*^~<>])/.test(branch ?? ''))
    return { gap: 'it follows a tag or a commit, so a new commit would never reach it' };
  return {
    source: { repository, ...(branch && branch !== 'HEAD' && { branch }), path: tidy(path) },
  };
}

function tidy(path: string): string {
  const parts: string[] = [];
  for (const part of path.split('/').filter((each) => each !== '' && each !== '.')) {
    if (part === '..' && parts.length > 0) parts.pop();
    else parts.push(part);
  }
  return parts.join('/');
}

function isUnder(file: string | undefined, path: string | undefined): boolean {
  const folder = tidy(path ?? '');
  return folder !== '' && `/${file ?? ''}`.includes(`/${folder}/`);
}

function only<T>(items: T[]): T | undefined {
  return items.length === 1 ? items[0] : undefined;
}

function sourcesOf(application: Found): unknown[] {
  return ['spec.source', 'spec.sources.*'].flatMap((at) => itemsAt(application.body, at));
}

/** By what Argo CD left on the two objects or, for manifests that it has not touched, by where they lie. */
function applicationOf(workload: FoundWorkload, applications: Found[]): Found | undefined {
  const { kind, name, namespace, labels, annotations, file } = workload;
  const tracked = annotations['argocd.argoproj.io/tracking-id']?.split(':')[0];
  const named = tracked ?? labels['argocd.argoproj.io/instance'];
  const lists = ({ body }: Found): boolean =>
    itemsAt(body, 'status.resources.*').some(
      (item) =>
        textAt(item, 'kind') === kind &&
        textAt(item, 'name') === name &&
        (namespace === undefined || textAt(item, 'namespace') === namespace),
    );
  const here = applications.filter(({ body }) => {
    const destination = textAt(body, 'spec.destination.namespace') ?? namespace;
    // One that lists what it manages has had its say.
    const silent = textAt(body, 'status.resources.*.name') === undefined;
    return silent && (namespace === undefined || destination === namespace);
  });
  const isNamed = (app: Found): boolean =>
    named === app.name || named === `${app.namespace ?? ''}_${app.name}`;
  const holdsFile = (app: Found): boolean =>
    sourcesOf(app).some((source) => isUnder(file, textAt(source, 'path')));
  return (
    only(applications.filter(isNamed)) ??
    only(applications.filter(lists)) ??
    only(here.filter((app) => app.name === labels['app.kubernetes.io/instance'])) ??
    only(here.filter(holdsFile))
  );
}

function fromArgo(application: Found): Traced {
  const sources = sourcesOf(application);
  const at = (source: unknown, path: string | undefined): Traced =>
    inRepository(textAt(source, 'repoURL'), textAt(source, 'targetRevision'), path);
  const source = only(sources.filter((each) => textAt(each, 'path|chart') !== undefined));
  if (source === undefined) return { gap: 'its Argo CD Application has several sources' };
  const path = textAt(source, 'path');
  const isHelm =
    itemsAt(source, 'helm|chart').length > 0 ||
    textAt(application.body, 'status.sourceType') === 'Helm';
  if (!isHelm) return at(source, path);

  // The last values file wins, and `$name/` leads into another source.
  const values = textsAt(source, 'helm.valueFiles.*').at(-1) ?? 'values.yaml';
  const [, ref, inRef] = /^\$([\w-]+)\/(.+)$/.exec(values) ?? [];
  if ((ref === undefined && path === undefined) || values.includes('://'))
    return { gap: 'its Helm values are not in a file in git' };
  const other = sources.find((each) => textAt(each, 'ref') === ref);
  const inOwn = values.startsWith('/') ? values : `${path ?? ''}/${values}`;
  const traced = ref === undefined ? at(source, inOwn) : at(other, inRef);
  return traced.source ? { source: { ...traced.source, keys: {} }, gap: NO_KEYS } : traced;
}

/** Where charts usually take each thing. A key is drafted only if the release already sets it there. */
const USUAL_KEYS = {
  replicas: ['spec.values.replicaCount', 'spec.values.replicas'],
  minReplicas: ['spec.values.autoscaling.minReplicas'],
  maxReplicas: ['spec.values.autoscaling.maxReplicas'],
  imageTag: ['spec.values.image.tag'],
  resources: ['spec.values.resources'],
  env: ['spec.values.env'],
  chartVersion: ['spec.chart.spec.version'],
};

function keysOf({ body }: Found): Record<string, string> {
  return Object.fromEntries(
    Object.entries(USUAL_KEYS).flatMap(([key, paths]) =>
      paths.filter((path) => itemsAt(body, path).length > 0).map((path) => [key, path]),
    ),
  );
}

/** Finds where in git each workload comes from, as far as Argo CD's and Flux's objects say. */
export function sourcesIn(
  objects: Found[],
  workloads: FoundWorkload[],
): (workload: FoundWorkload) => Traced | undefined {
  const ofGroup = (kind: string, group: string): Found[] =>
    objects.filter(
      (object) =>
        object.kind === kind && (textAt(object.body, 'apiVersion') ?? group).includes(group),
    );
  const applications = ofGroup('Application', 'argoproj.io');
  const kustomizations = ofGroup('Kustomization', 'fluxcd.io');
  const releases = ofGroup('HelmRelease', 'fluxcd.io');
  const repositories = indexOf(objects, 'GitRepository');

  const labelled = ({ labels }: Found, controller: string, among: Found[]): Found | undefined =>
    among.find(
      ({ name, namespace }) =>
        name === labels[`${controller}.toolkit.fluxcd.io/name`] &&
        namespace === (labels[`${controller}.toolkit.fluxcd.io/namespace`] ?? namespace),
    );
  const releaseOf = (workload: FoundWorkload): Found | undefined =>
    labelled(workload, 'helm', releases);

  function fromFlux(object: Found): Traced | undefined {
    const kustomization =
      labelled(object, 'kustomize', kustomizations) ??
      only(kustomizations.filter(({ body }) => isUnder(object.file, textAt(body, 'spec.path'))));
    if (!kustomization) return undefined;
    const { body, namespace } = kustomization;
    const [repository] = repositories(
      textAt(body, 'spec.sourceRef.name') ?? '',
      textAt(body, 'spec.sourceRef.namespace') ?? namespace,
    );
    if (!repository || textAt(body, 'spec.sourceRef.kind') !== 'GitRepository')
      return { gap: `the GitRepository of Flux Kustomization ${kustomization.name} was not found` };
    const pinned = textAt(repository.body, 'spec.ref.tag|semver|commit') && 'refs/tags/';
    return inRepository(
      textAt(repository.body, 'spec.url'),
      pinned ?? textAt(repository.body, 'spec.ref.name|branch'),
      textAt(body, 'spec.path'),
    );
  }

  function fromRelease(release: Found): Traced {
    const traced = fromFlux(release) ?? {
      gap: `no Flux Kustomization shows where HelmRelease ${release.name} is kept`,
    };
    if (!traced.source) return traced;
    // In a chart of several workloads, `replicaCount` could be any one's.
    const isAlone = workloads.filter((workload) => releaseOf(workload) === release).length === 1;
    const keys = isAlone ? keysOf(release) : {};
    const gap = Object.keys(keys).length === 0 ? NO_KEYS : undefined;
    return { source: { ...traced.source, keys }, gap };
  }

  return (workload) => {
    const [release, application] = [releaseOf(workload), applicationOf(workload, applications)];
    const traced = release
      ? fromRelease(release)
      : application
        ? fromArgo(application)
        : fromFlux(workload);
    const fits = ManifestSource.safeParse({ ...traced?.source, service: workload.service }).success;
    return traced?.source && !fits
      ? { gap: 'its path or branch is not one that Pullcord can use' }
      : traced;
  };
}
