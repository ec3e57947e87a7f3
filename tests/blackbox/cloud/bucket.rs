use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use super::minio::{ACCESS_KEY, KMS, Minio, SECRET_KEY, free_address};
use super::site;
use crate::support::{Background, Page, Repo, Run, Server, checkout, converges, tools};

const SUSPENDED: &str =
    "<VersioningConfiguration><Status>Suspended</Status></VersioningConfiguration>";
const OTHER_TAG: &str =
    "<Tagging><TagSet><Tag><Key>stray</Key><Value>x</Value></Tag></TagSet></Tagging>";

fn declare(repo: &Repo, data: &str) {
    repo.write("hieradata/common.yaml", format!("classes: [state_bucket]\n{data}"));
}

/// Declares the bucket `state` by the type alone.
fn bare(repo: &Repo, endpoint: &str, attributes: &str) {
    repo.write("hieradata/common.yaml", "classes: [site]").resources(&format!(
        "- {{ state_bucket::s3_bucket: state, endpoint: '{endpoint}', {attributes} }}"
    ));
}

fn keys() -> String {
    format!("access_key: {ACCESS_KEY}, secret_key: {SECRET_KEY}")
}

fn settings(minio: &Minio) -> String {
    let documents =
        ["versioning", "tagging"].map(|it| minio.call("GET", &format!("state?{it}="), ""));
    // Each tag gets a line of its own, as their order varies.
    documents.join("\n").replace("<Tag>", "\n").replace("</Tag>", "\n")
}

fn statement(effect: &str, principal: &Value, action: &str) -> Value {
    json!({"Effect": effect, "Principal": principal, "Action": [action], "Resource": ["arn:aws:s3:::state/*"]})
}

#[test]
fn the_guide_makes_a_bucket_that_tofu_uses() {
    let Some(tools) = tools::dir() else { return };
    let repo = Repo::empty();
    let page = Page::read("guides/state-bucket.md")
        .replacing("127.0.0.1:9000", &free_address().to_string())
        .replacing("/tmp/network", repo.root().join("network").to_str().unwrap());
    assert_eq!(page.with_programs(tools).run_in(&repo.path()), 12);
}

#[test]
fn it_is_adopted_from_anywhere_and_its_drift_is_corrected() {
    let Some(minio) = Minio::start(&[KMS]) else { return };
    let (repo, elsewhere) = (site(), site());
    let data = minio.data() + "state_bucket::tags: { team: 'a + b' }";
    declare(&repo, &data);
    converges(|flags| repo.apply(flags), || minio.call("GET", "", "")).never_says(SECRET_KEY);
    let made = settings(&minio);
    assert!(made.contains(">Enabled<") && made.contains("<Value>a + b</Value>"), "{made}");
    declare(&elsewhere, &data);
    let server = Server::start(&elsewhere);
    server.agent("far").run("").exits(0);
    let report = server.reports("far")[0].to_string();
    assert!(report.contains("this service has no public access block"), "{report}");
    declare(&repo, &data.replace("a + b", "c"));
    let plan = server.cm("plan --repo").arg(repo.path()).run();
    plan.says("~ State_bucket::S3_bucket[state]").says("state_bucket::tags").never_says(SECRET_KEY);

    minio.call("PUT", "state/secret", "text");
    minio.call("PUT", "state?versioning=", SUSPENDED);
    minio.call("PUT", "state?tagging=", OTHER_TAG);
    minio.call("DELETE", "state?encryption=", "");
    let mut from_office = statement("Allow", &json!("*"), "s3:PutObject");
    from_office["Condition"] = json!({"IpAddress": {"aws:SourceIp": "192.0.2.0/24"}});
    let mut from_anywhere = statement("Allow", &json!("*"), "s3:AbortMultipartUpload");
    from_anywhere["Condition"] = json!({"IpAddress": {"aws:SourceIp": "0.0.0.0/0"}});
    let mut for_strangers = statement("Allow", &json!("*"), "s3:GetObject");
    for_strangers["Condition"] = json!({"StringEquals": {"aws:principaltype": "Anonymous"}});
    let policy = json!({"Version": "2012-10-17", "Statement": [
        statement("Allow", &json!({"AWS": ["*", "auditor"]}), "s3:GetObject"),
        statement("Deny", &json!("*"), "s3:DeleteObject"),
        from_office,
        from_anywhere,
        for_strangers,
    ]});
    minio.call("PUT", "state?policy=", &policy.to_string());
    assert_eq!(minio.anonymous("state/secret"), "200");

    converges(|flags| elsewhere.apply(flags), || settings(&minio))
        .says("versioning false -> true")
        .says("encryption AES256")
        .says("stop its policy granting everyone s3:GetObject");
    assert_eq!(minio.anonymous("state/secret"), "403");
    assert!(minio.call("GET", "state?encryption=", "").contains("AES256"));
    let now = settings(&minio);
    assert!(now.contains(">Enabled<") && now.contains("team") && !now.contains("stray"), "{now}");
    let left = minio.call("GET", "state?policy=", "");
    assert!(["auditor", "Deny", "192.0.2.0/24"].iter().all(|it| left.contains(it)), "{left}");
    assert!(!left.contains("0.0.0.0/0"), "{left}");
}

#[test]
fn what_the_service_lacks_is_reported_and_data_is_never_deleted() {
    let Some(minio) = Minio::start(&[]) else { return };
    let repo = site();
    declare(&repo, &minio.data());
    repo.apply("").exits(4).says("`encryption` is not set").says("501");
    assert!(settings(&minio).contains("opentofu-state"), "the other settings are made");
    let without = "state_bucket::encryption: unmanaged\nstate_bucket::block_public_access: false";
    declare(&repo, &(minio.data() + without));
    repo.apply("").exits(0).never_says("warning");

    bare(&repo, &minio.url, &format!("ensure: absent, {}", keys()));
    minio.call("PUT", "state/a", "text");
    repo.apply("--noop").exits(4).says("it holds objects");
    minio.call("DELETE", "state/a", "");
    repo.apply("").exits(4).says("it holds versions");
    let versions = minio.call("GET", "state?versions=", "");
    for id in versions.split("<VersionId>").skip(1).filter_map(|it| it.split('<').next()) {
        minio.call("DELETE", &format!("state/a?versionId={id}"), "");
    }
    converges(|flags| repo.apply(flags), || minio.call("GET", "", "")).says("remove");
    assert!(!minio.call("GET", "", "").contains("<Name>state<"));
}

#[test]
fn public_access_is_blocked_where_the_service_can() {
    let Some(minio) = Minio::start(&[KMS]) else { return };
    let repo = site();
    let (front, url) = front(&repo, &minio);
    declare(&repo, &minio.data().replace(&minio.url, &url));
    repo.apply("").exits(2).never_says("warning");
    let (block, acl) = (repo.root().join("publicAccessBlock"), repo.root().join("acl"));
    let all_four = fs::read_to_string(&block).unwrap();
    assert_eq!(all_four.matches(">true<").count(), 4);

    fs::write(&block, all_four.replacen("true", "false", 1)).unwrap();
    let everyone = "<URI>http://acs.amazonaws.com/groups/global/AllUsers</URI>";
    fs::write(&acl, format!("<AccessControlPolicy>{everyone}</AccessControlPolicy>")).unwrap();
    let writes = || front.log().lines().filter(|line| !line.contains("\"GET ")).collect();
    converges(|flags| repo.apply(flags), writes)
        .says("block_public_access partly -> true")
        .says("make its public ACL private");
    assert_eq!(fs::read_to_string(&block).unwrap(), all_four);
    assert!(fs::read_to_string(&acl).unwrap().contains("private"));
}

