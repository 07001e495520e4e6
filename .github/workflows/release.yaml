# On a tag such as v0.1.0, publishes REGISTRY/greenlight (the image) and REGISTRY/charts/greenlight (the chart).
#
# Needs the repository variables REGISTRY (a host and a path, in lower case) and REGISTRY_USERNAME, and the secret
# REGISTRY_PASSWORD.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  REGISTRY: ${{ vars.REGISTRY }}
  REGISTRY_USERNAME: ${{ vars.REGISTRY_USERNAME }}
  IMAGE: ${{ vars.REGISTRY }}/greenlight

jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Check the settings and the tag
        run: |
          : "${REGISTRY:?set this repository variable}" "${REGISTRY_USERNAME:?set this repository variable}"
          wanted=v$(yq .appVersion deploy/chart/Chart.yaml)
          if [ "$GITHUB_REF_NAME" != "$wanted" ]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but this commit is version $wanted"
            exit 1
          fi

  test:
    needs: check
    uses: ./.github/workflows/ci.yaml

  image:
    needs: test
    strategy:
      matrix:
        include:
          - {arch: amd64, runner: ubuntu-24.04}
          - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    env:
      ARCH: ${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build
        run: |
          docker build --file deploy/Dockerfile --tag "$IMAGE:${GITHUB_REF_NAME#v}-$ARCH" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --label "org.opencontainers.image.revision=$GITHUB_SHA" .
      - name: Push
        env:
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          printenv PASSWORD | docker login "${REGISTRY%%/*}" --username "$REGISTRY_USERNAME" --password-stdin
          docker push "$IMAGE:${GITHUB_REF_NAME#v}-$ARCH"

  publish:
    needs: image
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Log in
        env:
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          printenv PASSWORD | docker login "${REGISTRY%%/*}" --username "$REGISTRY_USERNAME" --password-stdin
          printenv PASSWORD | helm registry login "${REGISTRY%%/*}" --username "$REGISTRY_USERNAME" --password-stdin
      - name: Join the architectures under one tag
        run: |
          tag=$IMAGE:${GITHUB_REF_NAME#v}
          docker buildx imagetools create --tag "$tag" "$tag-amd64" "$tag-arm64"
      - name: Publish the chart, with that image as its default
        run: |
          yq --inplace '.image.repository = strenv(IMAGE)' deploy/chart/values.yaml
          helm package deploy/chart --destination "$RUNNER_TEMP"
          helm push "$RUNNER_TEMP/greenlight-${GITHUB_REF_NAME#v}.tgz" "oci://$REGISTRY/charts"
