-- Takes the lock of a node's transaction, without waiting, and then says whether the rules still have this stamp.
-- Only a function can look at `head` anew in the middle of a statement, and only at this isolation level.
CREATE FUNCTION lock_rules(stamp bigint) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('transaction_isolation') = 'read committed' AND pg_try_advisory_xact_lock_shared(8144, 1) THEN
        RETURN stamp = (SELECT rules_stamp FROM head);
    END IF;
    RETURN false;
END $$;
