//! Each page in a real browser. `CM_SCREENSHOTS=DIR` keeps pictures of them.

use std::path::PathBuf;

use serde_json::json;

use super::{Fleet, MARKUP, Store, link, on_both_stores};
use crate::support::{Browser, Connection, Run, eventually};

on_both_stores!(the_dashboard_in_a_browser);
/// All pages are in one test, as a browser is slow to start.
fn the_dashboard_in_a_browser(store: Store) {
    let Some(mut browser) = Browser::start() else { return };
    let (mut fleet, browser) = (Fleet::new(store), &mut browser);
    let home = format!("{}/dashboard", fleet.server.url());
    browser.look(1280, "light");
    browser.open(&fleet.server.url()).shows("h1", "Sign in");
    browser.open(&link(fleet.server.cm("dashboard")));
    assert_eq!(browser.evaluate("[location.href, document.cookie]"), json!([home, ""]));

    from_the_overview_to_a_failure(browser, &fleet);
    from_a_search_to_a_diff(browser.click(".top a", "Nodes"));
    the_registry(browser, &fleet);
    a_halted_rollout(browser, &fleet, &home);
    fleet.add_odd_node();
    text_stays_text(browser, &fleet, &home);
    each_page_fits_each_screen(browser, &fleet, &home);
    long_lists_come_in_pages(browser, &fleet, &home);

    the_overview_warns(browser, &mut fleet, &home);

    let requests = browser.events("Network.requestWillBeSent");
    let urls: Vec<_> = requests.map(|it| it["request"]["url"].as_str().unwrap()).collect();
    // The `data:` URLs are the browser's own, for the button that clears a search box.
    let is_own = |url: &&str| url.starts_with(&fleet.server.url()) || url.starts_with("data:");
    assert!(urls.len() > 20 && urls.iter().all(is_own), "{urls:?}");
    let violations =
        browser.events("Log.entryAdded").filter(|it| it["entry"]["source"] == "security");
    assert_eq!(violations.collect::<Vec<_>>(), Vec::<&serde_json::Value>::new());

    browser.click("button", "Sign out").open(&home).shows("h1", "Sign in");
}

fn from_the_overview_to_a_failure(browser: &mut Browser, fleet: &Fleet) {
    let tiles =
        ["Unchanged 0", "Changed 1", "Pending 0", "Failed 2", "Stale 0", "New 1", "Disabled 0"];
    assert_eq!(browser.texts(".tile"), tiles);
    assert_eq!(browser.texts("#runs li"), ["1 noop", "2 changed", "2 failed"]);
    let revision = fleet.server.node("web1")["revision"].as_str().unwrap()[..12].to_owned();
    browser.shows("#deployed", &revision).shows("#deployed", "On 1 of 4 nodes");
    browser.shows("#changes", "web1.conf] and 1 more").shows("#silent", "No node has");
    assert_eq!(browser.texts("#failures li").len(), 1);
    browser.click("#failures li a", "the disk of NODE is full");
    assert_eq!(browser.texts("td .name"), ["web2", "web3"]);
    browser.click("td a", "web3").shows(".tags", "extra site");
    browser.click("td a", "Exec[greet]").shows("#events", "the disk of web3 is full: block 10");
}

fn from_a_search_to_a_diff(browser: &mut Browser) {
    for (typed, expected) in [
        ("b1", &["db1", "web1"][..]),
        ("web rack>9", &["web3"]),
        ("class:extra", &["web3"]),
        ("Exec[greet] status:changed", &["web1"]),
        ("absent", &[]),
    ] {
        assert_eq!(browser.search(typed).texts("td .name"), expected, "{typed}");
    }
    browser.search("stauts:failed").shows("[role=alert]", "`status`");
    browser.search("b1").click(".chips a", "New").shows("tbody", "db1 new noop: would change");
    browser.search("").click(".chips a", "Changed").click("td a", "web1");
    browser.click(".tabs a", "Facts").search("KERNEL").click("td a", "Linux");
    assert_eq!(browser.texts("td .name"), ["db1", "web1"]);
    browser.click("td a", "web1").click(".tabs a", "Resources").search("file[");
    browser.click("td a", "web1.conf").click("#latest .cut a", "");
    assert_eq!(browser.texts(".diff .removed, .diff .added"), ["-port = 80", "+port = 443"]);
    browser.shows(".steps", "mode 0644 → 0640").shows("#timings", "Exec[greet]");
}

