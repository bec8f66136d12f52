//! The database's folder, and how programs are started in it.
//!
//! On Linux it is reached as `/proc/self/fd/N`. That path fits a socket address however long the
//! real one is, and works for an unprivileged child below a closed parent such as `/root`.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, fchown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::geteuid;

use super::error::{Error, cannot};
use super::programs::Programs;

pub(super) const USER: &str = "holdfast";
/// There is no TCP port; this is part of the socket's file name.
pub(super) const PORT: u16 = 5432;

const OPEN_FILES: &str = "/proc/self/fd";
/// What is left of the shortest common socket address after the socket's own name.
const LONGEST_PATH: usize = 88;
/// An orphaned server writes a checkpoint before it ends.
const ORPHAN_TIMEOUT: Duration = Duration::from_secs(60);
const NOBODY: (u32, u32) = (65534, 65534);

#[derive(Clone)]
pub(super) struct Home {
    path: PathBuf,
    dir: Arc<File>,
    /// The user and group for children, when this process is root, which PostgreSQL refuses.
    run_as: Option<(u32, u32)>,
}

/// A command that can reach the database's folder. It ends when the thread that spawned it does.
pub(super) struct Launch {
    pub(super) command: Command,
    /// The folder, as the child sees it.
    pub(super) home: PathBuf,
}

impl Home {
    pub(super) fn create(data_dir: &Path) -> Result<Self, Error> {
        let path = data_dir.join("postgres");
        (DirBuilder::new().recursive(true).mode(0o700).create(&path))
            .map_err(cannot("create", &path))?;
        Self::open(data_dir)
    }

    pub(super) fn existing(data_dir: &Path) -> Result<Self, Error> {
        match data_dir.join("postgres/data/PG_VERSION").try_exists() {
            Ok(true) => Self::open(data_dir),
            Ok(false) => Err(Error::NoDatabase(data_dir.into())),
            Err(_) => Err(Error::NotOurs(data_dir.into())),
        }
    }

    fn open(data_dir: &Path) -> Result<Self, Error> {
        let path =
            std::path::absolute(data_dir.join("postgres")).map_err(cannot("find", data_dir))?;
        let dir = File::open(&path).map_err(|cause| match cause.kind() {
            io::ErrorKind::PermissionDenied => Error::NotOurs(path.clone()),
            _ => cannot("open", &path)(cause),
        })?;
        let found = dir.metadata().map_err(cannot("read", &path))?;
        let run_as = match (geteuid().as_raw(), found.uid()) {
            (0, 0) => {
                let (user, group) = unprivileged_account(data_dir);
                fchown(&dir, Some(user), Some(group)).map_err(cannot("hand over", &path))?;
                Some((user, group))
            }
            (0, owner) => Some((owner, found.gid())),
            (user, owner) if user == owner => None,
            _ => return Err(Error::NotOurs(path)),
        };
        // The socket asks for no password, so the folder's mode is its only protection.
        (dir.set_permissions(fs::Permissions::from_mode(0o700))).map_err(cannot("close", &path))?;
        let home = Self {
            path,
            dir: Arc::new(dir),
            run_as,
        };
        if home.reachable_path().as_os_str().len() > LONGEST_PATH {
            return Err(Error::PathTooLong(home.path));
        }
        Ok(home)
    }

    pub(super) fn reachable_path(&self) -> PathBuf {
        self.path_through(&self.dir)
    }

    fn path_through(&self, dir: &File) -> PathBuf {
        let short = Path::new(OPEN_FILES).join(dir.as_raw_fd().to_string());
        if short.is_dir() {
            short
        } else {
            self.path.clone()
        }
    }

    /// The major version that made the cluster, if there is one.
    pub(super) fn version(&self) -> Result<Option<u32>, Error> {
        let cluster = self.path.join("data");
        if !cluster.try_exists().map_err(cannot("read", &cluster))? {
            return Ok(None);
        }
        let file = cluster.join("PG_VERSION");
        fs::read_to_string(&file)
            .and_then(|text| text.trim().parse().map(Some).map_err(io::Error::other))
            .map_err(cannot("read", &file))
    }

