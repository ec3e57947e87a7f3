//! An archive is unpacked wholly or not at all.

use super::{URL, content, node, pack, release};

#[test]
fn a_member_may_turn_into_any_other_kind() {
    let Some(host) = node() else { return };
    pack(&host, "kind-1", "echo 1 >conf; mkdir lib; echo 1 >lib/old; ln -s lib link");
    pack(&host, "kind-2", "mkdir conf link; echo 2 | tee conf/main link/own >lib");
    host.converges(&release("kind-1", "kind", ""));
    host.write("/opt/kind/notes", "mine\n");
    host.write("/opt/kind/lib/plugin", "mine\n");

    for flags in ["--noop", ""] {
        let run = host.apply(&release("kind-2", "kind", ""), flags);
        run.exits(4).says("would delete /opt/kind/lib/plugin");
    }
    assert_eq!(content(&host, "kind"), "conf:1 lib/old:1 lib/plugin:mine notes:mine");

    host.ok("rm /opt/kind/lib/plugin /opt/saved/kind-2.tgz");
    host.apply(&release("kind-2", "kind", ""), "--noop").says("delete lib/old");
    host.converges(&release("kind-2", "kind", "")).says("delete lib/old");
    assert_eq!(content(&host, "kind"), "conf/main:2 lib:2 link/own:2 notes:mine");
}

#[test]
fn a_move_that_fails_is_taken_back_and_a_mount_point_is_crossed() {
    let Some(host) = node() else { return };
    pack(&host, "back-1", "mkdir m; echo 1 | tee a m/file >z");
    pack(&host, "back-2", "mkdir m; echo 2 | tee a b m/file >z; seq 20000 >m/big");
    host.ok("mkdir -p /opt/back/m; mount -t tmpfs -o size=16k tmpfs /opt/back/m");
    host.converges(&release("back-1", "back", ""));

    host.ok("mount -o remount,ro /opt/back/m");
    host.apply(&release("back-2", "back", ""), "--noop").exits(4).says("read-only");
    host.ok("mount -o remount,rw /opt/back/m");
    for _ in 0..2 {
        host.apply(&release("back-2", "back", ""), "").exits(4).says("No space left");
        assert_eq!(content(&host, "back"), "a:1 m/file:1 z:1");
    }
    host.apply(&release("back-1", "back", ""), "").exits(0);
    host.ok("mount -o remount,size=1m /opt/back/m");
    host.converges(&release("back-2", "back", ""));
    host.ok("rm /opt/back/m/big");
    assert_eq!(content(&host, "back"), "a:2 b:2 m/file:2 z:2");
}

#[test]
fn the_directory_that_a_failure_leaves_is_not_taken_for_success() {
    let Some(host) = node() else { return };
    pack(&host, "flat", "echo x >tool");
    let flat = release("flat", "flat", "strip_components: 2, creates: /opt/flat");
    for _ in 0..2 {
        host.apply(&flat, "").exits(4).says("gives no files");
    }
}

#[test]
fn noop_foresees_a_dead_address() {
    let Some(host) = node() else { return };
    host.apply(&release("nowhere", "nowhere", ""), "--noop").exits(4).says("404");
}

#[test]
fn a_zip_that_unzip_only_warns_of_is_unpacked() {
    let Some(host) = node() else { return };
    host.ok(r#"cd /srv/web; python3 -c '
import zipfile
member = zipfile.ZipInfo("app\\version"); member.create_system = 0
with zipfile.ZipFile("windows", "w") as archive: archive.writestr(member, "1\n")'
        echo '#!/bin/sh' | cat - app-1.zip >runnable"#);
    for name in ["windows", "runnable"] {
        host.converges(&format!(
            "- {{ archive: /opt/saved/{name}, source: '{URL}/{name}', extract_path: /opt/{name} }}"
        ));
        assert_eq!(host.ok(&format!("cat /opt/{name}/app/version")), "1");
    }
}
