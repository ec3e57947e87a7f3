//! PuppetDB's queries, answered by a real server.

use serde_json::{Value, json};

use super::{check_in, notices, read, site};
use crate::support::{Output, Repo, Run, Server};

const SITE: &str = r#"
class role::web { @@notify { "to-${trusted['certname']}": message => { 'port' => $facts['cpus'] }, tag => 'Lb' } }
class role::db { }
node /^web/ { include role::web }
node default { include role::db }
"#;

struct Fleet {
    repo: Repo,
    server: Server,
}

impl Fleet {
    /// db1 asks, with the facts that it has published.
    fn new() -> Self {
        let repo = site(SITE);
        let server = Server::start(&repo);
        let db = json!({"os": {"family": "Debian"}, "cpus": 16, "trusted": {"certname": "web1"}});
        repo.write("facts.json", db.to_string());
        for (name, facts) in [
            (
                "web2",
                json!({"os": {"family": "RedHat", "major": "9"}, "cpus": 8, "ips": ["c"], "cm_version": "1"}),
            ),
            (
                "web1",
                json!({"os": {"family": "Debian", "major": "12"}, "cpus": 2, "ips": ["a", "b"]}),
            ),
            ("db1", db),
        ] {
            check_in(&server, &server.agent(name), facts);
        }
        Self { repo, server }
    }

    fn compile(&self, code: &str) -> Output {
        self.repo.write("manifests/z.pp", code);
        let mut command = self.server.cm("compile db1 --format puppet --facts facts.json");
        command.current_dir(self.repo.path()).run()
    }

    /// Checks the value of each expression, all in one compile.
    #[track_caller]
    fn gives(&self, cases: &[(String, Value)]) {
        let notice = |(n, (code, _))| format!("notify {{ '{n}': message => [{code}] }}\n");
        let code: String = cases.iter().map(|(a, b)| (a, b)).enumerate().map(notice).collect();
        let found = notices(&self.compile(&code).succeeds().json());
        for (n, (code, expected)) in cases.iter().enumerate() {
            assert_eq!(found[&n.to_string()]["message"][0], *expected, "{code}");
        }
    }
}

