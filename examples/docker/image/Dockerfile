FROM scratch
COPY server index.html /
USER 65534
ENTRYPOINT ["/server", "/index.html"]
