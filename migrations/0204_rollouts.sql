-- How far each group's roll-out has come. It shapes answers, so a change replaces the rules' stamp.
CREATE TABLE rollouts (
    name text COLLATE "C" PRIMARY KEY,
    -- `engine::rollouts::progress::Progress`.
    progress json NOT NULL,
    -- When the job next looks at it. Null while it waits for a person.
    check_at timestamptz
);

-- The nodes that have failed since a roll-out moved them. A node stays here even if it recovers.
CREATE TABLE rollout_failures (
    rollout text COLLATE "C" NOT NULL,
    node text COLLATE "C" NOT NULL,
    PRIMARY KEY (rollout, node)
);
