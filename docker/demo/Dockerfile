# The provider and the caller that compose.yaml and the container tests run.
ARG NODE_IMAGE=node:26-bookworm-slim

FROM --platform=${BUILDPLATFORM:-linux} $NODE_IMAGE AS build
WORKDIR /build
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY lab lab
COPY docker/demo docker/demo
RUN npx esbuild docker/demo/provider.ts docker/demo/caller.ts --bundle --platform=node --outdir=demo

FROM $NODE_IMAGE
WORKDIR /demo
COPY --from=build /build/demo .
USER 1000:1000
