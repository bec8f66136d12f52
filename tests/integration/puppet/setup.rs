//! `holdfast setup puppet`, on a Puppet Server's files. `tests/e2e/versions` runs real servers after it.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use serde_json::json;
use walkdir::WalkDir;

use super::{Compiler, NODE, POLICY};
use crate::harness::stub::closed_port;
use crate::harness::{self, ADMIN_TOKEN, Output, Server};

const BINARY: &str = env!("CARGO_BIN_EXE_holdfast");
const CONF: &str = "puppet/puppet.conf";
const MODULE: &str = "code/modules/holdfast_terminus/lib";
const STOCK: &str = "[server]\nreports = store, foreman\n\n[agent]\nreports = none\n";

/// A Puppet Server that no agent has met yet, and an admin who is logged in on it.
fn stock_compiler(server: &Server, conf: &str) -> Compiler {
    let compiler = Compiler::new(&server.url, ADMIN_TOKEN);
    fs::remove_dir_all(compiler.path("var/server_data")).unwrap();
    compiler.write(CONF, conf);
    compiler.set_default_reports("store");
    for name in ["production", "development"] {
        compiler.write(&format!("code/environments/{name}/environment.conf"), "");
    }
    compiler
}

impl Compiler {
    fn setup(&self, flags: &[&str]) -> Output {
        let places = [
            "--puppet-conf",
            CONF,
            "--vardir",
            "var",
            "--codedir",
            "code",
        ];
        self.run(&[&["setup", "puppet"], &places[..], flags].concat())
    }

    fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    fn set_default_reports(&self, default: &str) {
        let source = format!("    :reports => {{\n      :default    => \"{default}\",\n");
        self.write("usr/lib/ruby/vendor_ruby/puppet/defaults.rb", source);
    }

    fn has_copy(&self, text: &str) -> bool {
        let mut copies = fs::read_dir(self.path("puppet/holdfast-setup")).unwrap();
        copies.any(|it| fs::read_to_string(it.unwrap().path()).unwrap() == text)
    }

    fn edit_conf(&self, old: &str, new: &str) {
        assert!(self.read(CONF).contains(old));
        self.write(CONF, self.read(CONF).replace(old, new));
    }

    /// The mode and the content of all that is in Puppet's folders, except setup's copies.
    fn snapshot(&self) -> BTreeMap<PathBuf, (u32, String)> {
        let folders = ["puppet", "var", "code"].map(|it| WalkDir::new(self.path(it)));
        let describe = |entry: walkdir::DirEntry| {
            let mode = entry
                .path()
                .symlink_metadata()
                .unwrap()
                .permissions()
                .mode();
            let text = fs::read_to_string(entry.path()).unwrap_or_default();
            (entry.into_path(), (mode, text))
        };
        let entries = folders.into_iter().flatten().map(Result::unwrap);
        let copies = self.path("puppet/holdfast-setup");
        entries
            .filter(|it| !it.path().starts_with(&copies))
            .map(describe)
            .collect()
    }

    /// Runs the line in `puppet.conf` as Puppet Server does: split at spaces, and with none of the admin's settings.
    fn ask_as_puppet(&self) -> Output {
        let conf = self.read(CONF);
        let line = conf
            .lines()
            .find_map(|it| it.strip_prefix("external_nodes = "));
        let words = Vec::from_iter(line.unwrap().split_whitespace());
        assert_eq!(words[0], BINARY);
        let home = tempfile::tempdir().unwrap();
        harness::run(harness::holdfast(home.path()).args(&words[1..]).arg(NODE))
    }
}

fn tokens(server: &Server) -> String {
    server.cli(&["token", "list", "--format", "csv"]).ok()
}

