-- Each environment's classes or states. They shape no answer, so the rules' stamp does not cover them.
CREATE TABLE code_lists (
    tool text NOT NULL,
    environment text COLLATE "C" NOT NULL,
    -- As in `engine::code::CodeList`.
    entries text[] NOT NULL,
    complete boolean NOT NULL,
    -- Replaced with the list. The sum of all tells a replica whether any has changed.
    stamp bigint NOT NULL DEFAULT 1 + (random() * 1e12)::bigint,
    PRIMARY KEY (tool, environment)
);

-- Copied from the record: when a pin next begins or ends, or a freeze ends. The first release does not set it.
ALTER TABLE nodes ADD COLUMN due_at timestamptz;
CREATE INDEX nodes_by_deadline ON nodes (due_at) WHERE due_at IS NOT NULL;
