-- Waits for nodes' transactions, which could otherwise deadlock with the locks that making a trigger takes.
SELECT pg_advisory_xact_lock(8144, 1);

-- Which nodes each recent transaction wrote to. Triggers fill it, so that it also has the first release's writes.
CREATE TABLE change_log (
    xid xid8 NOT NULL DEFAULT pg_current_xact_id(),
    node text COLLATE "C" NOT NULL,
    of_facts boolean NOT NULL
) WITH (autovacuum_vacuum_cost_delay = 0);
CREATE INDEX change_log_by_xid ON change_log (xid);

CREATE FUNCTION log_node() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO change_log (node, of_facts) VALUES (coalesce(NEW.name, OLD.name), false);
    RETURN NULL;
END $$;
CREATE FUNCTION log_row_of_node() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO change_log (node, of_facts) VALUES (coalesce(NEW.node, OLD.node), TG_TABLE_NAME = 'facts');
    RETURN NULL;
END $$;
CREATE TRIGGER nodes_are_logged AFTER INSERT OR UPDATE OR DELETE ON nodes FOR EACH ROW EXECUTE FUNCTION log_node();
CREATE TRIGGER facts_are_logged AFTER INSERT OR UPDATE OR DELETE ON facts FOR EACH ROW EXECUTE FUNCTION log_row_of_node();
CREATE TRIGGER check_ins_are_logged AFTER INSERT OR UPDATE OR DELETE ON check_ins FOR EACH ROW EXECUTE FUNCTION log_row_of_node();
CREATE TRIGGER runs_are_logged AFTER INSERT OR UPDATE OR DELETE ON runs FOR EACH ROW EXECUTE FUNCTION log_row_of_node();

-- One row for each running replica. While it exists, the log is kept from `needs_from` on.
CREATE TABLE bookmarks (
    id bigint PRIMARY KEY,
    needs_from xid8 NOT NULL DEFAULT pg_snapshot_xmin(pg_current_snapshot()),
    -- Random numbers. A database that has one also has all that the replica had read before writing it.
    marks bigint[] NOT NULL DEFAULT '{}',
    -- Equals the row's `xmin`, unless the row was restored from a dump, where transaction ids mean nothing.
    written_by xid8 NOT NULL DEFAULT pg_current_xact_id(),
    written_at timestamptz NOT NULL DEFAULT now()
) WITH (fillfactor = 10);
