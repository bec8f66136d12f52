//! States in which Postgres answers, but cannot do what a report needs.

use sqlx::{Connection, PgConnection};

use super::{Database, Proxy, Server, block_on, eventually};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Ailment {
    StandbyAway,
    ReadOnly,
    Locked(&'static str),
    NoConnections,
    /// Postgres's own error, from a trigger. `tests/e2e/database` fills a real file system.
    DiskFull,
}

impl Ailment {
    pub const ALL: [Self; 7] = [
        Self::StandbyAway,
        Self::ReadOnly,
        Self::Locked("facts"),
        Self::NoConnections,
        Self::DiskFull,
        Self::Locked("nodes"),
        Self::Locked("head"),
    ];
}

/// A Postgres of its own, whose replicas connect as a role without the superuser's reserved connections.
pub struct Patient {
    pub database: Database,
    role: String,
}

const DISK: &str = "
    CREATE FUNCTION check_disk() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF to_regclass('disk_is_full') IS NOT NULL THEN
            RAISE disk_full USING MESSAGE = 'could not extend file: No space left on device';
        END IF;
        RETURN NULL;
    END $$;
    CREATE TRIGGER check_disk BEFORE INSERT OR UPDATE ON facts EXECUTE FUNCTION check_disk();
    CREATE TRIGGER check_disk BEFORE INSERT ON events EXECUTE FUNCTION check_disk()";

impl Patient {
    pub fn new() -> Self {
        let database = Database::alone();
        let role = database.give_to_plain_role();
        Self { database, role }
    }

    pub fn replica(&self) -> (Server, Proxy) {
        let proxy = Proxy::to(&self.database);
        let url = proxy.url.replace("holdfast@", &format!("{}@", self.role));
        let server = Server::on(&self.database, &[("HOLDFAST_DATABASE_URL", &url)]);
        if self.database.sql("SELECT 'check_disk'::regproc").is_err() {
            self.database.sql(DISK).unwrap();
        }
        (server, proxy)
    }

    /// Runs `meanwhile` while the database has the ailment.
    pub fn suffer(&self, ailment: Ailment, meanwhile: impl FnOnce()) {
        let sql = |sql: &str| self.database.sql(sql).unwrap();
        let with_setting = |name: &str, value: &str, meanwhile: Box<dyn FnOnce() + '_>| {
            let set = |value: &str| {
                sql(&format!("ALTER SYSTEM SET {name} = '{value}'"));
                sql("SELECT pg_reload_conf()");
                eventually(name, || {
                    (sql(&format!("SHOW {name}")) == [value]).then_some(())
                });
            };
            let before = sql(&format!("SHOW {name}")).remove(0);
            set(value);
            meanwhile();
            set(&before);
        };
        match ailment {
            Ailment::StandbyAway => {
                with_setting("synchronous_standby_names", "away", Box::new(meanwhile))
            }
            Ailment::ReadOnly => {
                with_setting("default_transaction_read_only", "on", Box::new(meanwhile))
            }
            Ailment::Locked(table) => {
                let _lock = self.database.hold(&format!("LOCK TABLE {table}"));
                meanwhile();
            }
            Ailment::NoConnections => {
                let _taken = self.take_all_connections();
                meanwhile();
            }
            Ailment::DiskFull => {
                sql("CREATE TABLE disk_is_full ()");
                meanwhile();
                sql("DROP TABLE disk_is_full");
            }
        }
    }

    /// Leaves the replicas only their feeds.
    fn take_all_connections(&self) -> Vec<PgConnection> {
        let (role, url) = (&self.role, self.database.url());
        let others = format!(
            "FROM pg_stat_activity WHERE usename = '{role}' AND query NOT LIKE '%stripes%rules_stamp%'"
        );
        let evict = format!("SELECT pg_terminate_backend(pid, 5000) {others}");
        let mut control = block_on(PgConnection::connect(&url)).unwrap();
        let mut taken = Vec::new();
        // At first the replicas are shut out, or they would win back each connection as it is freed.
        for limit in [0, -1] {
            let mut sql = |sql: &str| {
                let query = sqlx::raw_sql(sqlx::AssertSqlSafe(sql.to_owned()));
                block_on(query.fetch_all(&mut control)).unwrap()
            };
            sql(&format!("ALTER ROLE {role} CONNECTION LIMIT {limit}"));
            eventually("every connection to be taken", || {
                let is_full = sql(&evict).is_empty() && !taken.is_empty();
                taken.extend(std::iter::from_fn(|| {
                    block_on(PgConnection::connect(&url)).ok()
                }));
                is_full.then_some(())
            });
        }
        taken.push(control);
        taken
    }
}
