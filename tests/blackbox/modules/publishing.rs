//! `cm module pack`, `publish`, `search`, `show` and `yank`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use serde_json::json;

use super::{cm, module, publish, site};
use crate::support::{Connection, Repo, Run, Server};

#[test]
fn the_same_files_pack_to_the_same_bytes() {
    let (clean, used) = (module("web", "1.0.0", ""), module("web", "1.0.0", ""));
    for dir in [&clean, &used] {
        dir.write("facts.d/web", "#!/bin/sh\n").write("files/.profile", "");
    }
    used.write(".git/config", "").write(".env", "TOKEN=1").write("module.yaml~", "");
    fs::set_permissions(used.path().join("module.yaml"), fs::Permissions::from_mode(0o600))
        .unwrap();
    Command::new("touch")
        .args(["-d", "2001-01-01"])
        .arg(used.path().join("hiera.yaml"))
        .run()
        .succeeds();
    let [first, second, again] = [&clean, &used, &used].map(|dir| {
        assert_eq!(cm(dir, None, "module pack").run().succeeds().stdout, "web-1.0.0.tar.gz\n");
        fs::read(dir.path().join("web-1.0.0.tar.gz")).unwrap()
    });
    assert!(first == second && second == again);

    let mut tar = Command::new("tar");
    tar.args(["--utc", "-tvf", "web-1.0.0.tar.gz"]).current_dir(used.path());
    let listing = tar.run().succeeds().stdout;
    let lines = listing.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    insta::assert_snapshot!(lines.collect::<Vec<_>>().join("\n"), @r"
    -rw-r--r-- 0/0 12 1970-01-01 00:00 format
    -rw-r--r-- 0/0 20 1970-01-01 00:00 module/data/common.yaml
    -rwxr-xr-x 0/0 10 1970-01-01 00:00 module/facts.d/web
    -rw-r--r-- 0/0 0 1970-01-01 00:00 module/files/.profile
    -rw-r--r-- 0/0 54 1970-01-01 00:00 module/hiera.yaml
    -rw-r--r-- 0/0 87 1970-01-01 00:00 module/manifests/init.yaml
    -rw-r--r-- 0/0 62 1970-01-01 00:00 module/module.yaml
    ");

    // Every lock holds such a checksum, so the way in which it is computed may never change.
    let recipe = r#"tar -xf web-1.0.0.tar.gz && cd module && { echo 'cm module 1'
        find . -type f | cut -c3- | LC_ALL=C sort | while read -r file; do
            echo "$(test -x "$file" && echo x || echo -) $(sha256sum <"$file" | cut -c-64) $file"
        done; } | sha256sum | cut -c-64"#;
    let said = cm(&clean, None, "module pack").run();
    let expected = Command::new("sh").args(["-c", recipe]).current_dir(clean.path()).run();
    said.says(&format!("checksum {}", expected.succeeds().stdout));
}

#[test]
fn what_should_not_be_published_is_refused() {
    let site = site();
    let server = Server::start(&site);
    let refused = |change: &dyn Fn(&Repo), why: &str| {
        let module = module("web", "1.0.0", "");
        change(&module);
        cm(&module, Some(&server), "module publish").run().exits(2).says(why);
    };
    let with = |path: &str, text: &str, why: &str| refused(&|it| _ = it.write(path, text), why);
    with("module.yaml", "{name: web, summary: x}", "the module has no `version`");
    with("module.yaml", "{name: ../web, version: 1.0.0, summary: x}", "cannot name a module");
    with("module.yaml", "{name: web, version: 1.0.0+b, summary: x}", "no `+`");
    with("manifests/init.yaml", "resources: [{file: /a, contnet: x}]", "contnet: x");
    let credential = fs::read_to_string(server.state().join("admin.yaml")).unwrap();
    with("ci.yaml", &credential, "ci.yaml holds a private key");
    refused(&|it| symlink(site.path(), it.path().join("files")).unwrap(), "files is a link");
    assert_eq!(server.cm("module search --json").run().succeeds().json(), json!([]));
}