fn the_registry(browser: &mut Browser, fleet: &Fleet) {
    for version in ["1.0.0", "1.1.0"] {
        let about = json!({"name": "extra", "version": version, "summary": MARKUP});
        fleet.repo.write("modules/extra/module.yaml", about.to_string());
        let module = fleet.repo.path().join("modules/extra");
        fleet.server.cm("module publish").arg(module).run().succeeds();
    }
    fleet.server.cm("module yank extra@1.1.0 --reason broken").run().succeeds();
    browser.click(".top a", "Modules").search("nothing").shows("main", "No module matches");
    browser.search("ext").click(".modules a", "1.0.0").shows("main", MARKUP);
    assert_eq!(browser.texts("td:first-child"), ["1.1.0 yanked broken", "1.0.0"]);
}

fn a_halted_rollout(browser: &mut Browser, fleet: &Fleet, home: &str) {
    browser.click(".top a", "Rollouts").shows("main", "No node has a service");
    let service = "{service: db, health: {tcp: 1}, rollout: {group: db, members: [web2, web3]}}";
    fleet.repo.write("modules/extra/manifests/init.yaml", format!("resources: [{service}]"));
    fleet.server.deploy();
    let mut node = Connection::of(&fleet.web3, &fleet.server);
    let revision = node.ask("POST /v1/catalog", json!({"facts": {}})).json()["revision"].take();
    let mut request = json!({"environment": "production", "revision": revision, "max_unavailable": 1,
        "members": ["web2", "web3"], "health": "healthy", "seen": {"web2": true, "web3": true}});
    let mut wish = |wish| {
        request["wish"] = wish;
        let answer = node.ask("POST /v1/rollouts/db/slot", &request).json();
        request["stamp"] = answer["stamp"].clone();
        answer["slot"].as_u64()
    };
    let mut slot = None;
    eventually("it gets a slot", || {
        slot = wish(json!({"to": "take", "ailing": false}));
        slot.is_some()
    });
    let failure = json!({"reason": MARKUP, "revision": revision, "digest": "0".repeat(64)});
    wish(json!({"to": "release", "slot": slot, "failure": failure}));
    browser.open(home).click(".notice", "The rollout of db is halted");
    browser.shows(".rollout .notice", "Halted by web3");
    assert_eq!(browser.texts(".members .name"), ["web2", "web3"]);
    fleet.server.cm("rollout pause db").run().succeeds();
    browser.click(".top a", "Rollouts").shows(".rollout", "Paused by admin");
}

fn text_stays_text(browser: &mut Browser, fleet: &Fleet, home: &str) {
    let report = format!("/nodes/odd/reports/{}", fleet.server.reports("odd")[0]["number"]);
    let typed: String = MARKUP.bytes().map(|byte| format!("%{byte:02x}")).collect();
    let pages = [
        "",
        "/nodes",
        "/nodes/odd",
        "/nodes/odd/facts",
        "/nodes/odd/resources",
        "/resource?resource=Exec[greet]",
        "/rollouts",
        &report,
        &format!("/resource?resource=Exec[{typed}]"),
        &format!("/nodes/odd/facts?q={typed}"),
    ];
    for page in pages {
        browser.open(&format!("{home}{page}")).shows("main", MARKUP);
        assert_eq!(browser.texts("script, main img, [onerror]"), [""; 0], "{page}");
        assert!(!browser.texts("body")[0].contains(['\u{1b}', '\u{202e}']), "{page}");
    }
}

