import type { ServiceRef } from '../../core/api/v1/incident.ts';
import { formatTime } from '../../core/base/time.ts';
import { serviceOf } from '../../core/config/services.ts';
import { findObservation } from '../../core/evidence/results.ts';
import { abstained } from '../../core/incident/cause.ts';
import type { Incident } from '../../core/incident/fold.ts';
import { causeName } from '../../core/reason/gate.ts';
import { diagnose } from '../../stages/reason/reasoner.ts';
import { searchRunbooks } from '../../store/runbooks.ts';
import type { EnvironmentView } from '../shared/read-only-context.ts';
import { recentIncidents, summaryOf } from '../shared/record-tools.ts';

/** A sentence, with the result that it rests on. One that a model wrote has a quote from there too. */
export interface Cited {
  says: string;
  handle: string;
  query: string;
  quote?: string;
}

const MAX_SERVICES = 3;
const MAX_INCIDENTS = 5;

/** Shorter words are in every runbook. */
const SHORTEST_WORD = 4;

function aboutIncident(incident: Incident): Cited {
  const { id, state, latest } = summaryOf(incident);
  return {
    says: `${id}, from ${formatTime(incident.opening.at)}, is ${state}. ${latest}`,
    handle: `incident:${id}`,
    query: `pullcord show ${id}`,
  };
}

async function aboutService({ workload }: ServiceRef, view: EnvironmentView): Promise<Cited[]> {
  const service = serviceOf(view.config, workload);
  const found = await diagnose(view.toolsFor(workload), view.questionAbout(service), view.config);
  const cite = (handle: string | undefined, says: string): Cited[] =>
    found.observations
      .filter((seen) => seen.handle === handle)
      .map((seen) => ({ says, handle: seen.handle, query: seen.query }));

  const { handle, result } = findObservation(found.observations, 'workload', workload) ?? {};
  const state =
    result?.status === 'ok'
      ? `has ${result.data.replicas.ready} of ${result.data.replicas.wanted} pods ready`
      : result?.status === 'failed'
        ? `could not be looked at: ${result.error}`
        : 'is not in the cluster';
  const [best] = abstained(found) ? [] : found.hypotheses;
  return [
    ...(best?.evidence ?? []).flatMap(({ handle: cited, shows }) =>
      cite(cited, `A sign of ${best ? causeName(best) : ''}, the likely cause: ${shows}`),
    ),
    ...cite(handle, `${service.name} ${state}`),
    ...(await recentIncidents(view.snapshot, service.name))
      .slice(0, MAX_INCIDENTS)
      .map(aboutIncident),
  ];
}

/** What code alone can say to a question: about the services that it names, or else about what is open. */
export async function factsFor(question: string, view: EnvironmentView): Promise<Cited[]> {
  const words: string[] = question.toLowerCase().match(/[a-z0-9]+(?:[._-]+[a-z0-9]+)*/g) ?? [];
  const services = view.services
    .filter(
      ({ name, workload }) => words.includes(name.toLowerCase()) || words.includes(workload.name),
    )
    .slice(0, MAX_SERVICES);
  const search = question.split(/\s+/).filter(({ length }) => length >= SHORTEST_WORD);
  const { snapshot, config } = view;
  const runbooks = await searchRunbooks(
    snapshot,
    search.join(' '),
    config.settings.redact,
    () => undefined,
  );
  const facts = await Promise.all(services.map((service) => aboutService(service, view)));
  return [
    ...facts.flat(),
    ...(services.length > 0 ? [] : view.incidents.slice(0, MAX_INCIDENTS).map(aboutIncident)),
    ...runbooks.map(({ path, title }) => ({
      says: `A runbook has words of the question: ${title}`,
      handle: `runbook:${path}`,
      query: path,
    })),
  ];
}