#[test]
fn the_server_refuses_an_archive_that_escapes() {
    let (site, module) = (site(), module("web", "1.0.0", ""));
    let server = Server::start(&site);
    cm(&module, None, "module pack --output ../root/good.tar.gz").run().succeeds();
    let upload = |change: &str, more: &str| {
        let script = format!(
            "rm -rf module; tar -xf good.tar.gz && {change} && tar -Pcz format module {more} | base64 -w0"
        );
        let archive = Command::new("sh").args(["-c", &script]).current_dir(module.root()).run();
        let request = json!({"archive": archive.succeeds().stdout});
        Connection::admin(&server).ask("POST /v1/modules", request)
    };
    for (change, more, why) in [
        ("ln -s /etc module/files", "", "is a link"),
        ("ln module/hiera.yaml module/twin", "", "is a link"),
        ("mkfifo module/pipe", "", "neither a file nor a directory"),
        ("true", "module/../good.tar.gz", "is not a plain path"),
        ("true", "$PWD/good.tar.gz", "is outside module/"),
        ("true", "--hard-dereference module/hiera.yaml", "is there twice"),
    ] {
        let answer = upload(change, more);
        assert_eq!(answer.outcome(), "400 bad_request");
        assert!(answer.json().to_string().contains(why), "{why}: {}", answer.json());
    }
    assert_eq!(upload("chmod 4644 module/hiera.yaml", "--owner=7").json()["created"], true);
    cm(&module, Some(&server), "module publish").run().succeeds().says("already published");
}

#[test]
fn a_version_never_changes() {
    let site = site();
    let mut server = Server::start(&site);
    let web = module("web", "1.0.0", "");
    // Eight publishers upload at once, each with different files.
    let codes: Vec<i32> = std::thread::scope(|scope| {
        let publish = |n: u8| {
            let (rival, server) = (module("web", "1.0.0", ""), &server);
            rival.write("README.md", format!("Number {n}\n"));
            scope.spawn(move || cm(&rival, Some(server), "module publish").run().code)
        };
        (0..8).map(publish).collect::<Vec<_>>().into_iter().map(|run| run.join().unwrap()).collect()
    });
    assert_eq!(codes.iter().filter(|code| **code == 0).count(), 1, "{codes:?}");
    let readme = format!("Number {}\n", codes.iter().position(|code| *code == 0).unwrap());
    server.restart();
    assert_eq!(server.cm("module show web --readme").run().succeeds().stdout, readme);

    server.cm("module yank web@1.0.0").run().succeeds();
    cm(&web, Some(&server), "module publish")
        .run()
        .exits(2)
        .says("already published, with other files");
    web.write("README.md", &readme);
    cm(&web, Some(&server), "module publish").run().succeeds().says("these files, and is yanked");
}

#[test]
fn an_upload_that_is_cut_short_leaves_nothing() {
    let (site, web) = (site(), module("web", "1.0.0", ""));
    let server = Server::start(&site);
    cm(&web, None, "module pack").run().succeeds();
    let mut encode = Command::new("sh");
    encode.args(["-c", "head -c -4 web-1.0.0.tar.gz | base64 -w0"]).current_dir(web.path());
    let request = json!({"archive": encode.run().succeeds().stdout});
    assert_eq!(
        Connection::admin(&server).ask("POST /v1/modules", request).outcome(),
        "400 bad_request"
    );
    server.cm("module show web").run().exits(2).says("the registry has no module `web`");
    cm(&web, Some(&server), "module publish web-1.0.0.tar.gz")
        .run()
        .succeeds()
        .says("published web 1.0.0");
}

#[test]
fn search_and_show_tell_what_there_is() {
    let site = site();
    let server = Server::start(&site);
    publish(&server, "base", "1.0.0", "");
    for version in ["1.10.0", "1.9.0", "2.0.0-rc.1", "1.11.0"] {
        publish(&server, "web", version, "base: ^1");
    }
    server.cm("module yank web@1.11.0 --reason leaks").run().succeeds();
    server.cm("module yank web@3.0.0").run().exits(2).says("the registry has no web 3.0.0");
    insta::assert_snapshot!(server.cm("module search").run(), @r"
    NAME  VERSION  SUMMARY
    base  1.0.0    All about base.
    web   1.10.0   All about web.
    [exit 0]
    ");
    server.cm("module search ABOUT we").run().succeeds().says("web").never_says("base");
    let filters =
        vec![(r"\d{4}-\d\d-\d\d \d\d:\d\d", "[DATE AND TIME ]"), ("[0-9a-f]{64}", "[SUM]")];
    insta::with_settings!({filters => filters}, {
        insta::assert_snapshot!(server.cm("module show web").run(), @r"
        web 1.10.0: All about web.
        requires: base ^1
        checksum: [SUM]

        VERSION     PUBLISHED         BY
        2.0.0-rc.1  [DATE AND TIME ]  admin
        1.11.0      [DATE AND TIME ]  admin  yanked: leaks
        1.10.0      [DATE AND TIME ]  admin
        1.9.0       [DATE AND TIME ]  admin
        [exit 0]
        ");
    });
    server.cm("module yank web@1.11.0 --undo").run().succeeds();
    assert_eq!(server.cm("module show web --json").run().json()["version"], "1.11.0");
}