fn each_page_fits_each_screen(browser: &mut Browser, fleet: &Fleet, home: &str) {
    let report = format!("/nodes/web1/reports/{}", fleet.server.reports("web1")[0]["number"]);
    let pages = [
        ("overview", ""),
        ("nodes", "/nodes"),
        ("history", "/nodes/web1"),
        ("facts", "/nodes/odd/facts"),
        ("resources", "/nodes/web1/resources"),
        ("report", &report),
        ("resource", "/resource?resource=Exec[greet]"),
        ("rollouts", "/rollouts"),
        ("modules", "/modules"),
        ("module", "/modules/extra"),
        ("missing", "/nodes/absent"),
    ];
    const TOO_WIDE: &str = "[document.documentElement, ...document.querySelectorAll('.card')]
        .filter(it => it.scrollWidth > it.clientWidth).length";
    for (name, page) in pages {
        browser.open(&format!("{home}{page}"));
        for (width, scheme) in [(360, "light"), (1280, "dark"), (1280, "light")] {
            browser.look(width, scheme);
            if let Some(dir) = std::env::var_os("CM_SCREENSHOTS").map(PathBuf::from) {
                browser.screenshot(&dir.join(format!("{name}-{width}-{scheme}.png")));
            }
            assert_eq!(browser.evaluate(TOO_WIDE), 0, "{name} at {width}");
            let red =
                browser.evaluate("+getComputedStyle(document.body).backgroundColor.match(/\\d+/)");
            assert_eq!(red.as_u64().unwrap() < 128, scheme == "dark", "{name}");
        }
    }
}

fn long_lists_come_in_pages(browser: &mut Browser, fleet: &Fleet, home: &str) {
    let mut node = Connection::of(&fleet.web1, &fleet.server);
    let event = |n| json!({"resource": format!("File[/{n}]"), "outcome": "would_change"});
    for id in 0..50 {
        let events: Vec<_> = (0..if id == 49 { 201 } else { 0 }).map(event).collect();
        super::report(&mut node, json!({"id": id.to_string(), "noop": true, "events": events}));
    }
    assert_eq!(browser.open(&format!("{home}/nodes/web1")).texts("tbody tr").len(), 50);
    assert_eq!(browser.click(".pager a", "Next").texts("tbody .pill"), ["changed", "changed"]);
    browser.click(".pager a", "First").click("td a", "File[/0]").click(".pager a", "Next");
    assert_eq!(browser.texts(".event h3 a"), ["File[/200]"]);

    let notices: String = (0..201).map(|n| format!("- {{ notice: 'a & {n:03}' }}\n")).collect();
    fleet.repo.resources(&notices);
    fleet.server.deploy();
    node.ask("POST /v1/catalog", json!({"facts": {}}));
    browser.open(&format!("{home}/nodes/web1/resources")).search("a &").click(".pager a", "Next");
    assert_eq!(browser.texts("td:first-child"), ["Notice[a & 200]"]);
}

fn the_overview_warns(browser: &mut Browser, fleet: &mut Fleet, home: &str) {
    drop(fleet.other.take());
    fleet.server.settings("stale_after: 1s\ncertificate_lifetime: 5s");
    fleet.server.restart();
    fleet.server.agent("brief");
    fleet.repo.resources("- { flie: /a }");
    fleet.server.cm("deploy").run().exits(2);
    eventually("a certificate is overdue", || {
        browser.open(home).texts("#expiring .name").contains(&"brief".into())
    });
    browser.shows("#silent header", "6 nodes").shows("#silent li", "db1");
    browser.shows("#failures", "No node is failing").shows(".notice", "was refused");
    browser
        .shows(".notice", "modules/site/manifests/init.yaml:2")
        .shows(".heading p", "6 of 6 nodes need attention");
    assert!(
        Connection::admin(&fleet.server).ask("GET /metrics", "").body.contains("cm_silent_nodes 6")
    );
    browser.click("#silent header a", "6 nodes").shows("main h2", "6 nodes");
}
