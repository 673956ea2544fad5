import { onsetOf } from '../../core/incident/problem.ts';
import { firing } from '../../core/incident/status.ts';
import type { Rehearse } from '../../runtime/commands/given.ts';
import { openToolbox } from '../../runtime/toolbox.ts';
import { findDeepestCause } from '../../stages/reason/diagnose.ts';
import { readClosedIncidents } from '../../store/past-incidents.ts';
import { View } from '../../store/store.ts';

/** Makes the diagnosis that a request would get, and keeps none of it. */
export const rehearse: Rehearse = async (sources, snapshot, incident, request) => {
  const { environment, service } = incident.opening;
  const view = new View(snapshot, environment);
  const [{ config }, open] = [await view.rules(), await view.openIncidents()];
  const scope = { environment, snapshot, incidents: open, since: onsetOf(firing(incident)) };
  const { at } = request;
  const closed =
    service && (await readClosedIncidents({ ...scope, config }, service, at, () => undefined));
  const round = { at, request, config, open, closed };
  const tools = openToolbox(sources, config, scope);
  return (await findDeepestCause(incident, { ...round, tools })).declined;
};
