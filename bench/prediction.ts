import type { Strategy } from '../src/core/api/v1/prediction.ts';
import type { ClusterEdit } from '../src/core/api/v1/step.ts';
import { dependentsOf, edgesOf, type Edge, type SourcedEdge } from '../src/core/config/graph.ts';
import { discover } from '../src/core/discover/draft.ts';
import { objectsIn } from '../src/core/discover/objects.ts';
import type { Workload } from '../src/core/kinds/objects.ts';
import { strategyOf } from '../src/core/kinds/workload-state.ts';
import { disturbedBy } from '../src/core/predict/disturbed.ts';
import { podsDuring } from '../src/core/predict/predict.ts';
import type { Benchmark, Figure } from './benchmark.ts';
import { pick, seeded, shuffled } from './prediction/random.ts';
import { readFaults } from './prediction/recorded.ts';
import {
  CHANGES,
  disturbedIn,
  makeSystem,
  manifestsOf,
  replicasAfter,
} from './prediction/traffic.ts';

const SIZES = [15, 30, 60];
const SYSTEMS_OF_A_SIZE = 20;
const CHANGES_IN_A_SYSTEM = 10;
const SHUFFLES = 10;

interface Case {
  groups: string[];
  service: string;
  edges: SourcedEdge[];
  controls: SourcedEdge[][];
  disturbed: string[];
  predict(edges: SourcedEdge[]): string[];
}

/** With no `after`, the change is a restart. */
function predictor(
  service: string,
  replicas: number,
  strategy: Strategy,
  after?: number,
): Case['predict'] {
  const target = { kind: 'Deployment', namespace: 'system', name: service, uid: '' } as const;
  const steps: ClusterEdit[] = [
    after === undefined
      ? { verb: 'restart', target, path: ['spec', 'template', 'metadata'], before: null, after: '' }
      : { verb: 'scale', target, path: ['spec', 'replicas'], before: replicas, after },
  ];
  const pods = podsDuring('Deployment', { wanted: replicas, ready: replicas }, steps, {
    strategy,
    sharers: [],
    unread: [],
  });
  return (edges) =>
    disturbedBy({ service, steps, pods, sharers: [] }, edges).map((each) => each.service);
}

function controlsOf(edges: SourcedEdge[], seed: string): SourcedEdge[][] {
  const random = seeded(`shuffle ${seed}`);
  return Array.from({ length: SHUFFLES }, () => shuffled(edges, random));
}

function simulated(size: number, number: number): Case[] {
  const random = seeded(`${size} ${number}`);
  const services = makeSystem(size, random);
  const objects = objectsIn(manifestsOf(services));
  const known = { services: [], edges: [], ties: [], manifests: [] };
  const edges = edgesOf({ services: [], edges: discover({ objects, incidents: [], known }).edges });
  const controls = controlsOf(edges, `${size} ${number}`);
  return Array.from({ length: CHANGES_IN_A_SYSTEM }, () => {
    const [target, change] = [pick(services, random), pick(CHANGES, random)];
    const manifest = objects.find(
      ({ kind, name }) => kind === 'Deployment' && name === target.name,
    );
    const strategy = strategyOf('Deployment', manifest?.body as unknown as Workload);
    const after = change === 'restart' ? undefined : replicasAfter(target, change);
    return {
      groups: ['simulated', `simulated, ${change}`, `simulated, ${size} services`],
      service: target.name,
      edges,
      controls,
      disturbed: disturbedIn(services, target, change, random),
      predict: predictor(target.name, target.replicas, strategy, after),
    };
  });
}

/** A fault is put to the predictor as the change most like it: one that takes the service away for a while. */
async function recorded(data: string): Promise<Case[]> {
  const declared = (edge: Edge): SourcedEdge => ({ ...edge, source: 'declared', confidence: 1 });
  return (await readFaults(data)).map(({ service, edges, disturbed }, index) => ({
    groups: ['real'],
    service,
    edges: edges.map(declared),
    controls: controlsOf(edges.map(declared), `real ${index}`),
    disturbed,
    predict: predictor(service, 1, { type: 'recreate', maxUnavailable: '0', maxSurge: '0' }),
  }));
}

/** Over every pair of a case and a service, so that a case counts for as many services as it touches. */
function score(
  cases: Case[],
  guesses: (one: Case) => string[][],
): Record<'precision' | 'recall' | 'f1', number> {
  let [right, guessed, wanted] = [0, 0, 0];
  for (const one of cases) {
    for (const guess of guesses(one)) {
      right += guess.filter((name) => one.disturbed.includes(name)).length;
      guessed += guess.length;
      wanted += one.disturbed.length;
    }
  }
  return {
    precision: right / guessed,
    recall: right / wanted,
    f1: (2 * right) / (guessed + wanted),
  };
}

function scoresOf(cases: Case[]): Record<'own' | 'control' | 'callers', ReturnType<typeof score>> {
  return {
    own: score(cases, ({ predict, edges }) => [predict(edges)]),
    control: score(cases, ({ predict, controls }) => controls.map(predict)),
    callers: score(cases, ({ edges, service }) => [
      dependentsOf(edges, service).map((each) => each.service),
    ]),
  };
}

function figuresOf(group: string, cases: Case[]): Figure[] {
  const { own, control, callers } = scoresOf(cases);
  return (['precision', 'recall'] as const).flatMap((measure) => [
    {
      name: `${group}: ${measure}`,
      value: own[measure],
      digits: 2,
      reference: `measured: shuffled graph ${control[measure].toFixed(2)}, every caller ${callers[measure].toFixed(2)}`,
    },
    {
      name: `${group}: the control's share of that`,
      value: control[measure] / own[measure],
      digits: 2,
      target: { atMost: 0.5 },
    },
  ]);
}

export const benchmark: Benchmark = {
  description: 'Prediction: which services a change disturbs, beside a shuffled graph.',
  data: {
    folder: 'petshop',
    source: 'github.com/amazon-science/petshop-root-cause-analysis',
    optional: true,
  },
  async run(data) {
    const cases = [
      ...SIZES.flatMap((size) =>
        Array.from({ length: SYSTEMS_OF_A_SIZE }, (_, number) => simulated(size, number)).flat(),
      ),
      ...(data ? await recorded(data) : []),
    ];
    const names = [...new Set(cases.flatMap(({ groups }) => groups))].sort();
    const inGroup = (name: string): Case[] => cases.filter(({ groups }) => groups.includes(name));
    return {
      details: names.map((name) => {
        const { own, control, callers } = scoresOf(inGroup(name));
        const figures = {
          precision: own.precision,
          recall: own.recall,
          F1: own.f1,
          'F1 shuffled': control.f1,
          'F1 every caller': callers.f1,
        };
        const rounded = Object.entries(figures).map(([key, value]) => [key, value.toFixed(2)]);
        return { cases: name, count: inGroup(name).length, ...Object.fromEntries(rounded) };
      }),
      figures: names
        .filter((name) => !name.includes(','))
        .flatMap((name) => figuresOf(name, inGroup(name))),
      notes: [
        'Simulated: requests played through made-up systems. The predictor sees only what discover finds in their manifests.',
        data
          ? "Real: PetShop's recorded metrics. They are of injected faults, and not of fixes."
          : 'No case here is real. Give --data a copy of PetShop to add its recorded faults.',
      ],
    };
  },
};
