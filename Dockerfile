# `make image` builds the static binary, and gives its folder as the context.
FROM scratch
LABEL org.opencontainers.image.title=teardown org.opencontainers.image.licenses=Apache-2.0
COPY teardown LICENSE /
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/teardown"]
