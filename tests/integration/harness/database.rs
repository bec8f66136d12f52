//! A database for each test, in a Postgres that ends with the test process.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, LazyLock};

use holdfast::embedded::Postgres;
use parking_lot::Mutex;
use sqlx::{AssertSqlSafe, Connection, PgConnection, Row};
use tempfile::TempDir;

use super::block_on;

struct Cluster {
    postgres: Mutex<Option<Postgres>>,
    folder: TempDir,
}

impl Cluster {
    fn start() -> Arc<Self> {
        let folder = tempfile::Builder::new()
            .prefix("holdfast-test-")
            .tempdir()
            .unwrap();
        let postgres = Mutex::new(Some(
            Postgres::start(&folder.path().join("data"), None).unwrap(),
        ));
        Arc::new(Self { postgres, folder })
    }
}

static SHARED: LazyLock<Arc<Cluster>> = LazyLock::new(|| {
    let cluster = Cluster::start();
    // A static is never dropped, so a process that outlives this one removes the folder.
    let script = r#"while kill -0 "$1" 2>/dev/null; do sleep 1; done; sleep 1; rm -rf "$2""#;
    let mut cleaner = std::process::Command::new("sh");
    cleaner
        .args(["-c", script, "sh", &std::process::id().to_string()])
        .arg(cluster.folder.path());
    drop(
        cleaner
            .stdout(std::process::Stdio::null())
            .stderr(std::process::Stdio::null())
            .spawn()
            .unwrap(),
    );
    cluster
});

#[derive(Clone)]
pub struct Database(Arc<Named>);

struct Named {
    cluster: Arc<Cluster>,
    name: String,
    /// Whether only servers have touched it, so that emptying its tables makes it as good as new.
    is_reusable: AtomicBool,
}

/// Migrated and emptied. Creating and migrating a database takes longer than most tests.
static SPARE: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Ends the servers' connections, and leaves only the rows that the migrations make.
static RESET: LazyLock<String> = LazyLock::new(|| {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/migrations");
    let scripts = std::fs::read_dir(folder).unwrap();
    let scripts =
        String::from_iter(scripts.map(|it| std::fs::read_to_string(it.unwrap().path()).unwrap()));
    let seeds = String::from_iter(scripts.lines().filter(|it| it.starts_with("INSERT INTO ")));
    format!(
        "SET session_replication_role = replica; SET synchronous_commit = off;
        SELECT pg_terminate_backend(pid) FROM pg_stat_activity
        WHERE datname = current_database() AND pid <> pg_backend_pid() AND backend_type = 'client backend';
        DO $$ DECLARE it text; BEGIN
            FOR it IN SELECT tablename FROM pg_tables WHERE schemaname = 'public' AND tablename <> '_sqlx_migrations'
            LOOP EXECUTE format('DELETE FROM %I', it); END LOOP;
        END $$;
        SELECT setval(oid, 1, false) FROM pg_class WHERE relkind = 'S';
        {seeds}"
    )
});

impl Named {
    fn url(&self, database: &str) -> String {
        format!(
            "postgres://holdfast@localhost:5432/{database}?host={}",
            self.socket_folder().display()
        )
    }

    fn socket_folder(&self) -> PathBuf {
        self.cluster.folder.path().join("data/postgres")
    }

    fn run(&self, database: &str, sql: &str) -> Result<Vec<String>, String> {
        let work = async {
            let mut connection = PgConnection::connect(&self.url(database)).await?;
            let rows = sqlx::raw_sql(AssertSqlSafe(sql.to_owned()))
                .fetch_all(&mut connection)
                .await?;
            connection.close().await?;
            rows.iter()
                .map(|row| {
                    row.try_get_unchecked::<Option<String>, _>(0)
                        .map(Option::unwrap_or_default)
                })
                .collect::<sqlx::Result<_>>()
        };
        block_on(work).map_err(|error: sqlx::Error| error.to_string())
    }
}

impl Drop for Named {
    fn drop(&mut self) {
        if *self.is_reusable.get_mut() && self.run(&self.name, &RESET).is_ok() {
            return SPARE.lock().push(self.name.clone());
        }
        // A stopped Postgres has nothing to clean up.
        let _ = self.run(
            "postgres",
            &format!("DROP DATABASE {} WITH (FORCE)", self.name),
        );
    }
}

impl Database {
    /// An empty database in the shared Postgres.
    pub fn new() -> Self {
        Self::create_in(SHARED.clone())
    }

    /// A database without data in the shared Postgres, which may have been migrated.
    pub fn blank() -> Self {
        let spare = SPARE.lock().pop();
        let database = spare.map_or_else(Self::new, |name| Self::named(SHARED.clone(), name));
        database.0.is_reusable.store(true, Ordering::Relaxed);
        database
    }

    /// An empty database in a Postgres of its own, which the test may stop.
    pub fn alone() -> Self {
        Self::create_in(Cluster::start())
    }

    fn create_in(cluster: Arc<Cluster>) -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let name = format!("test_{}", COUNT.fetch_add(1, Ordering::Relaxed));
        let create = format!("CREATE DATABASE {name}");
        let database = Self::named(cluster, name);
        database.0.run("postgres", &create).unwrap();
        database
    }

    fn named(cluster: Arc<Cluster>, name: String) -> Self {
        let is_reusable = AtomicBool::new(false);
        Self(Arc::new(Named {
            cluster,
            name,
            is_reusable,
        }))
    }

    /// With it, a test could change anything.
    pub fn name(&self) -> &str {
        self.0.is_reusable.store(false, Ordering::Relaxed);
        &self.0.name
    }

    pub fn url(&self) -> String {
        self.0.url(self.name())
    }

    pub(super) fn url_for_server(&self) -> String {
        self.0.url(&self.0.name)
    }

    pub fn socket_folder(&self) -> PathBuf {
        self.0.socket_folder()
    }

    /// The first column of each row, as text, or the error.
    pub fn sql(&self, sql: &str) -> Result<Vec<String>, String> {
        self.0.run(self.name(), sql)
    }

    /// Runs `sql` in a transaction that keeps its locks until the connection is dropped.
    pub fn hold(&self, sql: &str) -> PgConnection {
        block_on(async {
            let mut connection = PgConnection::connect(&self.url()).await.unwrap();
            let statements = sqlx::raw_sql(AssertSqlSafe(format!("BEGIN; {sql}")));
            statements.execute(&mut connection).await.unwrap();
            connection
        })
    }

    /// Gives the database to a new role that is no superuser, and returns that role's name.
    pub fn give_to_plain_role(&self) -> String {
        let (name, role) = (self.name(), format!("owner_of_{}", self.name()));
        let sql = format!("CREATE ROLE {role} LOGIN; ALTER DATABASE {name} OWNER TO {role}");
        self.sql(&sql).unwrap();
        role
    }

    pub fn stop(&self) {
        self.0.cluster.postgres.lock().take();
    }

    pub fn start(&self) {
        let cluster = &self.0.cluster;
        *cluster.postgres.lock() =
            Some(Postgres::start(&cluster.folder.path().join("data"), None).unwrap());
    }
}
