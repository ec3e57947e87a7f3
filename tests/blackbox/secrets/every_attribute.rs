//! Takes each attribute of each type from a secret value to a plain one, through a real server.

use std::collections::BTreeSet;

use cm_catalog::types::Kind;
use serde_json::{Map, Value, json};

use crate::support::{Host, Repo, lab};

/// Every secret text contains this mark. Numbers and keywords cannot, and are looked for in
/// reports' steps.
const MARK: &str = "c4n4ry";

/// A type, a title, and for each attribute its secret value and its plain one.
type Case = (String, String, Map<String, Value>);

const SET_UP: &str = r#"
    mkdir -p /srv/tree /srv/upstream /srv/empty /root/toy/DEBIAN; useradd --create-home c4n4ry
    echo one >/srv/tree/file; tar -C /srv -czf /srv/tree.tgz tree; : >/srv/empty/Packages
    printf 'Package: toy\nVersion: 1\nArchitecture: all\nMaintainer: -\nDescription: -\n' >/root/toy/DEBIAN/control
    dpkg-deb --build /root/toy /srv/toy.deb
    cd /srv/upstream; git init -qb main
    for tag in v1 c4n4ry; do git -c user.name=t -c user.email=t@example.com commit -qm 1 --allow-empty; git tag $tag; done
    cd /srv; echo a=1 | tee lines c4n4ry.lines; echo c4n4ry >c4n4ry.source; cp /bin/dash c4n4ry.shell
    cp tree.tgz c4n4ry.source.tgz; cp toy.deb c4n4ry.deb; cp -a upstream c4n4ry.git; cp -a empty c4n4ry.empty
    systemd-run -q --unit site --service-type notify cm-server --repo /var/lib/cm-test/repo --listen 127.0.0.1:8140
    cm-agent enrol --no-start --certname n --server 127.0.0.1 --token "$(cm token create)"
    echo 'report_diffs: true' >/root/agent.yaml"#;

const SITE: &str = "certificate_authorities:
  own: [{ match: '.', names: ['*.example.com'], usage: [server, client] }]";

/// This script prints every dashboard page about the node, then the listings, the log and the
/// database's rows.
const ALL_THAT_IS_KEPT: &str = r#"
    get() { curl -fsSk --cookie /root/jar --cookie-jar /root/jar "$@"; }
    get "$(cm dashboard)"
    for page in '' /nodes /nodes/n /nodes/n/resources /rollouts \
        $(sqlite3 /var/lib/cm-server/cm.db "SELECT '/nodes/n/reports/' || number FROM reports"); do
        get "https://127.0.0.1:8140/dashboard$page"
    done
    cm resources --node n; cm nodes --json; cm audit; cm certificate list; cm reports n --limit 1000
    journalctl -u site; sqlite3 /var/lib/cm-server/cm.db .dump"#;

/// In each round, another attribute of each case is the secret one.
fn secret_of(case: &Case, round: usize) -> Option<(&String, &Value)> {
    case.2.iter().nth(round).map(|(name, values)| (name, &values[0]))
}

fn repo(cases: &[Case], is_secret: impl Fn(usize) -> Option<usize>) -> Repo {
    let mut data =
        json!({"classes": ["site"], "lookup_options": {"^secret": {"convert_to": "Sensitive"}}});
    let mut entries = String::new();
    for (number, case @ (kind, title, attributes)) in cases.iter().enumerate() {
        let mut entry = json!({kind: title});
        attributes.iter().for_each(|(name, values)| entry[name] = values[1].clone());
        if let Some((name, value)) = is_secret(number).and_then(|round| secret_of(case, round)) {
            data[format!("secret{number}")] = value.clone();
            entry[name] = format!("{{{{ lookup('secret{number}') }}}}").into();
        }
        entries += &format!("- {entry}\n");
    }
    let repo = Repo::with(&entries);
    repo.write("hieradata/common.yaml", data.to_string()).write("site.yaml", SITE);
    for name in [MARK, "plain"] {
        repo.write(&format!("modules/site/files/{name}"), format!("[Unit]\nDescription={name}\n"));
    }
    repo
}

