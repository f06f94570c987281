# cp deploy/env.example deploy/.env, fill it in, then:
#   docker compose -f deploy/compose.yaml up --build --detach
name: regimecast

x-lasting: &lasting
  restart: unless-stopped
  init: true
  logging:
    driver: local

x-regimecast: &regimecast
  build: ..
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: ${S3_ACCESS_KEY:?set it in deploy/.env}
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?set it in deploy/.env}

x-checks: &checks
  interval: 15s
  timeout: 10s
  retries: 4
  start_period: 3m

services:
  postgres:
    <<: *lasting
    image: postgres:15
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      <<: *checks
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, prefect]

  prefect:
    <<: [*lasting, *regimecast]
    command: [prefect, server, start, --host, 0.0.0.0, --port, "4200"]
    environment:
      PREFECT_SERVER_DATABASE_DRIVER: postgresql+asyncpg
      PREFECT_SERVER_DATABASE_HOST: postgres
      PREFECT_SERVER_DATABASE_NAME: prefect
      PREFECT_SERVER_DATABASE_USER: prefect
      PREFECT_SERVER_DATABASE_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
      PREFECT_SERVER_API_AUTH_STRING: admin:${PREFECT_PASSWORD:?set it in deploy/.env}
      # Leases on the jobs' slots are otherwise kept in memory, and lost in a restart.
      PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE: prefect.server.concurrency.lease_storage.filesystem
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"
    ports: ["127.0.0.1:4200:4200"]
    volumes: ["prefect:/home/regimecast/.prefect"]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:4200/api/ready')"]

  s3:
    <<: *lasting
    image: chrislusf/seaweedfs:4.18
    # Only the S3 port, which asks for keys, listens beyond the container's loopback.
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
    environment: *s3-keys
    ports: ["127.0.0.1:8333:8333"]
    volumes: ["s3:/data"]
    healthcheck:
      <<: *checks
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]

  bucket:
    <<: *regimecast
    command: [python, /opt/deploy/prepare_bucket.py]
    restart: on-failure
    environment: *s3-keys
    volumes: &settings ["./regimecast.toml:/home/regimecast/regimecast.toml:ro"]
    depends_on:
      s3: {condition: service_healthy}

  worker:
    <<: [*lasting, *regimecast]
    command: [regimecast, serve]
    environment:
      <<: *s3-keys
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_API_AUTH_STRING: admin:${PREFECT_PASSWORD:?set it in deploy/.env}
      PREFECT_UI_URL: http://127.0.0.1:4200
      PREFECT_RUNNER_SERVER_ENABLE: "true"
      PREFECT_RUNNER_SERVER_HOST: 127.0.0.1
      # Passed on only if deploy/.env has them.
      CDSAPI_KEY:
      ECDS_KEY:
      SENTRY_DSN:
      REGIMECAST_NOTIFY:
    volumes: *settings
    depends_on:
      prefect: {condition: service_healthy}
      bucket: {condition: service_completed_successfully}
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/health')"]

volumes:
  postgres:
  prefect:
  s3:
