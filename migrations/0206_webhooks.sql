CREATE TABLE webhooks (
    name text COLLATE "C" PRIMARY KEY,
    url text NOT NULL,
    format text NOT NULL,
    -- Kinds of event, or the families before their dot.
    kinds text[] NOT NULL,
    secret bytea NOT NULL,
    created_by text NOT NULL,
    created_at timestamptz NOT NULL,
    -- Every event up to this id has been delivered, or was not wanted.
    cursor bigint NOT NULL,
    delivered_at timestamptz,
    -- Since the last delivery.
    failures integer NOT NULL DEFAULT 0,
    failing_since timestamptz,
    last_error text,
    -- Null once the receiver has said that it is gone.
    next_attempt_at timestamptz DEFAULT now()
);
