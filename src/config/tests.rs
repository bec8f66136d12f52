use std::fs;

use proptest::prelude::*;

use super::*;

fn read(
    file: impl AsRef<[u8]>,
    variables: &[(&str, &str)],
    listen: Option<&str>,
) -> Result<Config, String> {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("server.toml");
    fs::write(&path, file).unwrap();
    fs::write(
        dir.path().join("url"),
        "\u{feff}postgres://app@db.test/from_file\r\n",
    )
    .unwrap();
    let mut sources = Sources::default();
    let variables = variables
        .iter()
        .map(|(name, value)| (name.into(), value.into()));
    let config = sources.add_file(&path).and_then(|()| {
        sources.add_environment(variables)?;
        sources.add_flag("listen", listen)?;
        Config::read(&sources)
    });
    config.map_err(|error| error.0.replace(&format!("{}/", dir.path().display()), ""))
}

fn refusal(file: &str, variables: &[(&str, &str)]) -> String {
    read(file, variables, None).err().expect("a refusal")
}

#[test]
fn flags_beat_the_environment_which_beats_the_file() {
    let file = "listen = '127.0.0.1:1'";
    let port = |variables, flag| read(file, variables, flag).unwrap().listen.port();
    assert_eq!(port(&[("HOLDFAST_LISTEN", "")], None), 1);
    assert_eq!(port(&[("HOLDFAST_LISTEN", "127.0.0.1:2")], None), 2);
    assert_eq!(
        port(&[("HOLDFAST_LISTEN", "127.0.0.1:2")], Some("[::1]:3")),
        3
    );
}

#[test]
fn a_secret_comes_from_the_strongest_source() {
    let database = |variables| match read("database_url_file = 'url'", variables, None)
        .unwrap()
        .database
    {
        Database::External { options, .. } => options.get_database().unwrap().to_owned(),
        Database::Private { .. } => panic!("the URL was ignored"),
    };
    assert_eq!(database(&[]), "from_file");
    assert_eq!(
        database(&[("HOLDFAST_DATABASE_URL", "postgres:///direct")]),
        "direct"
    );
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let text = "\u{feff}[limits] \r\n\r\nmax_body_memory = '1 GiB' \r\n";
    let utf16 = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes().to_vec(), utf16] {
        assert_eq!(
            read(bytes, &[], None).unwrap().limits.max_body_memory,
            1 << 30
        );
    }
}

#[test]
fn another_encoding_is_refused_in_a_value_but_not_in_a_comment() {
    assert!(read(b"# Z\xFCrich\ndata_dir = '/srv/a'", &[], None).is_ok());
    let refusal = read(b"data_dir = '/srv/Z\xFCrich'", &[], None).err();
    assert!(
        refusal
            .unwrap()
            .starts_with("`data_dir` in `server.toml` gives a value that is not UTF-8")
    );
}

#[test]
fn a_wrong_setting_is_named() {
    let cases = [
        (
            "lisen = 'x'",
            "`lisen` in `server.toml` is not a setting; did you mean `listen`?",
        ),
        ("[log]\ndata_dir = 'x'", "did you mean `data_dir`?"),
        ("[tsl]\nssldir = 'auto'", "did you mean `tls.ssldir`?"),
        ("[other]", "`other` in `server.toml` is not a setting"),
        (
            "listen = 8144",
            "`listen` in `server.toml` must be an address and port",
        ),
        (
            "pool_size = 0",
            "must be a whole number from 1 to 1000000, not `0`",
        ),
        ("pool_size = 81", "at most 80 with the private database"),
        ("data_dir = ''", "is empty"),
        ("data_dir = ['a']", "must be a string"),
        (
            "limits.header_timeout = 10",
            "such as `500ms` or `10s`, not `10`",
        ),
        ("limits.max_body_memory = '1MiB'", "at least 32 MiB"),
        (
            "tls.cert = 'a'",
            "`tls.cert` in `server.toml` needs `tls.key`",
        ),
        ("tls.ca = 'a'", "needs `tls.cert` or `tls.ssldir`"),
        ("puppetdb.timeout = '1s'", "needs `puppetdb.url`"),
        ("admin_token = 'a'\nadmin_token_file = 'b'", "are both set"),
    ];
    for (file, expected) in cases {
        let said = refusal(file, &[]);
        assert!(said.contains(expected), "{file}: {said}");
    }
}

#[test]
fn a_misspelt_variable_is_named_and_others_are_left_alone() {
    assert_eq!(
        refusal("", &[("HOLDFAST_DATABSE_URL", "x")]),
        "`HOLDFAST_DATABSE_URL` is not a setting; did you mean `HOLDFAST_DATABASE_URL`?"
    );
    assert!(refusal("", &[("HOLDFAST_TLS_CERTIFICATE", "x")]).contains("is not a setting"));
    let others = [
        "HOLDFAST_URL",
        "HOLDFAST_TOKEN",
        "HOLDFAST_TLS_SERVICE_HOST",
    ];
    assert!(read("", &others.map(|name| (name, "x")), None).is_ok());
}

#[test]
fn no_refusal_repeats_a_password() {
    for file in [
        "database_url = postgres://app:hunter2@db/x",
        "database_url = 'mysql://app:hunter2@db/x'",
        "database_url = 'postgres://app:hunter2@one,two/x?target_session_attrs=standby'",
        "database_url = 'postgres://app:hunter2@one:5432,two:port/x'",
        "database_url = 'postgres://app@db/x?sslpassword=hunter2'",
    ] {
        let said = refusal(file, &[]);
        assert!(
            said.contains("server.toml") && !said.contains("hunter2"),
            "{said}"
        );
    }
}

#[test]
fn plain_http_off_loopback_must_be_chosen() {
    let allowed = |file, listen| {
        read(file, &[], Some(listen))
            .unwrap()
            .check_exposure()
            .is_ok()
    };
    assert!(allowed("", "127.0.0.1:1") && allowed("", "[::1]:1"));
    assert!(!allowed("", "0.0.0.0:1") && !allowed("", "[::]:1"));
    assert!(allowed("allow_plain_http = true", "0.0.0.0:1"));
    assert!(allowed("tls.ssldir = 'auto'", "0.0.0.0:1"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn an_accepted_size_has_room_for_the_largest_report(text in "[0-9]{0,22} ?(MiB|GB|é|)") {
        prop_assert!(values::memory(&text).ok().is_none_or(|bytes| bytes >= 32 << 20));
    }
}
