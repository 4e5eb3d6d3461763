# Neo4j for graphrec, reachable from this machine alone:
#
#   export NEO4J_PASSWORD=...   # 8 characters or more, with no "/" and no leading "-"
#   docker compose up --wait
#
# Bolt is then at bolt://127.0.0.1:7687 and Browser at http://127.0.0.1:7474, for the user neo4j.
# The first start sets the password. The volume keeps it, whatever later starts are given.
#
# The service graphrec is a live server, and starts only when it is named. See docs/serving.md.
name: graphrec

services:
  neo4j:
    image: neo4j:5.26-community
    ports:
      - "127.0.0.1:7474:7474"
      - "127.0.0.1:7687:7687"
    environment:
      # The image reads other NEO4J_* variables as settings ("_" is ".", "__" is "_") and Neo4j
      # refuses unknown ones, so NEO4J_PASSWORD itself must stay out of the container.
      NEO4J_AUTH: "neo4j/${NEO4J_PASSWORD:?set NEO4J_PASSWORD to a password of 8 characters or more}"
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
      NEO4J_server_bolt_telemetry_enabled: "false"
      NEO4J_db_tx__log_preallocate: "false"
      NEO4J_server_memory_heap_max__size: 2g
      NEO4J_server_memory_pagecache_size: 512m
    volumes:
      - neo4j-data:/data
    healthcheck:
      # No login here: after a change of password, failed ones would lock the user out.
      test: [CMD, wget, --quiet, --tries=1, --output-document=/dev/null, "http://127.0.0.1:7474"]
      interval: 5s
      timeout: 5s
      retries: 6
      start_period: 90s
    stop_grace_period: 60s

  graphrec:
    profiles: [serve]
    build: .
    command: [serve, --host, 0.0.0.0, --url, "${GRAPHREC_URL:-http://127.0.0.1:8000}"]
    ports:
      - "127.0.0.1:8000:8000"
    environment:
      # Not from GRAPHREC_DB, which names the store as it is reached from outside the container.
      GRAPHREC_DB: "${GRAPHREC_CONTAINER_DB:-/data/graph.lbug}"
      GRAPHREC_TOKEN: "${GRAPHREC_TOKEN:-}"
      LASTFM_API_KEY: "${LASTFM_API_KEY:-}"
      NEO4J_PASSWORD: "${NEO4J_PASSWORD:-}"
      TZ: "${TZ:-UTC}"
    volumes:
      - graphrec-data:/data
    init: true
    restart: unless-stopped  # which also covers a Neo4j that is not up yet

volumes:
  graphrec-data:
  neo4j-data:
