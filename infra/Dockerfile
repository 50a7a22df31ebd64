# One image for the worker and for host steps. From the repository's root: docker build -f infra/Dockerfile .
FROM node:20-bookworm-slim AS build
WORKDIR /opt/haulout
COPY package.json package-lock.json ./
RUN npm ci --no-audit --no-fund --ignore-scripts
COPY core core
COPY workflows workflows
COPY activities activities
COPY workers workers
COPY client client
COPY cli cli
COPY infra infra
COPY tsconfig.json ./
RUN node infra/build.mjs && npm prune --omit=dev --ignore-scripts

# Debian's slim image has the sh and nsenter that a host step needs, and the glibc that Temporal's worker needs.
# test/support/image.ts lays out the same files for the chart's test: change both.
FROM node:20-bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/haulout/package.json /opt/haulout/
COPY --from=build /opt/haulout/node_modules /opt/haulout/node_modules
COPY --from=build /opt/haulout/dist /opt/haulout/dist
RUN ln -s /opt/haulout/dist/cli/main.js /usr/local/bin/haulout
# A host step's pod asks for root itself.
USER 1000:1000
ENTRYPOINT ["haulout"]
CMD ["worker"]
