//! An archive is in sync if it is the one that was unpacked last.

use super::{URL, content, node, pack, release};
use crate::support::lab::STATE;

#[test]
fn going_back_to_a_saved_version_unpacks_it_again() {
    let Some(host) = node() else { return };
    pack(&host, "turn-1", "echo 1 >version");
    pack(&host, "turn-2", "echo 2 >version");
    host.write("/opt/turn/notes", "mine\n");
    for more in ["", "creates: /opt/turn/version"] {
        for version in ["2", "1", "2", "1"] {
            host.converges(&release(&format!("turn-{version}"), "turn", more));
            assert_eq!(content(&host, "turn"), format!("notes:mine version:{version}"));
        }
    }
}

#[test]
fn an_archive_on_the_node_is_unpacked_into_a_directory_that_exists() {
    let Some(host) = node() else { return };
    pack(&host, "here", "echo 1 >version");
    host.converges(
        "- { file: /opt/here, ensure: directory }
- { archive: /srv/web/here.tgz, source: /srv/web/here.tgz, extract_path: /opt/here }",
    );
    assert_eq!(content(&host, "here"), "version:1");
}

#[test]
fn a_new_address_unpacks_only_new_content() {
    let Some(host) = node() else { return };
    pack(&host, "address-1", "echo 1 | tee version >settings");
    pack(&host, "address-2", "echo 2 >version");
    let from = |url: &str| {
        format!(
            "- {{ archive: /opt/saved/address.tgz, source: '{URL}/{url}', \
                  extract_path: /opt/address, creates: /opt/address/version }}"
        )
    };
    host.converges(&from("address-1.tgz"));
    host.write("/opt/address/settings", "mine\n");

    host.converges(&from("address-1.tgz?mirror=2"));
    assert_eq!(content(&host, "address"), "settings:mine version:1");
    host.converges(&from("address-2.tgz"));
    assert_eq!(content(&host, "address"), "settings:mine version:2");
}

#[test]
fn what_an_agent_without_records_unpacked_is_left_alone() {
    let Some(host) = node() else { return };
    for (name, more) in [("kept", ""), ("cleaned", "creates: /opt/cleaned/settings")] {
        pack(&host, name, "echo 1 >settings");
        host.converges(&release(name, name, more));
        host.ok(&format!("rm -r {STATE}/archives; echo mine >/opt/{name}/settings"));
        for flags in ["--noop", "", ""] {
            host.apply(&release(name, name, more), flags).exits(0);
        }
        assert_eq!(content(&host, name), "settings:mine");
    }
}

#[test]
fn an_archive_whose_files_the_run_moves_away_is_unpacked_once() {
    let Some(host) = node() else { return };
    pack(&host, "moved", "mkdir x; echo 1 >x/tool");
    let resources = release("moved", "moved", "notify: 'Exec[move]'")
        + "\n- { exec: move, command: mv /opt/moved/x/tool /opt/tool, refreshonly: true }";
    host.converges(&resources).says("give it a `creates`");
    host.ok(&format!("test -e /opt/tool; rm -r {STATE}/archives"));
    for _ in 0..2 {
        host.apply(&resources, "").exits(0);
    }
}

#[test]
fn a_new_signature_does_not_unpack_again_what_was_found_unpacked() {
    let Some(host) = node() else { return };
    pack(&host, "signed", "echo 1 >settings");
    host.ok("mkdir /opt/signed; echo mine >/opt/signed/settings");
    let signed = |query: &str| {
        release("signed", "signed", "creates: /opt/signed/settings")
            .replace(".tgz'", &format!(".tgz?{query}'"))
    };
    host.apply(&signed("sig=1"), "").exits(0);
    host.apply(&signed("sig=2"), "").exits(2).says("only the query of its URL has changed");
    host.apply_loaded("").exits(0);
    assert_eq!(content(&host, "signed"), "settings:mine");
}

#[test]
fn an_archive_may_be_unpacked_into_the_root() {
    let Some(host) = node() else { return };
    pack(&host, "rooted", "mkdir -p opt/rooted; echo 1 >opt/rooted/version");
    host.converges(
        "- { archive: /srv/web/rooted.tgz, source: /srv/web/rooted.tgz, extract_path: / }",
    );
    assert_eq!(content(&host, "rooted"), "version:1");
}
