-- One row, which every replica rewrites once a second to learn whether writes commit.
-- They share it, so that only one of them can be stuck waiting for a synchronous standby.
CREATE TABLE heartbeat (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    at timestamptz
) WITH (fillfactor = 10);
INSERT INTO heartbeat DEFAULT VALUES;

-- One row.
CREATE TABLE retention (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    -- How long events are kept. Null is for ever.
    seconds bigint,
    -- Rises when rows of `nodes` are deleted. Revisions cannot show that, so replicas then read every node again.
    generation bigint NOT NULL DEFAULT 0
);
INSERT INTO retention DEFAULT VALUES;

-- Prunings that are under way. When one is complete, its row becomes an event.
CREATE TABLE prunings (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    before timestamptz NOT NULL,
    actor text NOT NULL,
    reason text,
    -- How many have been deleted so far.
    events bigint NOT NULL DEFAULT 0
);

-- Large answers, cut where their content says, so that what they share is stored once.
-- They are not in `answers`, where the first release would take a list of parts for an answer.
CREATE TABLE split_answers (
    id bytea PRIMARY KEY,
    parts bytea[] NOT NULL
);
CREATE TABLE answer_parts (
    id bytea PRIMARY KEY,
    bytes bytea NOT NULL
);
CREATE VIEW joined_answers AS
SELECT id, (
    SELECT convert_from(string_agg((SELECT bytes FROM answer_parts WHERE answer_parts.id = part), '' ORDER BY place), 'UTF8')
    FROM unnest(parts) WITH ORDINALITY AS listed (part, place)
) AS body FROM split_answers;
