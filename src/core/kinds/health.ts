export { podProblems, isReady } from './definitions/pod.ts';
export { replicasOf, readyShare, updatedPods } from './state.ts';
