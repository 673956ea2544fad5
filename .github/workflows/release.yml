# Tags the version in package.json. The tag is one commit past the default branch, and that commit
# adds the Action's bundle and this repository's names, so no branch holds them and no tag is moved.
name: Release

on: workflow_dispatch

permissions:
  contents: read

concurrency: release

jobs:
  # Dependencies run only here, where the token cannot write.
  build:
    if: github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - run: npm ci --ignore-scripts
      - run: npm run check
      - run: npm run bundle
      - uses: actions/upload-artifact@v6
        with:
          name: bundle
          path: bundle
          if-no-files-found: error

  tag:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v7
        with:
          name: bundle
          path: bundle
      - name: Push the tag, and nothing else
        run: |
          tag="v$(jq --raw-output .version package.json)"
          git switch --detach
          scripts/stamp-release.sh "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" "ghcr.io/${GITHUB_REPOSITORY,,}"
          git add --force bundle/action.mjs package.json charts
          git -c user.name='github-actions[bot]' \
            -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit --message "Bundle the Action for $tag"
          git push origin "HEAD:refs/tags/$tag"
          echo "TAG=$tag" >>"$GITHUB_ENV"
      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$TAG" --verify-tag --generate-notes

  # After the tag, which fails for a version that is already out, so that no image is ever replaced.
  image:
    needs: tag
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - name: Publish the image and the chart
        env:
          TOKEN: ${{ github.token }}
        run: |
          version=$(jq --raw-output .version package.json)
          image="ghcr.io/${GITHUB_REPOSITORY,,}"
          scripts/stamp-release.sh "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" "$image"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker buildx build --push --platform linux/amd64,linux/arm64 --tag "$image:$version" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .

          helm package charts/pullcord --version "$version" --app-version "$version"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          helm push "pullcord-$version.tgz" "oci://ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/charts"
