//! Whether an object's controller says that it is ready.

use serde_json::Value;

use super::{conditions, items};

const GATEWAY_API: &str = "gateway.networking.k8s.io";

#[derive(Debug, PartialEq, Eq)]
pub enum Readiness {
    Ready,
    NotYet(String),
    /// Waiting will not help.
    Failed(String),
}

pub fn of(object: &Value) -> Readiness {
    let (spec, status) = (&object["spec"], &object["status"]);
    let count = |key: &str| status[key].as_u64().unwrap_or(0);
    let condition = |name| items(&status["conditions"]).iter().find(|it| it["type"] == name);
    let holds = |name| condition(name).is_some_and(|it| it["status"] == "True");
    let unless = |is_ready: bool, why: &str| match is_ready {
        true => Readiness::Ready,
        false => Readiness::NotYet(why.to_owned()),
    };
    let generation = object["metadata"]["generation"].as_u64().unwrap_or(0);
    if conditions::is_stale(status, generation) {
        return Readiness::NotYet("its controller has not seen the change yet".into());
    }
    let rolled_out = |wanted: u64, updated: u64, available: u64, all: u64| {
        let why = format!("{available} of {wanted} pods are available, and {updated} up to date");
        let is_seen = !status["observedGeneration"].is_null();
        unless(
            is_seen
                && updated + left_old(spec, wanted) >= wanted
                && available >= wanted
                && all <= wanted,
            &why,
        )
    };
    let (replicas, all) = (spec["replicas"].as_u64().unwrap_or(1), count("replicas"));
    let has_address = !items(&status["loadBalancer"]["ingress"]).is_empty();
    let group = object["apiVersion"].as_str().and_then(|it| it.split_once('/'));
    let group = group.map_or("", |(group, _)| group);
    match (group, object["kind"].as_str().unwrap_or_default()) {
        ("apps", "Deployment" | "StatefulSet") => {
            rolled_out(replicas, count("updatedReplicas"), count("availableReplicas"), all)
        }
        ("apps", "ReplicaSet") => rolled_out(replicas, all, count("availableReplicas"), all),
        ("apps", "DaemonSet") => {
            let wanted = count("desiredNumberScheduled");
            rolled_out(wanted, count("updatedNumberScheduled"), count("numberAvailable"), wanted)
        }
        ("batch", "Job") if holds("Failed") || holds("FailureTarget") => {
            Readiness::Failed("the job has failed".into())
        }
        ("batch", "Job") => unless(holds("Complete"), "the job is not complete"),
        ("", "Pod") if status["phase"] == "Failed" => Readiness::Failed("it has failed".into()),
        ("", "Pod") => unless(holds("Ready") || status["phase"] == "Succeeded", "it is not ready"),
        ("", "PersistentVolumeClaim") => unless(status["phase"] == "Bound", "it is not bound"),
        ("", "Service") if spec["type"] == "LoadBalancer" => {
            unless(has_address || !items(&spec["externalIPs"]).is_empty(), "it has no address")
        }
        ("networking.k8s.io", "Ingress") => unless(has_address, "it has no address"),
        ("apiextensions.k8s.io", _)
            if condition("NamesAccepted").is_some_and(|it| it["status"] == "False") =>
        {
            unless(false, "another definition has one of its names")
        }
        ("apiextensions.k8s.io", _) => unless(holds("Established"), "it is not established"),
        (group, kind) => match conditions::objection(status, generation) {
            Some(why) => Readiness::NotYet(why),
            None => {
                unless(has_reported(group, kind, object), "its controller has not reported yet")
            }
        },
    }
}

/// How many of a workload's pods its controller is told not to update.
fn left_old(spec: &Value, wanted: u64) -> u64 {
    let strategy = &spec["updateStrategy"];
    if strategy["type"] == "OnDelete" {
        return wanted;
    }
    strategy["rollingUpdate"]["partition"].as_u64().unwrap_or(0)
}

/// Whether the status has all that its kind is known to get. A status that is still empty shows no
/// problem, and must not count as ready.
fn has_reported(group: &str, kind: &str, object: &Value) -> bool {
    let status = &object["status"];
    let has = |name| items(&status["conditions"]).iter().any(|it| it["type"] == name);
    let reporting = |key| items(&status[key]).iter().filter(|it| it["conditions"][0].is_object());
    match (group, kind) {
        (GATEWAY_API, "Gateway") => has("Programmed") || has("Ready"),
        (GATEWAY_API, "GatewayClass") => has("Accepted"),
        (GATEWAY_API, route) if route.ends_with("Route") => items(&object["spec"]["parentRefs"])
            .iter()
            .all(|parent| reporting("parents").any(|it| it["parentRef"]["name"] == parent["name"])),
        (GATEWAY_API, policy) if policy.ends_with("Policy") => reporting("ancestors").count() > 0,
        ("apiregistration.k8s.io", _) => has("Available"),
        ("snapshot.storage.k8s.io", "VolumeSnapshot") => status["readyToUse"] == true,
        _ if is_custom(group) => {
            let says_something = |value: &Value| value.as_array().is_none_or(|it| !it.is_empty());
            status.as_object().is_some_and(|fields| fields.values().any(says_something))
        }
        _ => true,
    }
}

pub fn is_custom(group: &str) -> bool {
    group.contains('.') && !group.ends_with(".k8s.io")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn ready_is_what_the_controller_says_of_this_generation() {
        let pods = |seen, updated, all| {
            json!({"observedGeneration": seen, "updatedReplicas": updated, "availableReplicas": 1,
                   "replicas": all})
        };
        let said = |name, status| json!({"conditions": [{"type": name, "status": status}]});
        let both = |(a, of_a), (b, of_b)| json!({"conditions": [{"type": a, "status": of_a}, {"type": b, "status": of_b}]});
        let ready_at = |seen| json!({"conditions": [{"type": "Ready", "status": "True", "observedGeneration": seen}]});
        let listening = |name, status| {
            json!({"conditions": [{"type": "Programmed", "status": "True"}],
                   "listeners": [said(name, status)]})
        };
        let gateway = "gateway.networking.k8s.io/v1";
        for (version, kind, status, is_ready) in [
            ("apps/v1", "Deployment", pods(2, 1, 1), true),
            ("apps/v1", "Deployment", pods(1, 1, 1), false),
            ("apps/v1", "Deployment", pods(2, 0, 1), false),
            ("apps/v1", "Deployment", pods(2, 1, 2), false),
            ("apps/v1", "DaemonSet", json!({}), false),
            ("batch/v1", "Job", said("Complete", "True"), true),
            ("batch/v1", "Job", said("Failed", "True"), false),
            ("v1", "PersistentVolumeClaim", json!({"phase": "Pending"}), false),
            ("v1", "ConfigMap", Value::Null, true),
            ("example.com/v1", "Deployment", said("Ready", "True"), true),
            ("example.com/v1", "Thing", said("Ready", "False"), false),
            ("example.com/v1", "Thing", Value::Null, false),
            ("example.com/v1", "Thing", json!({"conditions": []}), false),
            ("example.com/v1", "Thing", said("Provisioned", "False"), false),
            ("example.com/v1", "Thing", said("Provisioned", "True"), true),
            ("example.com/v1", "Thing", said("SyncFailed", "True"), false),
            ("example.com/v1", "Thing", said("SyncFailed", "False"), true),
            ("example.com/v1", "Thing", said("Notified", "True"), true),
            ("example.com/v1", "Thing", both(("Ready", "True"), ("Synced", "False")), false),
            ("example.com/v1", "Thing", both(("Ready", "True"), ("Issuing", "False")), true),
            ("example.com/v1", "Thing", ready_at(1), false),
            ("example.com/v1", "Thing", ready_at(2), true),
            ("example.com/v1", "Thing", json!({"observedGeneration": "1"}), false),
            ("example.com/v1", "Thing", json!({"phase": "Provisioning"}), false),
            ("example.com/v1", "Thing", json!({"phase": "Running"}), true),
            ("example.com/v1", "Thing", json!({"health": {"status": "Degraded"}}), false),
            ("policy/v1", "PodDisruptionBudget", said("DisruptionAllowed", "False"), true),
            ("autoscaling/v2", "HorizontalPodAutoscaler", said("ScalingActive", "False"), false),
            ("snapshot.storage.k8s.io/v1", "VolumeSnapshot", Value::Null, false),
            (gateway, "Gateway", said("Accepted", "True"), false),
            (gateway, "Gateway", both(("Accepted", "True"), ("Programmed", "Unknown")), false),
            (gateway, "Gateway", both(("Accepted", "True"), ("Programmed", "True")), true),
            (gateway, "Gateway", listening("Conflicted", "True"), false),
            (gateway, "Gateway", listening("Conflicted", "False"), true),
            (gateway, "ReferenceGrant", Value::Null, true),
        ] {
            let object = json!({"apiVersion": version, "kind": kind, "status": status,
                                "metadata": {"generation": 2}});
            assert_eq!(of(&object) == Readiness::Ready, is_ready, "{object}");
        }
    }

    #[test]
    fn a_workload_is_not_waited_for_beyond_what_its_controller_will_do() {
        let staged = json!({"rollingUpdate": {"partition": 2}});
        for (kind, replicas, strategy, updated, is_ready) in [
            ("StatefulSet", 3, staged.clone(), Some(1), true),
            ("StatefulSet", 3, staged, None, false),
            ("StatefulSet", 3, json!({"type": "OnDelete"}), None, true),
            ("StatefulSet", 0, Value::Null, None, true),
            ("DaemonSet", 0, Value::Null, None, true),
        ] {
            let object = json!({"apiVersion": "apps/v1", "kind": kind,
                "spec": {"replicas": replicas, "updateStrategy": strategy},
                "status": {"observedGeneration": 1, "replicas": replicas,
                           "availableReplicas": replicas, "updatedReplicas": updated}});
            assert_eq!(of(&object) == Readiness::Ready, is_ready, "{object}");
        }
    }
}
