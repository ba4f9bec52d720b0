# docs/installing.md tells how to build and use this image.
ARG BASE=debian:12-slim

# Berth is cross-compiled, so no architecture needs emulation.
FROM --platform=$BUILDPLATFORM ${BASE} AS build
ARG TARGETARCH
COPY . /src
RUN /src/hack/image-tree /image $TARGETARCH

FROM scratch
COPY --from=build /image /
USER 65532:65532
ENTRYPOINT ["/usr/bin/berth"]
CMD ["run"]
