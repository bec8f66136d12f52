-- Each applied document, as it was written. Version 0 is the empty policy.
CREATE TABLE policies (
    version bigint PRIMARY KEY,
    document text NOT NULL,
    author text NOT NULL,
    reason text,
    applied_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    sensitive text[] NOT NULL DEFAULT '{}',
    -- The groups whose environment, or whose anything, differs from the version before; '' stands for the defaults.
    -- A node that checks in several versions later is thus traced to the version that moved it.
    moved_groups text[] NOT NULL DEFAULT '{}',
    changed_groups text[] NOT NULL DEFAULT '{}'
);
INSERT INTO policies (version, document, author) VALUES (0, E'groups: []\n', 'holdfast');

-- One row. With `stripes`, it tells a replica in one read whether anything it keeps in memory has changed.
CREATE TABLE head (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    policy_version bigint NOT NULL DEFAULT 0,
    -- Stamps are random, not counters, so that a restored backup cannot reuse one for other content.
    rules_stamp bigint NOT NULL DEFAULT (random() * 9e18)::bigint,
    access_stamp bigint NOT NULL DEFAULT (random() * 9e18)::bigint,
    pruned_before timestamptz
);
INSERT INTO head DEFAULT VALUES;

-- Each node belongs to a stripe, whose row a writer holds until it commits. So a stripe's revisions rise in the
-- order of commits, and a replica that follows them misses nothing. With one stripe, every commit would wait for the disk alone.
CREATE TABLE stripes (
    stripe integer PRIMARY KEY,
    revision bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 10);
INSERT INTO stripes (stripe) SELECT generate_series(0, 31);

CREATE TABLE environment_lists (
    tool text PRIMARY KEY CHECK (tool IN ('puppet', 'salt')),
    names text[] NOT NULL
);

-- Documents that reach Puppet are `json`, not `jsonb`, which would turn the float 1e21 into an integer.
CREATE TABLE nodes (
    name text COLLATE "C" PRIMARY KEY,
    -- `engine::node::Node`. Null for a forgotten node, whose row stays to keep older reports out.
    record json,
    forgotten_at timestamptz,
    stripe integer NOT NULL DEFAULT floor(random() * 32),
    -- The stripe's revision when something last changed that a replica keeps in memory.
    revision bigint NOT NULL DEFAULT 0,
    -- Copied from the record, to be found without reading it.
    pinned boolean NOT NULL DEFAULT false,
    pin_expires_at timestamptz,
    held boolean NOT NULL DEFAULT false,
    -- The environment that a pin or an assignment names.
    chosen_environment text,
    -- Also copied from the record, for the console's overview. `served_*` are of the tool that stands for the node.
    pinned_at timestamptz,
    main_tool text NOT NULL DEFAULT 'puppet',
    served_environment text COLLATE "C",
    served_source text COLLATE "C",
    lacks_facts boolean NOT NULL DEFAULT false,
    destroyed boolean NOT NULL DEFAULT false,
    seen_at timestamptz
) WITH (fillfactor = 70, autovacuum_vacuum_scale_factor = 0.05);
CREATE INDEX nodes_by_revision ON nodes (stripe, revision, name);
CREATE INDEX nodes_by_pin_expiry ON nodes (pin_expires_at) WHERE pinned;
CREATE INDEX nodes_held ON nodes (name) WHERE held;
CREATE INDEX nodes_by_chosen_environment ON nodes (chosen_environment) WHERE chosen_environment IS NOT NULL;

-- Puppet's facts and Salt's grains. Every run replaces a row, so vacuum comes early.
CREATE TABLE facts (
    node text COLLATE "C" NOT NULL REFERENCES nodes,
    tool text NOT NULL CHECK (tool IN ('puppet', 'salt')),
    body jsonb NOT NULL,
    PRIMARY KEY (node, tool)
) WITH (fillfactor = 80, autovacuum_vacuum_scale_factor = 0.05, toast.autovacuum_vacuum_scale_factor = 0.05);
DO $$
BEGIN
    EXECUTE 'ALTER TABLE facts ALTER body SET COMPRESSION lz4';
EXCEPTION WHEN feature_not_supported OR syntax_error THEN
    RAISE NOTICE 'this server has no lz4, so facts use the slower default compression';
END $$;

-- Kept apart from `nodes`, so that batches of check-ins never wait for a node's lock.
CREATE TABLE check_ins (
    node text COLLATE "C" PRIMARY KEY,
    puppet_at timestamptz,
    puppet_caller text,
    salt_at timestamptz,
    salt_caller text
) WITH (fillfactor = 60);

-- Each distinct answer once, by the hash of its text.
CREATE TABLE answers (
    id bytea PRIMARY KEY,
    body json NOT NULL
);

-- What each node was served from when. A row without an answer marks where the node was forgotten.
CREATE TABLE history (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    node text COLLATE "C" NOT NULL,
    tool text NOT NULL,
    since timestamptz NOT NULL,
    policy_version bigint NOT NULL,
    answer bytea,
    placement json NOT NULL
);
CREATE INDEX history_by_node ON history (node, id);

CREATE TABLE events (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at timestamptz NOT NULL,
    kind text NOT NULL,
    actor text NOT NULL,
    node text COLLATE "C",
    from_environment text,
    to_environment text,
    policy_version bigint NOT NULL,
    detail json NOT NULL
);
CREATE INDEX events_by_node ON events (node, id);
CREATE INDEX events_by_kind ON events (kind, id);
CREATE INDEX events_by_time ON events (at);
CREATE INDEX moves_by_time ON events (at, to_environment) WHERE kind = 'node.moved' AND from_environment IS NOT NULL;

-- Events are never changed, and are deleted only once the head records a pruning that covers them.
CREATE FUNCTION guard_events() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'DELETE' AND OLD.at < (SELECT pruned_before FROM head) THEN
        RETURN OLD;
    END IF;
    RAISE EXCEPTION 'the audit trail is append-only' USING HINT = 'remove old events with `holdfast events prune`';
END $$;
CREATE TRIGGER events_are_not_rewritten BEFORE UPDATE OR TRUNCATE ON events
    FOR EACH STATEMENT EXECUTE FUNCTION guard_events();
CREATE TRIGGER events_are_only_pruned BEFORE DELETE ON events
    FOR EACH ROW EXECUTE FUNCTION guard_events();

-- Tokens, by their SHA-256, and roles granted to certificate names, which have no hash.
CREATE TABLE credentials (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text COLLATE "C" NOT NULL,
    token_hash bytea UNIQUE,
    role text NOT NULL CHECK (role IN ('classifier', 'viewer', 'operator', 'deployer', 'admin')),
    scope json,
    created_by text NOT NULL,
    created_at timestamptz NOT NULL,
    expires_at timestamptz,
    last_used_at timestamptz,
    revoked_at timestamptz
);
-- One name is one actor in the audit trail, be it a token's or a certificate's.
CREATE UNIQUE INDEX credentials_by_name ON credentials (name) WHERE revoked_at IS NULL;

-- The console's sign-ins, by the SHA-256 of their cookie. A ticket is good only for being exchanged, once, for a session.
CREATE TABLE sessions (
    secret_hash bytea PRIMARY KEY,
    credential bigint NOT NULL REFERENCES credentials ON DELETE CASCADE,
    is_ticket boolean NOT NULL,
    expires_at timestamptz NOT NULL
);
