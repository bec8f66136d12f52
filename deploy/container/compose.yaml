# holdfast with PostgreSQL, reachable from this host only. Both secrets come from `.env` beside this file.
name: holdfast

services:
  holdfast:
    build:
      context: ../..
      dockerfile: deploy/container/Containerfile
      args:
        POSTGRES_VERSION: "18"
    environment:
      HOLDFAST_DATABASE_URL: postgres://holdfast@postgres/holdfast
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      HOLDFAST_ADMIN_TOKEN: ${HOLDFAST_ADMIN_TOKEN:?set it in .env}
      # Safe only while the port below is published on loopback.
      HOLDFAST_ALLOW_PLAIN_HTTP: "true"
    ports:
      - 127.0.0.1:8144:8144
    depends_on:
      postgres:
        condition: service_healthy
    read_only: true
    # `backup` and `restore` need it.
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
    restart: unless-stopped

  postgres:
    image: postgres:18
    environment:
      POSTGRES_USER: holdfast
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      # Over TCP, which the image's set-up phase does not open.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=holdfast]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  postgres:
