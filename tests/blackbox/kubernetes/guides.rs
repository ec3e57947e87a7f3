//! The examples of the guides, run from their text through the lab's server, and what they leave.

use serde_json::{Value, json};

use super::Kubernetes;
use crate::support::Page;

const OWNER: &str = "hieradata/nodes/k8s-cp1.yaml";

impl Kubernetes {
    /// Follows the page, running its operator's commands on the lab's server.
    fn follow(&self, page: Page) {
        let page = page.replacing("$ cm deploy", "$ cm lab exec server cm deploy");
        assert!(page.run_in(&self.site.path("")) >= 3);
    }

    fn follow_on_the_owner(&self, page: &str) {
        self.follow(Page::read(page).replacing("$ cm-agent", "$ cm lab exec k8s-cp1 cm-agent"));
    }

    /// An instance's Service, Deployment and claim.
    fn influxdb(&self, context: &str) -> [Value; 3] {
        [("api", "services"), ("apis/apps", "deployments"), ("api", "persistentvolumeclaims")].map(
            |(group, kind)| {
                self.read(&format!("/{group}/v1/namespaces/default/{kind}/influxdb-{context}"))
            },
        )
    }
}

#[test]
fn the_manuals_example_runs() {
    let Some(k8s) = Kubernetes::get() else { return };
    k8s.follow_on_the_owner("guides/kubernetes.md");
    assert_eq!(k8s.read("/api/v1/namespaces/shop/configmaps/settings")["data"]["currency"], "EUR");
}

#[test]
fn what_is_rehearsed_on_influxdbs_staging_leaves_production_untouched() {
    let Some(k8s) = Kubernetes::get() else { return };
    let run = |flags: &str| k8s.site.lab(&format!("run k8s-cp1 --detailed-exitcodes {flags}"));
    k8s.follow_on_the_owner("../modules/influxdb/README.md");
    let production = k8s.influxdb("production");
    for ([service, deployment, claim], name, address, image, size) in [
        (&production, "influxdb-production", "10.0.100.100", "influxdb:2.4", "256Gi"),
        (&k8s.influxdb("staging"), "influxdb-staging", "10.0.100.101", "influxdb:2.6", "8Gi"),
    ] {
        let (service, pod) = (&service["spec"], &deployment["spec"]["template"]);
        assert_eq!(service["type"], "LoadBalancer");
        assert_eq!(service["externalIPs"], json!([address]));
        assert_eq!(service["ports"][0]["port"], 8086);
        assert_eq!(service["selector"], pod["metadata"]["labels"]);
        assert_eq!(service["selector"]["app.kubernetes.io/instance"], name);
        assert_eq!(deployment["spec"]["replicas"], 1);
        let container = &pod["spec"]["containers"][0];
        assert_eq!(container["image"], image);
        assert_eq!(container["volumeMounts"][0]["mountPath"], "/var/lib/influxdb2");
        assert_eq!(pod["spec"]["volumes"][0]["persistentVolumeClaim"]["claimName"], name);
        assert_eq!(claim["spec"]["accessModes"], json!(["ReadWriteOnce"]));
        assert_eq!(claim["spec"]["storageClassName"], "rook-ceph-block");
        assert_eq!(claim["spec"]["resources"]["requests"]["storage"], size);
    }

    let claim_id = || k8s.influxdb("staging")[2]["metadata"]["uid"].clone();
    let (old, replace) =
        (claim_id(), "-- --replace Kubernetes_object[PersistentVolumeClaim/influxdb-staging]");
    k8s.start_pod("default", "influxdb-staging-0", "influxdb-staging");
    run(replace).exits(4).says("the pod influxdb-staging-0 still holds this claim");
    k8s.stop_pod("default", "influxdb-staging-0");
    k8s.site.edit(OWNER, "influxdb:2.6", "influxdb:2.7");
    run(replace).exits(2).never_says("influxdb-production");
    assert!(claim_id().is_string() && claim_id() != old);

    let left = || k8s.influxdb("staging").map(|object| object["code"] != 404);
    k8s.site.edit(OWNER, "staging: {", "staging: { ensure: absent,");
    run("-- --prune").exits(2);
    assert_eq!(left(), [false, false, true]);
    k8s.site.edit(OWNER, "absent,", "absent, delete_claim: influxdb-staging,");
    run("").exits(2);
    assert_eq!(left(), [false; 3]);
    run("").exits(0);
    // Each object includes its `resourceVersion`, so this shows that not even an empty write
    // reached it.
    assert_eq!(k8s.influxdb("production"), production);
}

#[test]
fn the_ingress_has_the_rules_of_the_applications_that_are_there() {
    let Some(k8s) = Kubernetes::get() else { return };
    k8s.follow(Page::read("../modules/ingress/README.md").replacing("$ ssh ", "$ cm lab exec "));
    let ingress = || k8s.read("/apis/networking.k8s.io/v1/namespaces/default/ingresses/shared");
    let routes = || {
        let mut routes = Vec::new();
        for rule in ingress()["spec"]["rules"].as_array().unwrap() {
            for path in rule["http"]["paths"].as_array().into_iter().flatten() {
                let to = &path["backend"]["service"];
                let route = [&rule["host"], &path["path"], &to["name"], &to["port"]["number"]];
                routes.push(route.map(|part| part.to_string().replace('"', "")).join(" "));
            }
        }
        routes
    };
    let declare = |node: &str, data: &str| {
        k8s.site.write(&format!("hieradata/nodes/{node}.yaml"), data);
        k8s.site.lab(&format!("run {node}")).succeeds();
        k8s.site.lab("exec k8s-cp1 cm-agent --detailed-exitcodes")
    };
    let rules = |rules: &str| format!("resources: {{ ingress::rule: {{ {rules} }} }}");
    let first = ingress();
    assert_eq!(routes(), ["shop.example.com / shop 8080"]);
    assert_eq!(
        first["metadata"]["annotations"].as_object().unwrap().values().next().unwrap(),
        "203.0.113.10"
    );
    assert_eq!(
        first["spec"]["tls"],
        json!([{"secretName": "example-com", "hosts": ["shop.example.com"]}])
    );

    let (api, blog) =
        ("api: { host: shop.example.com, path: /api }", "blog: { host: b.example.com }");
    declare("k8s-cp3", &rules(&format!("{api}, {blog}"))).exits(2);
    let all =
        ["b.example.com / blog 80", "shop.example.com /api api 80", "shop.example.com / shop 8080"];
    assert_eq!(routes(), all);
    declare("k8s-cp3", &rules(&format!("{blog}, {api}"))).exits(0);

    declare("k8s-cp3", &rules("rival: { host: shop.example.com }"))
        .exits(1)
        .says("shop.example.com/ is claimed by rival (Prefix to rival:80) on k8s-cp3")
        .says("and by shop (Prefix to shop:8080) on k8s-cp2");
    assert_eq!(routes(), all);

    declare("k8s-cp2", "{}").exits(2);
    assert_eq!(routes(), ["shop.example.com / rival 80"]);
    declare("k8s-cp3", "{}").exits(2);
    assert_eq!(routes(), [""; 0]);
    k8s.site.lab("exec k8s-cp1 cm-agent --detailed-exitcodes").exits(0);
    assert_eq!(ingress()["metadata"]["uid"], first["metadata"]["uid"]);
}
