# Three nodes on one PostgreSQL, at 127.0.0.1:7801 to 7803. Checked without a Docker engine: see docs/operating.md.
name: counterfoil

x-node: &node
  build: ..
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Longer than the slowest connector's timeout, plus 20 s for answers that wait for the database.
  stop_grace_period: 60s
  environment:
    DATABASE_URL: postgres://counterfoil:${POSTGRES_PASSWORD:?Set it to the output of openssl rand -hex 24}@postgres/counterfoil
    SHOP_URL: ${SHOP_URL:?Set it to the address of the service that makes refunds}
  depends_on:
    postgres: { condition: service_healthy }

# The nodes share one signing key, and each has its own stateDir.
x-config: &config ./config:/etc/counterfoil:ro
x-keys: &keys keys:/var/lib/counterfoil/keys

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: counterfoil
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it to the output of openssl rand -hex 24}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, because the server that sets up a new database listens on a socket file alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=counterfoil]
      interval: 2s
      retries: 30

  node-1:
    <<: *node
    ports: ["127.0.0.1:7801:7800"]
    volumes: [*config, *keys, "state-1:/var/lib/counterfoil/state"]
  node-2:
    <<: *node
    ports: ["127.0.0.1:7802:7800"]
    volumes: [*config, *keys, "state-2:/var/lib/counterfoil/state"]
  node-3:
    <<: *node
    ports: ["127.0.0.1:7803:7800"]
    volumes: [*config, *keys, "state-3:/var/lib/counterfoil/state"]

volumes:
  database:
  keys:
  state-1:
  state-2:
  state-3:
