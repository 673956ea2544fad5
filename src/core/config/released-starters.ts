/**
 * The digest of each action and failure class in every released starter. By these, `pullcord upgrade`
 * tells what a team has left as it was from what it has edited or removed. A release adds its own.
 */
export const RELEASED_STARTERS: Record<'actions' | 'failureClasses', Record<string, string[]>> = {
  actions: {
    'roll-back': ['c8f572c94750cfd3'],
    'scale-up': ['a81714da9480aa1d'],
    'raise-memory': ['c55a89f77ea56ed3'],
    restart: ['a9b94066601419d7'],
  },
  failureClasses: {
    'bad-deploy': ['2619a4a318689316'],
    'resource-exhaustion': ['e8bf07c25c8a25e0'],
    'config-error': ['eb76c7495966af4f'],
    'bad-commit': ['9cd0e3a363d16e70'],
    overload: ['bf6dea88e10142bd'],
    'stuck-process': ['feb2e38972101d65'],
    'out-of-memory': ['1f58afc89f615320'],
    'crash-loop': ['421e851cff909a72'],
    'no-capacity': ['4c5e627ba40631ea'],
    'scaled-to-zero': ['3d4942f0fc168554'],
    'dependency-failure': ['786109b1b7b9f641'],
    'unreachable-dependency': ['cff5fd2021310a95'],
  },
};