#[test]
fn a_query_finds_the_nodes_that_a_puppetdb_would() {
    let cases = [
        ("'nodes {}'", "db1 web1 web2"),
        (
            r#"'nodes[certname] { certname ~ "^web" and deactivated is null order by certname desc }'"#,
            "web2 web1",
        ),
        ("'nodes { order by certname limit 1 offset 1 }'", "web1"),
        (r#"'nodes { resources { type = "Class" and title = "Role::Web" } }'"#, "web1 web2"),
        (
            r#"'nodes { !(certname in resources[certname] { type = "Class" and title ~ "Web" }) }'"#,
            "db1",
        ),
        (
            r#"'nodes { certname in ["db1", "web2", "gone"] and node_state = "active" }'"#,
            "db1 web2",
        ),
        (r#"'nodes { facts { name = "cpus" and value >= 8 } }'"#, "db1 web2"),
        (
            r#"'inventory { facts.os.family = "Debian" or facts.cpus > 4 and facts.cpus < 9 }'"#,
            "db1 web1 web2",
        ),
        (r#"'inventory { facts.os.family = "debian" }'"#, ""),
        (r#"'inventory { facts.cpus = "2" }'"#, ""),
        (r#"'inventory { facts.ips[1] = "b" }'"#, "web1"),
        (r#"'inventory { facts.os.major != "9" }'"#, "db1 web1"),
        (r#"'inventory { facts.os.major !~ "9" }'"#, "web1"),
        ("'inventory { facts.ips is null }'", "db1"),
        (r#"'inventory { facts.package_provider = "dnf" }'"#, "web2"),
        (
            r#"'inventory { facts.trusted.certname = "web1" and trusted.hostname = "web1" }'"#,
            "web1",
        ),
        (r#"'fact_contents { path ~> ["ips", ".*"] and value ~ "[ac]" }'"#, "web1 web2"),
        (r#"'resources { type = "Class" and title = "role::web" }'"#, ""),
        (
            r#"'resources { type = "Notify" and exported = true and tag = "LB" and parameters.message.port = 8 }'"#,
            "web2",
        ),
        (
            "['from', 'nodes', ['and', ['=', ['node', 'active'], true], ['<', ['fact', 'cpus'], 10]]]",
            "web1 web2",
        ),
        (
            "['from', 'inventory', ['in', 'certname', ['extract', 'certname', ['select_fact_contents', \
             ['and', ['=', 'path', ['os', 'family']], ['=', 'value', 'Debian']]]]], ['order_by', [['facts.cpus', 'asc']]]]",
            "web1 db1",
        ),
    ];
    let names = |(query, nodes)| {
        (format!("puppetdb_query({query}).map |$it| {{ $it['certname'] }}.join(' ')"), json!(nodes))
    };
    Fleet::new().gives(&cases.map(names));
}

#[test]
fn an_answer_has_the_shape_of_a_puppetdbs() {
    let cases = [
        (
            r#"puppetdb_query('inventory[certname, facts.os.major] { facts.cpus > 4 }')"#,
            json!([{"certname": "db1", "facts.os.major": null}, {"certname": "web2", "facts.os.major": "9"}]),
        ),
        (
            r#"puppetdb_query('facts { name = "ips" limit 1 }')"#,
            json!([{"certname": "web1", "environment": "production", "name": "ips", "value": ["a", "b"]}]),
        ),
        (r#"puppetdb_query('fact_contents[path] { value = "c" }')"#, json!([{"path": ["ips", 0]}])),
        (r#"puppetdb_query('nodes[count()] { certname = "gone" }')"#, json!([{"count": 0}])),
        (
            "puppetdb_query('inventory[facts.os.family, count()] { group by facts.os.family }')",
            json!([{"facts.os.family": "Debian", "count": 2}, {"facts.os.family": "RedHat", "count": 1}]),
        ),
        (
            r#"puppetdb_query('resources[title] { type = "Class" and certname = "db1" order by title }')"#,
            json!([{"title": "Role::Db"}, {"title": "Settings"}, {"title": "main"}]),
        ),
        ("puppetdb_query('inventory {}')[1]['facts']['cpus']", json!(2)),
        ("query_nodes('Class[role::web] and not os.family=RedHat')", json!(["web1"])),
        ("query_nodes('cpus>=8 or ips.*=a', 'os.family')", json!(["Debian", "Debian", "RedHat"])),
        (
            "query_facts('web2', ['cpus', 'os.major'])",
            json!({"web2": {"cpus": 8, "os_major": "9"}}),
        ),
        (
            "query_resources('cpus=2', '@@Notify[~to]{tag=lb}').map |$it| { $it['parameters']['message'] }",
            json!([{"port": 2}]),
        ),
        ("query_resources(false, 'Class[Role::Web]', true).keys", json!(["web1", "web2"])),
    ];
    Fleet::new().gives(&cases.map(|(code, value)| (code.to_owned(), value)));
}

#[test]
fn what_the_store_cannot_answer_is_an_error_that_names_it() {
    let fleet = Fleet::new();
    let deep = format!("puppetdb_query('nodes {{ {}a }}')", "(".repeat(10_000));
    for (code, error) in [
        ("puppetdb_query('reports {}')", "cannot answer a query for `reports`"),
        ("puppetdb_query('nodes[report_timestamp] {}')", "does not keep `report_timestamp`"),
        (
            "puppetdb_query('nodes {}')[0]['latest_report_status']",
            "does not keep `latest_report_status`",
        ),
        ("puppetdb_query('inventory {}')[0].dig('timestamp')", "does not keep `timestamp`"),
        (r#""${puppetdb_query('inventory {}')}""#, "does not keep `timestamp`"),
        (r#"puppetdb_query('resources { type = "File" }')"#, "`exported = true`"),
        (r#"puppetdb_query('resources { title = "a" }')"#, "must name their `type`"),
        (
            r#"puppetdb_query('resources { type = "Class" and parameters.a = 1 }')"#,
            "`parameters` of a class",
        ),
        ("query_resources(false, 'Class[Role::Db]')[0]['parameters']", "`parameters` of a class"),
        (r#"puppetdb_query('facts { environment = "staging" }')"#, "only its own environment"),
        (r#"puppetdb_query('nodes { node_state = "any" }')"#, "`node_state`"),
        (r#"puppetdb_query('facts[avg(value)] {}')"#, "`avg`"),
        (r#"puppetdb_query('nodes { certnam = "a" }')"#, "did you mean `certname`"),
        (r#"puppetdb_query('nodes { certname == "a" }')"#, "the query needs a string"),
        (
            r#"puppetdb_query("nodes { certname = '${Sensitive('a').unwrap}' }")"#,
            "cannot hold a secret",
        ),
        (&deep, "nests more than"),
    ] {
        fleet.compile(&format!("$answer = {code}")).exits(2).says(error);
    }
}

#[test]
fn a_catalog_that_was_made_from_a_query_follows_the_fleet() {
    let repo = site(
        r#"class web { }
node /^web/ { include web }
node 'lb' { file { '$ROOT/pool': ensure => file, content => query_nodes('Class[web]', 'ip').join(' ') } }"#,
    );
    let server = Server::start(&repo);
    let lb = server.agent("lb");
    for (name, pool) in [("web2", "ip-web2"), ("web1", "ip-web1 ip-web2")] {
        check_in(&server, &server.agent(name), json!({"ip": format!("ip-{name}")}));
        lb.run("").exits(2);
        assert_eq!(read(&repo, "pool"), pool);
    }
}
