export { strategyOf } from '../kinds/state.ts';
export { workloadOf } from '../kinds/ownership.ts';
export { scaled } from '../kinds/quantity.ts';
export { quotaOf } from '../kinds/definitions/quota.ts';
export { budgetOf } from '../kinds/definitions/disruption-budget.ts';
