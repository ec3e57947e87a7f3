//! Whether an object's controller says that it is ready.

use serde_json::Value;

use super::items;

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
    if status["observedGeneration"].as_u64().is_some_and(|seen| seen < generation) {
        return Readiness::NotYet("its controller has not seen the change yet".into());
    }
    let rolled_out = |wanted: u64, updated: u64, available: u64, all: u64| {
        let why = format!("{available} of {wanted} pods are available, and {updated} up to date");
        let is_seen = !status["observedGeneration"].is_null();
        unless(is_seen && updated >= wanted && available >= wanted && all <= wanted, &why)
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
        ("batch", "Job") if holds("Failed") => Readiness::Failed("the job has failed".into()),
        ("batch", "Job") => unless(holds("Complete"), "the job is not complete"),
        ("", "Pod") if status["phase"] == "Failed" => Readiness::Failed("it has failed".into()),
        ("", "Pod") => unless(holds("Ready") || status["phase"] == "Succeeded", "it is not ready"),
        ("", "PersistentVolumeClaim") => unless(status["phase"] == "Bound", "it is not bound"),
        ("", "Service") if spec["type"] == "LoadBalancer" => {
            unless(has_address || !items(&spec["externalIPs"]).is_empty(), "it has no address")
        }
        ("networking.k8s.io", "Ingress") => unless(has_address, "it has no address"),
        ("apiextensions.k8s.io", _) => unless(holds("Established"), "it is not established"),
        _ => match ["Ready", "Available"].into_iter().find(|name| condition(name).is_some()) {
            Some(name) => unless(holds(name), &format!("its condition {name} is not true")),
            // A custom resource has no status at all until its controller first sees it.
            None if is_custom(group) && status.is_null() => unless(false, "it has no status yet"),
            None => Readiness::Ready,
        },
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
        ] {
            let object = json!({"apiVersion": version, "kind": kind, "status": status,
                                "metadata": {"generation": 2}});
            assert_eq!(of(&object) == Readiness::Ready, is_ready, "{object}");
        }
    }
}
