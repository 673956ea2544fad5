#!/usr/bin/env bash
# Installs Pullcord as users do, from a tarball and from a git URL, and runs it outside the checkout.
# The git URL gives what is committed.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export npm_config_prefer_offline=true npm_config_audit=false npm_config_fund=false
export npm_config_loglevel=error NO_COLOR=1

# Usage: try NAME SPEC
try() {
  mkdir "$scratch/$1"
  cd "$scratch/$1"
  echo '{}' >package.json
  npm install "$2" >/dev/null
  local pullcord=node_modules/.bin/pullcord
  $pullcord demo </dev/null >demo.txt
  grep -q 'Fixed:' demo.txt
  $pullcord init ops --solo >/dev/null
  $pullcord validate ops >/dev/null
  test -s ops/schemas/pullcord-settings.json
  test ! -e ops/.github/workflows
  # As the release workflow would have left it.
  (cd node_modules/pullcord && cp -r "$root/charts" . &&
    "$root/scripts/stamp-release.sh" https://github.com/acme/pullcord registry.example/pullcord &&
    grep -q '^  repository: registry.example/pullcord$' charts/pullcord/values.yaml)
  $pullcord init released >/dev/null
  grep -q "uses: acme/pullcord@v$($pullcord --version)$" released/.github/workflows/pullcord.yml
  echo "From a $1: installed, and demo, init and validate work."
}

from_tarball() {
  cd "$root"
  mkdir -p dist
  touch dist/stale.js
  npm pack --pack-destination "$scratch" >/dev/null
  tar -tzf "$scratch"/pullcord-*.tgz >"$scratch/packed.txt"
  if grep stale.js "$scratch/packed.txt"; then
    echo 'The tarball holds a file that the build did not make.' >&2
    exit 1
  fi
  try tarball "$scratch"/pullcord-*.tgz
}

from_tarball &
tarball=$!
try 'git URL' "git+file://$root#$(git -C "$root" rev-parse HEAD)" &
from_git=$!

# Both must end before their folder is removed.
status=0
wait $tarball || status=1
wait $from_git || status=1
exit $status
