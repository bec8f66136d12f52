-- Work that one replica does in the background. A row stays until the work is done.
CREATE TABLE jobs (
    kind text PRIMARY KEY,
    -- Rises with each request, so that one made during a run leads to another run.
    requests bigint NOT NULL DEFAULT 1,
    -- A random number that identifies the run which holds the lease.
    holder bigint,
    leased_until timestamptz NOT NULL DEFAULT '-infinity'
);

-- The edition of the policy language. The first release knows no other than 1, and does not set the column.
ALTER TABLE policies ADD COLUMN edition integer NOT NULL DEFAULT 1;
