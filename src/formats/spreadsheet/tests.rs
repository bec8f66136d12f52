use proptest::prelude::*;

use super::*;
use crate::formats::{generated, rows};

fn summary(bytes: &[u8], hints: &Hints) -> Result<String, String> {
    let sheet = read(bytes, hints).map_err(|complaints| complaints.join("\n"))?;
    let nodes = sheet.nodes.iter().map(|(name, node)| {
        let environment = node.environment.as_ref().map_or("-", EnvName::as_str);
        let labels = node
            .labels
            .iter()
            .map(|(name, value)| format!(" {name}={value}"));
        format!("{name} {environment}{}", labels.collect::<String>())
    });
    Ok(nodes.collect::<Vec<_>>().join("; "))
}

#[test]
fn every_way_of_saving_gives_the_same_nodes() {
    let clean = "name,environment,home_town\nweb1,test,Zürich\ndb1,,\"a, b\"\n";
    let utf16: Vec<u8> = clean.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let saved: [&[u8]; 11] = [
        clean.as_bytes(),
        &utf16,
        b"Host Name;Env;Home Town\r\nWEB1;test;Z\xFCrich\r\ndb1;;a, b\r\n;;\r\n\x1A",
        "\u{feff}sep=;\nCERTNAME;ENVIRONMENT;labels.home_town;\nweb1;test;Zürich;\ndb1;;a, b".as_bytes(),
        "Servers,,\n\"Q1 \"fleet\n,,\n,Node,Puppet environment,Home town\n,web1,test,Zürich\n,db1,,\"a, b\"".as_bytes(),
        "home town\tfqdn\tenv\rZürich\tweb1\ttest\r\ra, b\tdb1\r".as_bytes(),
        "name, environment, home_town\n web1 ,\u{a0}test, Zürich\n# gone\ndb1, , \"a, b\" \n".as_bytes(),
        "name,env,\"Home\ntown\"\nweb1,test,Zürich\n# was, \"old\" once\ndb1,,\"a, b\"".as_bytes(),
        "Exported,2026-01-05\nhost,env,home_town\nweb1,test,Zürich\nHost,Env,Home town\ndb1,,\"a, b\"".as_bytes(),
        "name|env|home_town\nweb1|test|Zürich\nname|env|home_town\ndb1||a, b\nweb1|test|Zürich".as_bytes(),
        "\"name\",\"env\",\"home_town\"\n\"web1\",\"test\",\"Zürich\"\n\"db1\",\"\",\"a, b\"".as_bytes(),
    ];
    for bytes in saved {
        assert_eq!(
            summary(bytes, &Hints::default()).as_deref(),
            Ok("db1 - home_town=a, b; web1 test home_town=Zürich"),
            "{}",
            String::from_utf8_lossy(bytes)
        );
    }
}

#[test]
fn an_ambiguous_file_is_refused_with_the_cause() {
    for (saved, complaint) in [
        (&b"\n"[..], "the file is empty"),
        (b"PK\x03\x04", "workbook"),
        (b"web1,test\n", "found no heading"),
        (
            b"web1,test,web\npc1,test,server\ndb1,test,db",
            "found no heading",
        ),
        (
            b"Server,puppet1\nname,env\na,b",
            "line 2: `name` looks like a heading",
        ),
        (
            b"name,env\na,b\nenv,name\nc,d",
            "line 3: this is the heading of line 1",
        ),
        (b"name,env\n", "no rows"),
        (
            b"name,cpus\na,2\nTotal,2",
            "line 3: `Total` looks like a row",
        ),
        (b"name,host,env\na,b,c", "both `name` and `host`"),
        (b"name,env,environment\na,b,c", "--environment-column"),
        (b"name,Role,role\na,b,c", "two columns are called `role`"),
        (b"name,env;host\na,b", "mixes separators"),
        (b"name,env\na,b,c", "line 2: `c` is in column 3"),
        (b"name,note\na,\"x\nb,y\n", "line 2: a quote is not closed"),
        (
            b"name,note\na,\"x\nb,\"y\"\n",
            "line 2: a quote is not closed",
        ),
        (b"name,env\na,x\nA,y", "line 3: `a` is also on line 2"),
        (
            b"name,note\na,\xC3\xA9\nb,\xE9",
            "line 3 is not valid UTF-8",
        ),
    ] {
        let found = summary(saved, &Hints::default()).unwrap_err();
        assert!(found.contains(complaint), "{found}");
    }
}

#[test]
fn each_bad_row_is_named_by_its_line() {
    let saved = b"Title\nname,env,note\na b,x,\"two\nlines\"\n\nok,x\n,x\nc,feature/y\n";
    let complaints = read(saved, &Hints::default()).unwrap_err();
    let lines: Vec<&str> = complaints.iter().map(|text| &text[..6]).collect();
    assert_eq!(lines, ["line 3", "line 7", "line 8"]);
}

#[test]
fn a_skipped_row_that_could_be_a_node_is_named() {
    let doubts = |saved: &str| read(saved.as_bytes(), &Hints::default()).unwrap().doubts;
    assert_eq!(
        doubts("db1,test\nname,env\nweb1,test\n"),
        ["rows above the heading are skipped, but these could be nodes: `db1` on line 1"]
    );
    assert_eq!(
        doubts("channel,name\nweb,web1\n#ops,db1\n"),
        ["rows starting with `#` are skipped, but these could be nodes: `db1` on line 3"]
    );
    assert!(doubts("Servers\nname,env\n#db1,test\nweb1,test\n").is_empty());
}

#[test]
fn hints_choose_the_columns() {
    let hints = Hints {
        name: Some("rechner".to_owned()),
        environment: Some("Umgebung".to_owned()),
        ignored: vec!["Notiz".to_owned()],
    };
    let saved = b"Rechner;Umgebung;Name;Notiz\nweb1;test;shop;alt\n";
    assert_eq!(summary(saved, &hints).unwrap(), "web1 test name=shop");
}

proptest! {
    #![proptest_config(generated::seeded(128))]

    #[test]
    fn a_cell_survives_any_separator(cell in "x[a-zé,;|\t\" \n]{0,12}x", separator in 0..4_usize) {
        let mut writer = csv::WriterBuilder::new().delimiter(rows::SEPARATORS[separator] as u8).from_writer(Vec::new());
        writer.write_record(["name", "note"]).unwrap();
        writer.write_record(["web1", &cell]).unwrap();
        let found = summary(&writer.into_inner().unwrap(), &Hints::default());
        prop_assert_eq!(found, Ok(format!("web1 - note={cell}")));
    }
}