#[test]
fn a_wrong_key_endpoint_or_ca_is_named() {
    let Some(minio) = Minio::with_tls() else { return };
    let repo = site();
    let (ca, file) = (format!("ca_file: {}", minio.ca_file()), repo.root().join("credentials"));
    let from_file = format!("{ca}, credentials_file: {}", file.display());
    let closed = format!("https://{}", free_address());
    for (endpoint, attributes, expected) in [
        (&minio.url, keys(), "give its CA as `ca_file`"),
        (&minio.url, format!("{ca}, {}-wrong", keys()), "check `secret_key`"),
        (&minio.url, ca.clone(), "give either `access_key` and `secret_key`"),
        (&minio.url, from_file.clone(), "there is no /"),
        (&closed, keys(), "cannot reach https://127."),
    ] {
        bare(&repo, endpoint, &attributes);
        repo.apply("").exits(4).says(expected).never_says(SECRET_KEY);
    }

    let profile = format!("aws_access_key_id={ACCESS_KEY}\naws_secret_access_key={SECRET_KEY}");
    fs::write(&file, format!("[default]\n{profile}")).unwrap();
    let backend = repo.root().join("backend.tf");
    declare(
        &repo,
        &format!(
            "state_bucket::name: state\nstate_bucket::packages: []\nstate_bucket::endpoint: {}\n\
             state_bucket::{ca}\nstate_bucket::credentials_file: {}\n\
             state_bucket::backends: {{ {}: a.tfstate }}",
            minio.url,
            file.display(),
            backend.display()
        ),
    );
    repo.apply("").exits(2);
    let tofu = |arguments: &[&str]| {
        let mut tofu = Command::new(tools::dir().unwrap().join("tofu"));
        tofu.args(arguments).current_dir(repo.root()).env_clear().env("HOME", repo.root());
        tofu.envs([("AWS_EC2_METADATA_DISABLED", "true"), ("CHECKPOINT_DISABLE", "1")]).run()
    };
    tofu(&["init", "-input=false"]).succeeds();
    tofu(&["apply", "-auto-approve"]).succeeds();
    minio.call("PUT", "state/a.tfstate.tflock", r#"{"ID": "held"}"#);
    tofu(&["apply", "-auto-approve"]).exits(1).says("Error acquiring the state lock");
}

/// Starts a proxy in front of MinIO, and returns it with its URL. It keeps the settings that MinIO
/// lacks as files in the repo's root.
fn front(repo: &Repo, minio: &Minio) -> (Background, String) {
    let (address, mut python) = (free_address().to_string(), Command::new("python3"));
    python.arg(checkout().join("tests/blackbox/cloud/front.py"));
    python.args([&address, minio.url.trim_start_matches("http://")]).arg(repo.root());
    let mut front = Background::start(&mut python, repo.root().join("log"));
    front.logs("ready", 1);
    (front, format!("http://{address}"))
}

#[test]
fn a_new_bucket_is_waited_for_and_loses_only_the_statements_that_are_public() {
    let Some(minio) = Minio::start(&[]) else { return };
    let repo = site();
    let (_front, url) = front(&repo, &minio);
    fs::write(repo.root().join("slow"), "").unwrap();
    bare(&repo, &url, &format!("{}, versioning: true, private: true", keys()));
    repo.apply("").exits(2);
    assert!(minio.call("GET", "state?versioning=", "").contains(">Enabled<"));

    let grant = |&(operator, key, value): &(&str, &str, &str)| {
        let mut it = statement("Allow", &json!({"AWS": "*"}), "s3:GetObject");
        it["Condition"] = json!({operator: {key: value}});
        it
    };
    let private = [
        ("StringEquals", "s3:DataAccessPointAccount", "111111111111"),
        ("ArnLike", "s3:DataAccessPointArn", "arn:aws:s3:*:111111111111:accesspoint/*"),
        ("ForAnyValue:StringLike", "aws:PrincipalOrgPaths", "o-abc123/*"),
        ("StringEqualsIgnoreCase", "aws:sourcevpce", "vpce-1a2b"),
        ("StringLike", "aws:userid", "AROAEXAMPLE:*"),
        ("ArnLike", "aws:SourceArn", "arn:aws:s3:::logs"),
        ("IpAddress", "aws:SourceIp", "2001:db8::/32"),
    ];
    let public = [
        ("StringLike", "aws:SourceVpc", "vpc-*"),
        ("ArnLike", "s3:DataAccessPointArn", "arn:aws:s3:us-east-1:*:accesspoint/a"),
        ("StringEqualsIfExists", "aws:SourceVpce", "vpce-1a2b"),
        ("StringNotEquals", "aws:PrincipalAccount", "111111111111"),
        ("StringEquals", "aws:PrincipalAccount", "${aws:PrincipalAccount}"),
        ("IpAddress", "aws:SourceIp", "128.0.0.0/1"),
        ("StringEquals", "aws:Referer", "shop"),
    ];
    let mut kept: Vec<_> = private.iter().map(grant).collect();
    let mut fence = statement("Deny", &json!("*"), "s3:Put*");
    fence["Condition"] = json!({"StringNotEquals": {"aws:SourceVpce": "vpce-1a2b"}});
    kept.extend([statement("Allow", &json!("*"), "s3:PutObject"), fence]);
    let all: Vec<_> = public.iter().map(grant).chain(kept.clone()).collect();
    let policy = repo.root().join("policy");
    fs::write(&policy, json!({"Id": "own", "Statement": all}).to_string()).unwrap();
    converges(|flags| repo.apply(flags), || fs::read_to_string(&policy).unwrap());
    let left: Value = serde_json::from_slice(&fs::read(&policy).unwrap()).unwrap();
    assert_eq!(left, json!({"Id": "own", "Statement": kept}));
}

#[test]
fn a_change_of_encryption_keeps_the_bucket_key() {
    let Some(minio) = Minio::start(&[]) else { return };
    let repo = site();
    let ((_front, url), rule) = (front(&repo, &minio), repo.root().join("encryption"));
    minio.call("PUT", "state", "");
    let key = "<BucketKeyEnabled>true</BucketKeyEnabled>";
    let root = "ServerSideEncryptionConfiguration";
    fs::write(&rule, format!("<{root}><Rule>{key}</Rule></{root}>")).unwrap();
    bare(&repo, &url, &format!("{}, encryption: 'aws:kms'", keys()));
    converges(|flags| repo.apply(flags), || fs::read_to_string(&rule).unwrap());
    let now = fs::read_to_string(&rule).unwrap();
    assert!(now.contains("aws:kms") && now.contains(key), "{now}");
}
