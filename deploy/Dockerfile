# Build from the project's root: docker build -f deploy/Dockerfile -t digesta .
FROM python:3.11.13-slim-bookworm

RUN useradd --uid 10001 --no-create-home digesta \
    && install -d -o digesta /var/lib/digesta /var/cache/digesta

COPY pyproject.toml README.md LICENSE /src/
COPY estimator /src/estimator
COPY simulator /src/simulator
COPY bridge /src/bridge
RUN pip install --no-cache-dir /src

USER 10001
ENV DIGESTA_CACHE_DIR=/var/cache/digesta \
    MPLCONFIGDIR=/tmp/matplotlib \
    STATE_DIRECTORY=/var/lib/digesta
# Compiled code suits one kind of processor. On another, the first start compiles into the volume.
RUN ["python", "-c", "from digesta.plant import prepare; prepare()"]
VOLUME ["/var/lib/digesta", "/var/cache/digesta"]

EXPOSE 9480
ENTRYPOINT ["digesta"]
CMD ["--help"]
