# The dashboard, without torch. docs/hosting.md says how to run it.
FROM python:3.15-slim-trixie AS build
COPY deploy/requirements.txt /src/requirements.txt
RUN python3 -m venv /opt/venv \
    && /opt/venv/bin/pip install --no-cache-dir --no-compile --require-hashes -r /src/requirements.txt
COPY . /src
# The server cannot write bytecode. Importing compiles just the part of the libraries that it uses.
RUN /opt/venv/bin/pip install --no-cache-dir --no-deps --no-build-isolation /src \
    && env -u PYTHONDONTWRITEBYTECODE /opt/venv/bin/python -c \
    "import birth_of_bias.app.server.launch, birth_of_bias.app.server.worker, scipy.stats, sklearn.svm" \
    && cp /src/deploy/start /opt/start \
    && chmod -R a+rX /opt

FROM python:3.15-slim-trixie
COPY --from=build /opt /opt
ENV PORT=8050 \
    HOME=/tmp \
    OMP_NUM_THREADS=1 \
    BIRTH_OF_BIAS_CACHE=/tmp/cache \
    BIRTH_OF_BIAS_CACHE_MB=64
USER 1000:1000
EXPOSE 8050
HEALTHCHECK --interval=30s --timeout=5s --start-period=30s \
    CMD ["/opt/venv/bin/python", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['PORT']), timeout=4); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["/bin/sh", "/opt/start"]