#[test]
fn it_shows_its_changes_connects_the_compiler_and_takes_all_back() {
    let server = Server::with_policy(POLICY);
    let compiler = stock_compiler(&server, STOCK);
    fs::set_permissions(compiler.path(CONF), Permissions::from_mode(0o640)).unwrap();
    let before = compiler.snapshot();

    let shown = compiler.setup(&["--dry-run"]).ok();
    for line in [
        "- reports = store, foreman",
        "+ node_terminus = exec",
        "Make the token compiler-",
        "agents choose their own",
    ] {
        assert!(shown.contains(line), "{shown}");
    }
    compiler.setup(&[]).fails(2, "add `--yes`");
    assert!(compiler.snapshot() == before && !tokens(&server).contains("compiler-"));

    let done = compiler.setup(&["--yes"]).ok();
    assert!(
        done.contains("no problems found") && done.contains("Restart Puppet Server"),
        "{done}"
    );
    assert!(
        compiler
            .read(CONF)
            .contains("reports = store,foreman,holdfast\n")
    );
    let after = compiler.snapshot();
    assert_eq!(after[&compiler.path(CONF)].0 & 0o777, 0o640);
    let (mode, token) = &after[&compiler.path("puppet/holdfast.token")];
    assert!(mode & 0o777 == 0o600 && !done.contains(token.trim()));
    assert!(after.values().all(|(_, text)| !text.contains(ADMIN_TOKEN)));
    assert!(compiler.has_copy(STOCK));

    assert!(compiler.setup(&[]).ok().contains("set up already"));
    assert!(compiler.snapshot() == after);
    compiler.save_facts(json!({"tier": "dev"}));
    assert_eq!(compiler.ask_as_puppet().environment(), "development");
    fs::remove_dir_all(compiler.path("var/server_data")).unwrap();

    compiler.setup(&["--undo", "--yes"]).ok();
    assert_eq!(compiler.snapshot(), before);
    assert!(!tokens(&server).contains("compiler-"));
    compiler
        .setup(&["--undo", "--yes"])
        .fails(1, "nothing to undo");
}

#[test]
fn watching_leaves_the_classifier_and_one_undo_takes_back_every_later_step() {
    let server = Server::start();
    let conf = "[master]\nnode_terminus = exec\nexternal_nodes = /bin/true\n";
    let compiler = stock_compiler(&server, conf);
    let token = compiler.write("puppet/holdfast.token", "an-old-token");
    fs::set_permissions(token, Permissions::from_mode(0o640)).unwrap();
    compiler.write("puppet/holdfast.yaml", "url: http://written.by.hand");
    let before = compiler.snapshot();

    assert!(
        !compiler
            .setup(&["--watch-only", "--yes"])
            .ok()
            .contains("Warning")
    );
    assert_eq!(
        compiler.read(CONF),
        format!("{conf}reports = store,holdfast\n")
    );
    let plugins = fs::read_dir(compiler.path(MODULE).join("puppet")).unwrap();
    assert_eq!(
        Vec::from_iter(plugins.map(|it| it.unwrap().file_name())),
        ["reports"]
    );

    compiler.write("puppet/holdfast.yaml", "url: http://edited\ntimeout: 20");
    let switched = compiler.setup(&["--terminus", "--yes"]).ok();
    assert!(
        switched.contains("`/bin/true` classifies the nodes now")
            && !switched.contains("Make the token")
    );
    assert!(switched.contains("uses the terminus"), "{switched}");
    assert!(
        compiler
            .read("puppet/holdfast.yaml")
            .contains("timeout: 20\n")
    );
    let module = Path::new(env!("CARGO_MANIFEST_DIR")).join("deploy/puppet/holdfast/lib");
    let files = WalkDir::new(&module).into_iter().map(Result::unwrap);
    for file in files.filter(|it| it.file_type().is_file()) {
        let installed = compiler
            .path(MODULE)
            .join(file.path().strip_prefix(&module).unwrap());
        assert_eq!(
            fs::read(installed).ok(),
            fs::read(file.path()).ok(),
            "{file:?}"
        );
    }

    compiler.setup(&["--undo", "--yes"]).ok();
    assert_eq!(compiler.snapshot(), before);
}