    /// Makes the cluster under another name first, so that an interrupted start leaves no incomplete one.
    pub(super) fn initialise(&self, programs: &Programs) -> Result<(), Error> {
        let initdb = programs.path("initdb");
        let Launch { mut command, home } = self.launch_alone(&initdb)?;
        let draft = self.path.join("data.new");
        if draft.exists() {
            fs::remove_dir_all(&draft).map_err(cannot("remove", &draft))?;
        }
        let output = command
            .arg("--pgdata")
            .arg(home.join("data.new"))
            .args(["--username", USER, "--encoding=UTF8", "--locale=C"])
            .args([
                "--auth-local=trust",
                "--auth-host=reject",
                "--data-checksums",
            ])
            .output()
            .map_err(cannot("run", &initdb))?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(Error::Failed {
                program: "initdb",
                output: said.lines().collect::<Vec<_>>().join("; "),
            });
        }
        fs::rename(&draft, self.path.join("data")).map_err(cannot("rename", &draft))?;
        self.dir.sync_all().map_err(cannot("sync", &self.path))
    }

    /// The server's process id, once it accepts connections.
    pub(super) fn ready_process(&self) -> Option<u32> {
        let record = fs::read_to_string(self.path.join("data/postmaster.pid")).ok()?;
        let mut lines = record.lines();
        let process = lines.next()?.parse().ok()?;
        (lines.nth(6)?.trim() == "ready").then_some(process)
    }

    pub(super) fn launch(&self, program: &Path) -> Result<Launch, Error> {
        let dir = File::open(&self.path).map_err(cannot("open", &self.path))?;
        Ok(self.launch_through(dir, program))
    }

    /// Waits for the lock, which every process of the previous launch has inherited.
    pub(super) fn launch_alone(&self, program: &Path) -> Result<Launch, Error> {
        let dir = lock(&self.path, ORPHAN_TIMEOUT)?
            .ok_or_else(|| Error::StillRunning(self.path.clone()))?;
        self.remove_stale_records();
        Ok(self.launch_through(dir, program))
    }

    /// Removes stale lock files. PostgreSQL honours them if any process has their id, as can happen after a reboot.
    fn remove_stale_records(&self) {
        for name in ["data/postmaster.pid", ".s.PGSQL.5432.lock"] {
            let file = self.path.join(name);
            let record = fs::read_to_string(&file).unwrap_or_default();
            // A server that someone started by hand holds no lock of ours, and names a real path.
            if (record.lines().nth(1)).is_some_and(|dir| dir.starts_with(OPEN_FILES)) {
                let _ = fs::remove_file(file);
            }
        }
    }

    fn launch_through(&self, dir: File, program: &Path) -> Launch {
        let home = self.path_through(&dir);
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs([("PATH", "/usr/bin:/bin"), ("LC_ALL", "C"), ("TZ", "UTC")])
            .current_dir("/")
            .stdin(Stdio::null())
            // Ctrl-C must reach only holdfast, which has writes to finish first.
            .process_group(0);
        if let Some((user, group)) = self.run_as {
            command.uid(user).gid(group);
        }
        let parent = rustix::process::getpid();
        let prepare = move || {
            fcntl_setfd(&dir, FdFlags::empty())?;
            #[cfg(target_os = "linux")]
            rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::INT))?;
            if rustix::process::getppid() != Some(parent) {
                return Err(io::ErrorKind::Interrupted.into());
            }
            Ok(())
        };
        // SAFETY: `prepare` makes plain system calls; it neither allocates nor takes a lock.
        #[expect(
            unsafe_code,
            reason = "only the child can ask for a parent-death signal"
        )]
        unsafe {
            command.pre_exec(prepare);
        }
        Launch { command, home }
    }
}

/// Whoever owns the data directory, else `postgres`, else `nobody`.
fn unprivileged_account(data_dir: &Path) -> (u32, u32) {
    if let Ok(found) = data_dir.metadata()
        && found.uid() != 0
    {
        return (found.uid(), found.gid());
    }
    let accounts = fs::read_to_string("/etc/passwd").unwrap_or_default();
    let postgres = accounts.lines().find_map(|line| {
        let mut ids = line.strip_prefix("postgres:")?.split(':').skip(1);
        Some((ids.next()?.parse().ok()?, ids.next()?.parse().ok()?))
    });
    postgres.unwrap_or(NOBODY)
}

/// Locks a folder until the file is closed, or gives `None` if another process keeps holding it.
pub(super) fn lock(dir: &Path, timeout: Duration) -> Result<Option<File>, Error> {
    let file = File::open(dir).map_err(cannot("open", dir))?;
    let began = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Some(file)),
            Err(TryLockError::Error(cause)) => return Err(cannot("lock", dir)(cause)),
            Err(TryLockError::WouldBlock) if began.elapsed() >= timeout => return Ok(None),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
        }
    }
}
