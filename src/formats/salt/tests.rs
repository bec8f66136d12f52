//! The readers, on text written here. `tests/e2e/salt` gives them what real Salt prints.

use serde_json::json;

use super::{ext_nodes, grains};
use crate::engine::values;

#[test]
fn foremans_and_reclasss_layouts_give_states_in_order_and_pillar() {
    let wanted = r#"{"environment":"prod-eu","pillar":{"mode":755,"ports":{443:"b",80:"a"},"list":"80,443"},"states":{"prod-eu":["z","a"]}}"#;
    let rest =
        "environment: prod-eu\nparameters: {mode: 0755, ports: {443: b, 80: a}, list: '80,443'}";
    for states in [
        "classes: [z, a, z]",
        "classes: {z: , a: }",
        "classes: [role]\napplications: [z, a]",
    ] {
        let answer = ext_nodes::read(format!("{states}\n{rest}").as_bytes()).unwrap();
        assert_eq!(values::shown(&answer), wanted);
    }
    let bare = ext_nodes::read(b"{}").unwrap();
    assert_eq!(
        bare,
        json!({"environment": "base", "pillar": {}, "states": {}})
    );
}

#[test]
fn a_silent_minion_is_named_and_a_file_without_grains_is_refused() {
    for text in [
        "{\"m1\": {\"id\": \"other\"}}\n{\"m2\": \"Minion did not return.\"}\nERROR: Minions returned with non-zero exit code",
        "m1:\r\n  id: other\r\nm2: Minion did not return.\r\n",
        "m1: \n    ----------  \n    id:\t\n        other  \nm2: \n    Minion did not return. \n",
        "\u{feff}m1:\n    ----------\n    id:\n        other\nm2:\n    Minion did not return.\n",
    ] {
        let minions = grains::read(text.as_bytes()).unwrap();
        assert_eq!([&minions[0].id, &minions[1].id], ["m1", "m2"]);
        assert_eq!(
            minions[0].grains.as_ref().unwrap().get().replace(' ', ""),
            r#"{"id":"other"}"#
        );
        assert!(
            minions[1]
                .grains
                .as_ref()
                .unwrap_err()
                .contains("did not return")
        );
    }
    assert!(grains::read(b"{\"fqdn\": \"web1\"}").is_err());
}

#[test]
fn wrapped_replies_and_pythons_non_numbers_are_read() {
    let text =
        br#"{"m1": {"ret": {"id":"m1","load":[NaN,-Infinity],"text":"\" NaN"}, "retcode": 0}}"#;
    let minions = grains::read(text).unwrap();
    assert_eq!(
        minions[0].grains.as_ref().unwrap().get(),
        r#"{"id":"m1","load":["NaN","-Infinity"],"text":"\" NaN"}"#
    );
}