#[test]
fn each_way_of_writing_puppet_conf_is_edited_in_place_and_restored() {
    let server = Server::start();
    for (conf, edited) in [
        ("", "[master]\nreports = store,holdfast\n"),
        (
            "reports=none",
            "reports=none\n[master]\nreports = holdfast\n",
        ),
        (
            "\u{feff}[server] \r\n\treports = \"http\" \r\nreports = log\r\n",
            "\u{feff}[server] \r\n\treports = http,holdfast\r\nreports = log\r\n",
        ),
        (
            "[master]\nreports = log\n[server]\n# reports = café\n",
            "[master]\nreports = log\n[server]\nreports = log,holdfast\n# reports = café\n",
        ),
    ] {
        let compiler = stock_compiler(&server, "");
        fs::remove_file(compiler.path(CONF)).unwrap();
        symlink(compiler.write("managed.conf", conf), compiler.path(CONF)).unwrap();
        compiler.setup(&["--watch-only", "--yes"]).ok();
        assert_eq!(compiler.read("managed.conf"), edited);
        compiler.setup(&["--undo", "--yes"]).ok();
        assert!(compiler.path(CONF).is_symlink() && compiler.read(CONF) == conf);
    }
}

#[test]
fn a_puppet_that_stores_no_reports_does_not_begin_to() {
    let server = Server::start();
    let compiler = stock_compiler(&server, "[server]\n");
    compiler.set_default_reports("none");
    compiler.setup(&["--watch-only", "--yes"]).ok();
    assert_eq!(compiler.read(CONF), "[server]\nreports = holdfast\n");
}

#[test]
fn undo_keeps_later_edits_and_works_while_holdfast_is_down() {
    let mut server = Server::start();
    let compiler = stock_compiler(&server, STOCK);
    compiler.setup(&["--yes"]).ok();
    compiler.edit_conf(",holdfast\n", ",holdfast,puppetdb\nautosign = true\n");
    // A second run must not take those edits for its own.
    compiler.setup(&["--terminus", "--yes"]).ok();
    compiler.edit_conf("[agent]\n", "[agent]\nsplay = true\n");
    compiler.write("puppet/holdfast.yaml", "url: http://edited");
    server.kill();

    let undone = compiler.setup(&["--undo", "--yes"]);
    assert!(undone.stderr.contains("holdfast token revoke compiler-"));
    assert!(undone.ok().contains("holdfast.yaml` has changed since"));
    assert_eq!(
        compiler.read(CONF),
        "[server]\nreports = store,foreman,puppetdb\nautosign = true\n\n[agent]\nsplay = true\nreports = none\n"
    );
    assert_eq!(compiler.read("puppet/holdfast.yaml"), "url: http://edited");
}

#[test]
fn undo_finds_holdfast_wherever_it_has_been_moved_and_leaves_peoples_choices() {
    let server = Server::start();
    let old = "[master]\nnode_terminus = exec\nexternal_nodes = /old/enc\nreports = foreman\n";
    let ours = "node_terminus = exec\nexternal_nodes = /usr/bin/holdfast enc\nreports = foreman,holdfast\n";
    for (flag, edited, undone, warning) in [
        (
            "--yes",
            format!("[server]\n{ours}"),
            old.replace("master", "server"),
            "until you restart it",
        ),
        (
            "--watch-only",
            format!("[master]\n{ours}"),
            old.to_owned(),
            "until you restart it",
        ),
        (
            "--yes",
            format!(
                "[master]\n{ours}[server]\nnode_terminus = holdfast\nreports = holdfast,http\n"
            ),
            format!("{old}[server]\nreports = http\n"),
            "until you restart it",
        ),
        (
            "--yes",
            format!("[master]\n{}", ours.replace("exec", "plain")),
            old.replace("exec", "plain"),
            "Undone",
        ),
        (
            "--terminus",
            "[master]\nnode_terminus = holdfast\nexternal_nodes = /new/enc\n".to_owned(),
            "[master]\nnode_terminus = exec\nexternal_nodes = /new/enc\n".to_owned(),
            "until you restart it",
        ),
        (
            "--yes",
            format!(
                "[master]\n{}",
                ours.replace("/usr/bin/holdfast enc", "/new/enc")
            ),
            old.replace("old", "new"),
            "`/new/enc` has taken over",
        ),
    ] {
        let compiler = stock_compiler(&server, old);
        let mut flags = vec![flag, "--yes"];
        flags.dedup();
        let done = compiler.setup(&flags);
        assert!(done.stdout.contains("Done."), "{done:?}");
        compiler.write(CONF, &edited);
        assert!(
            compiler.setup(&["--undo", "--yes"]).ok().contains(warning),
            "{edited}"
        );
        assert_eq!(compiler.read(CONF), undone);
        assert!(compiler.has_copy(old) && compiler.has_copy(&edited));
    }
}

