//! `kubernetes_object` and its modules, against a real API server on the etcd cluster that cm built.

mod guides;
mod objects;
mod plugins;

use std::fs;
use std::sync::{MutexGuard, Once};

use serde_json::Value;

use crate::certificates::etcd;
use crate::support::{Host, Output, Site, converges, eventually};

const CA: &str = "  kubernetes:
    - { match: '^k8s-cp1$', names: [127.0.0.1, admin], usage: [server, client] }
";

/// The shared API server. The tests take turns on it, and each keeps to its own objects.
struct Kubernetes {
    site: MutexGuard<'static, Site>,
    /// The API server's node.
    host: Host,
}

impl Kubernetes {
    fn get() -> Option<Self> {
        static START: Once = Once::new();
        let site = etcd::cluster()?;
        let it = Self { host: site.host("k8s-cp1"), site };
        START.call_once(|| it.start());
        // Every test waits for the API server, as a test of certificates may have restarted it.
        for namespace in ["default", "kube-public"] {
            let path = format!("/api/v1/namespaces/{namespace}");
            eventually("the API server is up", || it.curl("GET", &path, "").contains("Active"));
        }
        Some(it)
    }

    fn start(&self) {
        let site = &self.site;
        fs::create_dir_all(site.path("modules/api_server/manifests")).unwrap();
        let about =
            "name: api_server\nversion: 1.0.0\nsummary: A test.\nrequires: { k8s_etcd: '*' }";
        site.write("modules/api_server/module.yaml", about);
        site.write("modules/api_server/manifests/init.yaml", include_str!("api_server.yaml"));
        site.write("site.yaml", &(site.read("site.yaml") + CA));
        let own = "{ match: '^k8s-cp1$', variables: { role: etcd }, classes: [api_server] }";
        site.edit("site.yaml", "\nnodes:\n", &format!("\nnodes:\n  - {own}\n"));
        site.lab("run k8s-cp1").succeeds();
    }

    fn curl(&self, method: &str, path: &str, body: &str) -> Output {
        let format = if method == "PATCH" { "merge-patch+json" } else { "json" };
        self.host.sh(&format!(
            "cd /etc/kubernetes/pki; curl -sS --cacert ca.crt --cert admin.crt --key admin.key \
             -X {method} -H 'Content-Type: application/{format}' -d '{body}' \
             'https://127.0.0.1:6443{path}'"
        ))
    }

    /// The object, or a `Status` that says why not.
    #[track_caller]
    fn read(&self, path: &str) -> Value {
        self.curl("GET", path, "").json()
    }

    /// Changes something as the manager `curl`.
    #[track_caller]
    fn send(&self, method: &str, path: &str, body: &str) {
        self.curl(method, path, body).succeeds().never_says("\"Failure\"");
    }

    /// Makes a pod that has been given a node, and so holds its claim.
    fn start_pod(&self, namespace: &str, name: &str, claim: &str) {
        let pod = serde_json::json!({
            "metadata": {"name": name},
            "spec": {
                "nodeName": "worker",
                "containers": [{"name": "main", "image": "none"}],
                "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}],
            },
        });
        self.send("POST", &format!("/api/v1/namespaces/{namespace}/pods"), &pod.to_string());
    }

    fn stop_pod(&self, namespace: &str, name: &str) {
        let path = format!("/api/v1/namespaces/{namespace}/pods/{name}");
        self.send("DELETE", &path, r#"{"gracePeriodSeconds": 0}"#);
    }

    /// Runs `cm apply` on objects. Each is a title, and the other attributes in YAML's flow style.
    #[track_caller]
    fn apply(&self, objects: &[(&str, &str)], flags: &str) -> Output {
        self.host.apply(&resources(objects), flags)
    }

    /// `paths` are the objects that noop and a second run must leave as they are.
    #[track_caller]
    fn converges(&self, objects: &[(&str, &str)], paths: &[&str]) -> Output {
        let state = || paths.iter().map(|path| format!("{}\n", self.read(path))).collect();
        self.host.load(&crate::support::Repo::with(&resources(objects)));
        converges(|flags| self.host.apply_loaded(flags), state)
    }
}

fn resources(objects: &[(&str, &str)]) -> String {
    let entry = |(title, rest): &(&str, &str)| {
        format!(
            "- {{ kubernetes_object: {title}, kubeconfig: /etc/kubernetes/admin.conf, {rest} }}\n"
        )
    };
    objects.iter().map(entry).collect()
}

/// The attribute `object`, in the namespace `default` unless `metadata` goes on to name another.
fn object(version: &str, kind: &str, metadata: &str, rest: &str) -> String {
    format!(
        "object: {{ apiVersion: {version}, kind: {kind}, metadata: {{ name: {metadata} }}, {rest} }}"
    )
}
