# From the repository's root: docker build -f relay/deploy/Dockerfile -t memsync-relay .
FROM python:3.13-slim AS build
COPY relay/deploy/requirements.txt /src/
RUN python -m venv /opt/memsync && /opt/memsync/bin/pip install -r /src/requirements.txt
COPY pyproject.toml README.md LICENSE /src/
COPY memsync /src/memsync
COPY relay/memsync_relay /src/relay/memsync_relay
RUN /opt/memsync/bin/pip install --no-deps /src

FROM python:3.13-slim
COPY --from=build /opt/memsync /opt/memsync
RUN useradd --system relay && install -d -o relay -m 0700 /data
USER relay
ENV PATH=/opt/memsync/bin:$PATH
VOLUME /data
EXPOSE 8765
HEALTHCHECK CMD ["python", "-c", "import urllib.request as u; u.urlopen('http://127.0.0.1:8765/healthz')"]
ENTRYPOINT ["memsync-relay", "--data", "/data"]
CMD ["--listen", "0.0.0.0:8765"]
