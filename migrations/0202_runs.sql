-- A summary of each node's last runs. It is apart from `nodes`, so that a result locks no node and concerns no replica.
CREATE TABLE runs (
    node text COLLATE "C" NOT NULL,
    tool text NOT NULL,
    -- Rises with each result. A writer replaces only the version that it read.
    version bigint NOT NULL,
    -- When the latest run ended. A row from before its node was forgotten does not count: the first release leaves it behind.
    at timestamptz NOT NULL,
    -- Copied from `health`, to be counted without reading it.
    warnings text[] NOT NULL,
    -- `engine::runs::RunHealth`, which is all that a search reads.
    health json NOT NULL,
    -- A list of `engine::runs::Run`, newest first.
    log json NOT NULL,
    PRIMARY KEY (node, tool)
) WITH (fillfactor = 70, autovacuum_vacuum_scale_factor = 0.05, toast.autovacuum_vacuum_scale_factor = 0.05);
CREATE INDEX runs_with_warnings ON runs (node) WHERE warnings <> '{}';
DO $$
BEGIN
    EXECUTE 'ALTER TABLE runs ALTER log SET COMPRESSION lz4';
EXCEPTION WHEN feature_not_supported OR syntax_error THEN
    RAISE NOTICE 'this server has no lz4, so runs use the slower default compression';
END $$;

-- These tie a run's result to the answer that it got. The last few reports note their run and their transaction's start,
-- newest first, and each entry of the history notes its own transaction's.
ALTER TABLE facts ADD COLUMN run_ids text[], ADD COLUMN run_times timestamptz[];
ALTER TABLE history ADD COLUMN asked_at timestamptz;
ALTER TABLE history ALTER asked_at SET DEFAULT now();
