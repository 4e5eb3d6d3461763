# A live server, with the embedded store in the volume /data. See docs/serving.md.
FROM debian:bookworm-slim

RUN apt-get update -q \
 && apt-get install -qy --no-install-recommends ca-certificates libgomp1 python3-venv tzdata \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --create-home --uid 10001 graphrec \
 && install -d -m 700 -o graphrec -g graphrec /data

COPY . /src
RUN python3 -m venv /opt/graphrec \
 && /opt/graphrec/bin/pip install -q --no-cache-dir -c /src/constraints.txt '/src[web]'

# GRAPHREC_INBOX counts only with Neo4j. The embedded store's inbox lies beside its file.
ENV PATH=/opt/graphrec/bin:$PATH GRAPHREC_DB=/data/graph.lbug GRAPHREC_INBOX=/data/neo4j.inbox
USER graphrec
WORKDIR /data
VOLUME /data
EXPOSE 8000

# A first build comes before the server listens.
HEALTHCHECK --interval=30s --timeout=15s --start-period=10m CMD ["python3", "-c", "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/api/health', headers={'Authorization': 'Bearer ' + os.environ.get('GRAPHREC_TOKEN', '')}); sys.exit(c.getresponse().status != 200)"]

ENTRYPOINT ["graphrec"]
CMD ["serve", "--host", "0.0.0.0", "--url", "http://127.0.0.1:8000"]
