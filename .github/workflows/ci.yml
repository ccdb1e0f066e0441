name: CI

on:
  pull_request:
  push:
    branches: [main]
    tags: ['v*']

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    container:
      # The tests run on Debian 12 as root, and make their own network namespaces.
      image: node:26-bookworm
      options: --privileged --init
    env:
      # Hosted runners have only cgroup v2, on which the kubelet and compose tests say so and are skipped.
      CONTAINER_LAB: optional
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: 25
      - uses: stCarolas/setup-maven@v5
        with:
          maven-version: 3.10.3
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run

  publish:
    if: github.event_name == 'push'
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v4
      - name: Stop a provider under load, on the official images
        run: |
          cd docker
          docker compose up --build --detach
          timeout 60 sh -c 'until curl -s 127.0.0.1:8080 | jq -e ".answers | length == 2" | grep -q true; do sleep 1; done'
          docker compose stop provider-a
          curl -fsS 127.0.0.1:8080 | jq -e '.lost == 0 and (.calling | length == 1)'
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ secrets.GITHUB_TOKEN }}
      - id: meta
        uses: docker/metadata-action@v5
        with:
          images: ghcr.io/${{ github.repository }}
          tags: |
            type=edge
            type=semver,pattern={{version}}
      - uses: docker/build-push-action@v6
        with:
          context: .
          file: docker/Dockerfile
          platforms: linux/amd64,linux/arm64
          push: true
          tags: ${{ steps.meta.outputs.tags }}
          labels: ${{ steps.meta.outputs.labels }}