#[test]
fn it_shows_no_secret_and_keeps_the_files_identity() {
    let server = Server::start();
    let compiler = stock_compiler(&server, "[server]\nforge_authorization = Bearer s3cret\n");
    compiler.write("puppet/holdfast.toml", "token = 's3cret'\ntimeout = 1.5\n");
    fs::hard_link(compiler.path(CONF), compiler.path("same.conf")).unwrap();
    let done = compiler.setup(&["--yes"]).ok();
    assert!(
        done.contains("  [server]\n") && !done.contains("s3cret"),
        "{done}"
    );
    assert!(
        compiler
            .read("puppet/holdfast.toml")
            .contains("timeout = 1.5\n")
    );
    assert_eq!(compiler.read("same.conf"), compiler.read(CONF));

    // Each new token has a name of its own, and all are revoked.
    fs::remove_file(compiler.path("puppet/holdfast.token")).unwrap();
    assert!(
        compiler
            .setup(&["--watch-only", "--yes"])
            .ok()
            .contains("will go on")
    );
    assert_eq!(tokens(&server).matches("compiler-").count(), 2);
    compiler.setup(&["--undo", "--yes"]).ok();
    assert!(!tokens(&server).contains("compiler-"));
}

#[test]
fn a_set_up_that_cannot_work_changes_nothing() {
    let server = Server::start();
    let compiler = stock_compiler(&server, STOCK);
    let before = compiler.snapshot();
    let (closed, _reserved) = closed_port();
    let viewer = server.as_role("auditor", "viewer").token.unwrap();
    for (url, token, code, words) in [
        (&server.url, viewer.as_str(), 1, "has the role `viewer`"),
        (&server.url, "mistyped", 1, "does not accept the token"),
        (&closed, ADMIN_TOKEN, 4, "nothing was changed"),
    ] {
        compiler.connect(url, token);
        compiler.setup(&["--yes"]).fails(code, words);
    }
    let elsewhere = ["setup", "puppet", "--yes", "--puppet-conf"];
    compiler
        .run(&[&elsewhere[..], &["missing.conf"]].concat())
        .fails(2, "cannot read");
    compiler
        .run(&[&elsewhere[..], &[CONF, "--vardir", "missing"]].concat())
        .fails(2, "does not exist");
    assert!(compiler.snapshot() == before);
}

#[test]
fn a_classifiers_token_is_saved_and_a_problem_holds_back_the_restart() {
    let server = Server::with_policy(POLICY);
    let compiler = stock_compiler(&server, STOCK);
    let token = server.as_role("own", "classifier").token.unwrap();
    compiler.connect(&server.url, &token);
    fs::remove_dir_all(compiler.path("code/environments/development")).unwrap();

    let done = compiler.setup(&["--yes"]).fails(3, "was not restarted");
    assert!(
        done.stdout.contains("can be sent to `development`"),
        "{done:?}"
    );
    assert_eq!(compiler.read("puppet/holdfast.token").trim(), token);
    compiler.write("code/environments/development/environment.conf", "");
    assert!(
        compiler
            .setup(&["--yes"])
            .ok()
            .contains("Restart Puppet Server")
    );
    compiler.setup(&["--undo", "--yes"]).ok();
    assert!(tokens(&server).contains("own"));
}
