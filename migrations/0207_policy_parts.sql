-- The documents of delegated parts. A part has a row only for the versions of the policy that changed it.
CREATE TABLE policy_parts (
    part text COLLATE "C" NOT NULL,
    version bigint NOT NULL REFERENCES policies,
    document text NOT NULL,
    PRIMARY KEY (part, version)
);

-- Set if the version changed that one part, and nothing else.
ALTER TABLE policies ADD COLUMN part text COLLATE "C";
