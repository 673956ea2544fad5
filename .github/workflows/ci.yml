name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    name: Node ${{ matrix.node }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        node: [20, 24]
    env:
      TEST_NODE_IMAGE: node:20-alpine
      TEST_PULLCORD_IMAGE: pullcord:test
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: ${{ matrix.node }}
          cache: npm
      - run: npm ci
      - run: npm run lint
      - run: npm test
      - run: npm run test:slow
      - run: npm run simulate
      - run: npm run test:package

      - name: Install act and actionlint
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          mkdir "$RUNNER_TEMP/bin"
          gh release download v0.2.87 --repo nektos/act --pattern 'act_Linux_x86_64.tar.gz' --output - |
            tar -xz -C "$RUNNER_TEMP/bin" act
          gh release download v1.7.12 --repo rhysd/actionlint --pattern '*_linux_amd64.tar.gz' --output - |
            tar -xz -C "$RUNNER_TEMP/bin" actionlint
          echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"
      - run: actionlint
      - run: npm run --if-present test:action

      - name: Install Prometheus and Alertmanager
        run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends prometheus prometheus-alertmanager
      - name: Install kustomize
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release download kustomize/v5.8.1 --repo kubernetes-sigs/kustomize --pattern '*_linux_amd64.tar.gz' --output - |
            tar -xz -C "$RUNNER_TEMP/bin" kustomize
      - uses: azure/setup-helm@v4
        with:
          version: v4.2.0
      - uses: helm/kind-action@v1
        with:
          cluster_name: pullcord
      - name: Point the tests at the cluster
        run: |
          kind get kubeconfig --name pullcord >"$RUNNER_TEMP/kubeconfig"
          # Pulled once now, so that no test spends its window waiting for a registry.
          docker exec pullcord-control-plane crictl pull "$TEST_NODE_IMAGE"
          host=$(docker inspect pullcord-control-plane --format '{{.NetworkSettings.Networks.kind.Gateway}}')
          echo "TEST_KUBECONFIG=$RUNNER_TEMP/kubeconfig" >>"$GITHUB_ENV"
          echo "TEST_HOST_IP=$host" >>"$GITHUB_ENV"
      - name: Build the image, and give it to the cluster
        run: |
          docker build --tag "$TEST_PULLCORD_IMAGE" .
          kind load docker-image --name pullcord "$TEST_PULLCORD_IMAGE"
      - name: Let a test mount a tiny disk in a user namespace
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: npm run test:cluster
