# From the repository's root: docker build -f docker/Dockerfile -t nacos-prestop .
ARG NODE_IMAGE=node:26-bookworm-slim
ARG MAVEN_IMAGE=maven:3.10-eclipse-temurin-25

# The bundle and the jar run anywhere, so one native build serves every platform. The legacy builder sets no BUILDPLATFORM.
FROM --platform=${BUILDPLATFORM:-linux} $MAVEN_IMAGE AS starter
WORKDIR /build
COPY spring .
RUN mvn -B -q package && chmod 644 target/nacos-prestop.jar

FROM --platform=${BUILDPLATFORM:-linux} $NODE_IMAGE AS build
WORKDIR /build
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY build.mjs tsconfig.json ./
COPY src src
RUN node build.mjs && chmod 755 dist/main.js src/shared-dir/prestop.sh

FROM $NODE_IMAGE
# iproute2 has `ss`, which reads the app's sockets; `stdbuf` is already in the base. The static busybox runs the hook
# in the app's image, which may have no shell. A Docker volume takes its mode from /nacos-prestop.
RUN apt-get update \
  && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends iproute2 busybox-static \
  && rm -rf /var/lib/apt/lists/* /usr/local/lib/node_modules /opt/yarn* \
    /usr/local/bin/npm /usr/local/bin/npx /usr/local/bin/corepack /usr/local/bin/yarn* \
  && ln -s /opt/nacos-prestop/dist/main.js /usr/local/bin/nacos-prestop \
  && mkdir -p /opt/nacos-prestop/for-the-app && ln -s /bin/busybox /opt/nacos-prestop/for-the-app/ \
  && mkdir -m 777 /nacos-prestop
COPY --from=starter /build/target/nacos-prestop.jar /opt/nacos-prestop/for-the-app/
COPY --from=build /build/src/shared-dir/prestop.sh /opt/nacos-prestop/for-the-app/prestop
COPY LICENSE package.json /opt/nacos-prestop/
COPY --from=build /build/dist /opt/nacos-prestop/dist
# A number, so that the kubelet can verify runAsNonRoot.
USER 1000:1000
EXPOSE 18848
ENTRYPOINT ["nacos-prestop"]
CMD ["serve"]
