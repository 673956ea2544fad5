#!/usr/bin/env bash
# Usage: stamp-release.sh REPOSITORY_URL IMAGE
# Writes where a release comes from into the package and the chart in the current folder. The source
# names no owner, so that no copy of it can point its users at someone else's code.
set -euo pipefail
npm pkg set repository.type=git "repository.url=git+$1.git"
sed --in-place "s|^  repository: ''$|  repository: $2|" charts/pullcord/values.yaml
