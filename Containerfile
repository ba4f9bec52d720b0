# docs/installing.md tells how to build and use this image.
ARG BASE=debian:12-slim

FROM ${BASE} AS build
COPY . /src
RUN /src/hack/image-tree /image

FROM scratch
COPY --from=build /image /
USER 65532:65532
ENTRYPOINT ["/usr/bin/berth"]
CMD ["run"]
