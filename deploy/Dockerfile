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
# Two steps compile the model and the filter. The result suits one kind of processor; on another,
# the first start compiles into the volume.
WORKDIR /tmp
RUN printf 'time,ph\n2026-01-01T00:00Z,7.4\n2026-01-01T01:00Z,7.4\n' > log.csv \
    && digesta replay --example simple log.csv --out estimates.csv
VOLUME ["/var/lib/digesta", "/var/cache/digesta"]

EXPOSE 9480
ENTRYPOINT ["digesta"]
CMD ["--help"]
