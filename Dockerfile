# A site without internet names its mirror with --build-arg NODE_IMAGE=...
ARG NODE_IMAGE=docker.io/library/node:26-alpine

# The bundle is plain JavaScript, so one build serves every platform.
FROM --platform=$BUILDPLATFORM ${NODE_IMAGE} AS build
WORKDIR /source
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY . .
RUN node scripts/build.mjs --for-image

FROM ${NODE_IMAGE}
ARG NODE_IMAGE
ARG VERSION=0.2.0
ARG REVISION
ARG SOURCE
LABEL org.opencontainers.image.title="vmm-lite" \
      org.opencontainers.image.description="Keeps Kubernetes NetworkAttachmentDefinitions in step with the EPGs on a Cisco ACI fabric's AAEPs" \
      org.opencontainers.image.version="${VERSION}" \
      org.opencontainers.image.revision="${REVISION}" \
      org.opencontainers.image.source="${SOURCE}" \
      org.opencontainers.image.base.name="${NODE_IMAGE}"
COPY --from=build /source/dist /app
# Numeric, so that the kubelet can verify runAsNonRoot where OpenShift assigns no UID.
USER 65532:65532
EXPOSE 8091
# By itself, V8 lets garbage grow to several times the live heap, which a daemon that mostly waits has no use for.
ENTRYPOINT ["node", "--max-semi-space-size=2", "--heap-growing-percent=30", "/app/vmm-lite.js"]
CMD ["--help"]
