-- The secrets that tokens had before a rotation. They stay after their end, so that none is ever registered again.
CREATE TABLE rotated_tokens (
    token_hash bytea PRIMARY KEY,
    credential bigint NOT NULL REFERENCES credentials ON DELETE CASCADE,
    ends_at timestamptz NOT NULL
);

-- The roles of the identity provider's groups and people.
CREATE TABLE grants (
    kind text NOT NULL CHECK (kind IN ('group', 'person')),
    name text COLLATE "C" NOT NULL,
    role text NOT NULL,
    scope json,
    created_by text NOT NULL,
    created_at timestamptz NOT NULL,
    expires_at timestamptz,
    PRIMARY KEY (kind, name, role)
);

-- Who has signed in through the provider, by the SHA-256 of their cookie or token. A row grants nothing by itself.
CREATE TABLE logins (
    secret_hash bytea PRIMARY KEY,
    is_token boolean NOT NULL,
    person text COLLATE "C" NOT NULL,
    groups text[] NOT NULL,
    expires_at timestamptz NOT NULL
);
