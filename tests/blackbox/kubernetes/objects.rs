//! The type `kubernetes_object` itself, without its modules.

use serde_json::json;

use super::{Kubernetes, object, resources};
use crate::support::{Repo, Run, eventually};

fn deployment(name: &str, replicas: u32, container: &str) -> String {
    let spec = format!(
        "spec: {{ replicas: {replicas}, selector: {{ matchLabels: {{ app: a }} }}, template: {{ \
         metadata: {{ labels: {{ app: a }} }}, spec: {{ containers: [{{ name: a, {container} }}] }} }} }}"
    );
    object("apps/v1", "Deployment", name, &spec)
}

fn claim(metadata: &str, class: &str) -> String {
    let spec = format!(
        "spec: {{ accessModes: [ReadWriteOnce], storageClassName: {class}, \
         resources: {{ requests: {{ storage: 1024Mi }} }} }}"
    );
    object("v1", "PersistentVolumeClaim", metadata, &spec)
}

#[test]
fn an_object_is_made_changed_and_deleted_as_noop_predicts_and_lives_in_etcd() {
    let Some(k8s) = Kubernetes::get() else { return };
    let path = "/apis/apps/v1/namespaces/life/deployments/web";
    let namespace = object("v1", "Namespace", "life", "");
    let converge = |web: &str| k8s.converges(&[("life", &namespace), ("web", web)], &[path]);
    let web = |replicas, container| deployment("web, namespace: life", replicas, container);
    converge(&web(2, "image: one, workingDir: /srv, env: [{ name: N, value: '1' }]"));
    assert_eq!(k8s.read(path)["metadata"]["managedFields"][0]["manager"], "cm");
    // The object is read from an etcd member other than the API server's own.
    let stored = k8s.site.host("k8s-cp3").sh(
        r#"cd /etc/etcd; key=$(printf /registry/deployments/life/web | base64)
           curl -fsS --cacert own_ca.crt --cert k8s-api.crt --key k8s-api.key \
             https://127.0.0.1:2379/v3/kv/range -d "{\"key\": \"$key\"}""#,
    );
    assert_eq!(stored.json()["count"], "1");

    let changed = web(2, "image: two, env: [{ name: N, value: '1' }]");
    k8s.apply(&[("web", &changed)], "--noop").exits(2).says("-        image: one");
    converge(&changed)
        .says("spec.template.spec.containers[0].image one -> two")
        .says("remove spec.template.spec.containers[0].workingDir");

    k8s.send(
        "PATCH",
        path,
        r#"{"metadata": {"labels": {"by": "hand"}}, "spec": {"paused": true}}"#,
    );
    k8s.apply(&[("web", &changed)], "").exits(0);
    k8s.send("PATCH", path, r#"{"spec": {"replicas": 5}}"#);
    for flags in ["--noop", ""] {
        k8s.apply(&[("web", &changed)], flags).exits(4).says("spec.replicas is managed by `curl`");
    }
    converge(&format!("force: true, {changed}")).says("spec.replicas 5 -> 2");
    assert_eq!(k8s.read(path)["metadata"]["labels"]["by"], "hand");

    k8s.host.apply("- notice: nothing", "--prune").exits(0);
    assert_eq!(k8s.read(path)["kind"], "Deployment");
    converge(&format!("ensure: absent, {changed}")).says("- Kubernetes_object[web]");
    assert_eq!(k8s.read(path)["code"], 404);
}

#[test]
fn a_kind_can_be_used_in_the_run_that_defines_it() {
    let Some(k8s) = Kubernetes::get() else { return };
    let spec = "spec: { group: example.com, scope: Cluster, names: { kind: Mouse, plural: mice }, \
                versions: [{ name: v1, served: true, storage: true, schema: { openAPIV3Schema: \
                { type: object, x-kubernetes-preserve-unknown-fields: true } } }] }";
    let kind =
        object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "mice.example.com", spec);
    let mouse = object("example.com/v1", "Mouse", "m", "spec: { a: 1, b: '1', c: 1.5, d: no }");
    k8s.apply(&[("m", &format!("ensure: absent, {mouse}"))], "").exits(0);
    k8s.apply(&[("m", &mouse)], "").exits(4).says("no kind Mouse in example.com/v1");
    let path = "/apis/example.com/v1/mice/m";
    k8s.host.load(&Repo::with(&resources(&[("kind", &kind), ("m", &mouse)])));
    k8s.host.apply_loaded("--noop").exits(2).says("cannot be checked yet");
    k8s.host.apply_loaded("").exits(2);
    k8s.host.apply_loaded("").exits(0);
    assert_eq!(k8s.read(path)["spec"], json!({"a": 1, "b": "1", "c": 1.5, "d": "no"}));
    k8s.apply(&[("kind", &kind)], "--replace 'Kubernetes_object[kind]'")
        .exits(4)
        .says("objects (1)");
    assert_eq!(k8s.read(path)["kind"], "Mouse");
}

#[test]
fn a_replacement_may_take_its_own_port_and_not_anothers() {
    let Some(k8s) = Kubernetes::get() else { return };
    let service = |name, port: u16| {
        let spec = format!("spec: {{ type: NodePort, ports: [{{ port: 80, nodePort: {port} }}] }}");
        object("v1", "Service", name, &spec)
    };
    k8s.apply(&[("a", &service("port-a", 30001)), ("b", &service("port-b", 30002))], "").exits(2);
    let replace = "--replace 'Kubernetes_object[a]'";
    k8s.apply(&[("a", &service("port-a", 30002))], replace).exits(4).says("not deleted");
    k8s.apply(&[("a", &service("port-a", 30001))], &format!("{replace} --noop")).exits(2);
}

#[test]
fn a_token_works_and_each_mistake_is_named() {
    let Some(k8s) = Kubernetes::get() else { return };
    let map = |metadata, rest| object("v1", "ConfigMap", metadata, rest);
    let path = "/api/v1/namespaces/kube-public/configmaps/by-token";
    k8s.converges(&[("m", &format!("context: robot, {}", map("by-token", "")))], &[path]);
    assert_eq!(k8s.read(path)["kind"], "ConfigMap");
    for (attributes, said) in [
        (format!("context: stranger, {}", map("m", "")), "does not accept the kubeconfig's"),
        (format!("context: distrusted, {}", map("m", "")), "invalid peer certificate"),
        (format!("context: none, {}", map("m", "")), "no context `none`"),
        (map("m, namespace: nowhere", ""), "no namespace nowhere"),
        (map("m", "dtaa: {}"), "dtaa"),
        (format!("ensure: absent, {}", object("v1", "Configmap", "m", "")), "no kind Configmap"),
    ] {
        k8s.apply(&[("m", &attributes)], "").exits(4).says(said);
    }
    let twice = [("a", map("twice", "")), ("b", map("twice, namespace: default", ""))];
    let twice = twice.each_ref().map(|(title, rest)| (*title, rest.as_str()));
    k8s.apply(&twice, "").exits(6).says("Kubernetes_object[a] is the same object");
    k8s.apply(&[("m", &map("a/b", ""))], "").exits(1).says("`metadata.name`");
}

#[test]
fn a_claim_goes_only_by_its_name_and_never_from_under_a_pod() {
    let Some(k8s) = Kubernetes::get() else { return };
    let path = "/api/v1/namespaces/data/persistentvolumeclaims/c";
    let (namespace, name) = (object("v1", "Namespace", "data", ""), "c, namespace: data");
    k8s.converges(&[("data", &namespace), ("c", &claim(name, "slow"))], &[path]);
    let (first, fast) = (k8s.read(path), claim(name, "fast"));
    let replace = "--replace 'Kubernetes_object[c]'";

    k8s.apply(&[("c", &fast)], "").exits(4).says("immutable").says("--replace");
    k8s.apply(&[("c", &claim(name, "Not_Valid"))], replace).exits(4).says("not deleted");
    let absent = format!("ensure: absent, {namespace}");
    k8s.apply(&[("data", &absent)], "").exits(4).says("the claim c would go with it");
    k8s.start_pod("data", "holder", "c");
    for (attributes, flags) in [(&fast, replace), (&format!("ensure: absent, {fast}"), "")] {
        k8s.apply(&[("c", attributes)], flags).exits(4).says("the pod holder still holds");
    }
    assert_eq!(k8s.read(path), first);

    k8s.stop_pod("data", "holder");
    k8s.apply(&[("c", &fast)], &format!("{replace} --noop")).exits(2);
    assert_eq!(k8s.read(path), first);
    k8s.apply(&[("c", &fast)], replace).exits(2);
    assert_eq!(k8s.read(path)["spec"]["storageClassName"], "fast");

    k8s.start_pod("data", "second", "c");
    k8s.send("DELETE", path, "{}");
    k8s.apply(&[("c", &fast)], "").exits(4).says("is being deleted, but the pod second");
}

#[test]
fn dependents_wait_until_an_object_is_ready() {
    let Some(k8s) = Kubernetes::get() else { return };
    let after = object("v1", "ConfigMap", "after", "");
    let after = format!("require: 'Kubernetes_object[slow]', {after}");
    let slow = |wait| format!("wait: {wait}, {}", deployment("slow", 1, "image: one"));
    for _ in 0..2 {
        let output = k8s.apply(&[("slow", &slow("1s")), ("after", &after)], "");
        output.exits(4).says("not ready: 0 of 1 pods are available");
    }
    assert_eq!(k8s.read("/api/v1/namespaces/default/configmaps/after")["code"], 404);

    let path = "/apis/apps/v1/namespaces/default/deployments/slow";
    let upgraded = slow("true").replace("one", "two");
    k8s.host.load(&Repo::with(&resources(&[("slow", &upgraded), ("after", &after)])));
    let mut run = k8s.host.command(&["bash", "-c", &k8s.host.apply_line()]);
    std::thread::scope(|scope| {
        scope.spawn(move || run.run().exits(2).says("Kubernetes_object[after]"));
        eventually("it is applied", || k8s.read(path)["metadata"]["generation"] == 2);
        let status = json!({"status": {"observedGeneration": 2, "replicas": 1,
            "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1}});
        k8s.send("PATCH", &format!("{path}/status"), &status.to_string());
    });
    k8s.host.apply_loaded("").exits(0);
}

#[test]
fn a_secrets_data_is_in_no_output() {
    let Some(k8s) = Kubernetes::get() else { return };
    let secret = |data: &str| object("v1", "Secret", "pw", data);
    let marked = |value| object("v1", "ConfigMap", "marked", &format!("data: {{ a: {value} }}"));
    let mut printed = String::new();
    for (attributes, code, said) in [
        (secret("stringData: { a: hush-one, b: hush-two }"), 2, "create"),
        (secret("stringData: { a: hush-six }"), 2, "data.a (secret, so no diff), remove data.b"),
        (secret("stringData: { a: hush-six }"), 0, ""),
        (secret("data: { a: [hush-ten] }"), 4, "may quote a secret"),
        (marked(r#""{{ 'hush-one' | sensitive }}""#), 2, "create"),
        (marked("plain"), 2, "data.a (secret, so no diff)"),
    ] {
        printed += &k8s.apply(&[("s", &attributes)], "--noop").exits(code).says(said).to_string();
        printed += &k8s.host.apply_loaded("--diff --json").exits(code).to_string();
    }
    let stored = k8s.read("/api/v1/namespaces/default/secrets/pw");
    assert_eq!(stored["data"], json!({"a": "aHVzaC1zaXg="}));

    let repo = Repo::with(&resources(&[("s", &secret("stringData: { a: hush-one }"))]));
    printed += &repo.write("facts", "{}").cm("compile n --facts facts").run().succeeds().stdout;
    assert!(!printed.contains("hush") && !printed.contains("aHVzaC"), "{printed}");
}

#[test]
fn a_plan_has_the_diff_of_an_object_and_nothing_of_a_secret() {
    let [old, new] = ["one", "two"].map(|word| {
        let secret = object("v1", "Secret", "s", &format!("stringData: {{ a: hush-{word} }}"));
        let web = deployment("web", 1, &format!("image: {word}"));
        Repo::with(&resources(&[("web", &web), ("s", &secret)]))
    });
    new.write("facts/n.json", "{}");
    let plan = new.cm("plan --repo . --facts-dir facts --against").arg(old.path()).run();
    plan.says("-               image: one")
        .says("+               image: two")
        .says("(secret)")
        .never_says("hush");
}

#[test]
fn a_route_is_ready_only_once_its_gateway_accepts_this_generation() {
    let Some(k8s) = Kubernetes::get() else { return };
    let definition = object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "httproutes.gateway.networking.k8s.io, annotations: { api-approved.kubernetes.io: unapproved }",
        "spec: { group: gateway.networking.k8s.io, scope: Namespaced, \
         names: { kind: HTTPRoute, plural: httproutes }, \
         versions: [{ name: v1, served: true, storage: true, subresources: { status: {} }, schema: { \
         openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true } } }] }",
    );
    let apply = |host: &str| {
        let spec = format!("spec: {{ parentRefs: [{{ name: edge }}], hostnames: [{host}] }}");
        let route = object("gateway.networking.k8s.io/v1", "HTTPRoute", "shop", &spec);
        k8s.apply(&[("kind", &definition), ("route", &format!("wait: 1s, {route}"))], "")
    };
    let report = |accepted: &str| {
        let conditions = json!([{"type": "Accepted", "status": accepted, "observedGeneration": 1}]);
        let parents = json!([{"parentRef": {"name": "edge"}, "conditions": conditions}]);
        let path = "/apis/gateway.networking.k8s.io/v1/namespaces/default/httproutes/shop/status";
        k8s.send("PATCH", path, &json!({"status": {"parents": parents}}).to_string());
    };
    apply("one.test").says("not ready: its controller has not reported yet");
    report("False");
    apply("one.test").exits(4).says("not ready: for edge, its condition Accepted is False");
    report("True");
    apply("one.test").exits(0);
    apply("two.test").exits(4).says("Accepted is from before the change");
}
