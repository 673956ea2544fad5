import { Diagnosis } from './diagnosis.ts';
import { Execution, Outcome, Undo } from './execution.ts';
import { Opening } from './incident.ts';
import { Recovery, Resolution } from './resolution.ts';
import { Proposal } from './proposal.ts';

/** The schema of each `NAME.yaml` in the folder of an incident, and in that of an attempt. */
export const FILES = {
  incident: { incident: Opening, recovery: Recovery, resolution: Resolution },
  attempt: {
    diagnosis: Diagnosis,
    proposal: Proposal,
    execution: Execution,
    outcome: Outcome,
    undo: Undo,
  },
};