/// The cases whose secret of this round the compiler refuses, as it does for one that names a resource.
fn refused(cases: &[Case], round: usize, said: &mut String) -> BTreeSet<usize> {
    let mut refused = BTreeSet::new();
    loop {
        let repo = repo(cases, |case| Some(round).filter(|_| !refused.contains(&case)));
        repo.write("facts.json", "{}");
        let output = crate::support::Run::run(&mut repo.cm("compile n --facts facts.json"));
        *said += &output.to_string();
        if output.code == 0 {
            return refused;
        }
        let lines = output.stderr.split("modules/site/manifests/init.yaml:").skip(1);
        let lines =
            lines.map(|rest| rest.split([':', '\n']).next().unwrap().parse::<usize>().unwrap());
        let count = refused.len();
        refused.extend(lines.map(|line| line - 2));
        assert!(refused.len() > count, "{output}");
    }
}

/// Runs the agent, and returns the events of its report.
fn run(host: &Host, flags: &str, said: &mut String) -> Vec<Value> {
    *said += &host.sh(&format!("cm-agent --config /root/agent.yaml {flags}")).to_string();
    let report = host.sh("cm reports n --json --limit 1").succeeds().json()[0].take();
    assert!(report["errors"].as_array().is_none_or(Vec::is_empty), "{report}");
    report["events"].as_array().unwrap().clone()
}

#[test]
fn no_attribute_of_any_type_shows_its_secret_as_it_comes_or_goes() {
    let cases: Vec<Case> = serde_json::from_str(include_str!("every_attribute.json")).unwrap();
    for kind in Kind::ALL {
        for spec in kind.specs() {
            let has_it = |case: &Case| case.0 == kind.name() && case.2.contains_key(spec.name);
            assert!(cases.iter().any(has_it), "{kind} has no case of `{}`", spec.name);
        }
    }
    let Some(host) = lab::fresh() else { return };
    host.install("cron git sqlite3");
    let (plain, mut said, mut hidden) = (repo(&cases, |_| None), String::new(), 0);
    host.load(&plain);
    host.ok(SET_UP);
    let deploy = |repo: &Repo| {
        host.load(repo);
        host.sh("cm deploy").succeeds().to_string()
    };
    let failed = |events: Vec<Value>| {
        Vec::from_iter(events.into_iter().filter(|it| it["outcome"] == "failed"))
    };
    let at_first = failed(run(&host, "", &mut said));
    assert_eq!(at_first.len(), 1, "only the Kubernetes object lacks its cluster: {at_first:#?}");

    let mut leaks = Vec::new();
    for round in 0..cases.iter().map(|case| case.2.len()).max().unwrap() {
        let refused = refused(&cases, round, &mut said);
        said += &deploy(&repo(&cases, |case| Some(round).filter(|_| !refused.contains(&case))));
        let coming = run(&host, "", &mut said);
        said += &deploy(&plain);
        let going = [run(&host, "--noop", &mut said), run(&host, "", &mut said)].concat();
        for (event, side) in
            coming.iter().map(|it| (it, "to")).chain(going.iter().map(|it| (it, "from")))
        {
            let line: usize =
                event["position"].as_str().unwrap().rsplit(':').next().unwrap().parse().unwrap();
            let Some((name, secret)) = secret_of(&cases[line - 2], round) else { continue };
            if refused.contains(&(line - 2)) || *secret == cases[line - 2].2[name][1] {
                continue;
            }
            let secret = secret.as_str().map_or_else(|| secret.to_string(), str::to_owned);
            for step in event["changes"].as_array().into_iter().flatten() {
                hidden += usize::from(step[side] == "[redacted]");
                leaks.extend((step[side] == *secret).then(|| format!("{name}: {event}")));
            }
        }
    }
    said += &host.ok(ALL_THAT_IS_KEPT);
    let marked =
        said.lines().filter(|line| line.to_lowercase().contains(MARK) || line.contains("YzRuNHJ5"));
    let context = |line: &str| {
        let at = line.to_lowercase().find(MARK).unwrap_or_default();
        line.get(at.saturating_sub(150)..line.len().min(at + 50)).unwrap_or(line).to_owned()
    };
    leaks.extend(marked.map(context));
    assert!(leaks.is_empty(), "{:#?}", BTreeSet::from_iter(&leaks));
    assert!(hidden > 50, "only {hidden} values changed");
}
