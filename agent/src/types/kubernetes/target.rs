//! One declared object in its cluster, and the requests that act on it.
//!
//! Invariant: a method that changes the cluster takes a [`Writer`].

use std::rc::Rc;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use cm_catalog::types::{KubernetesObject, Manifest};
use cm_client::percent_encoded;
use reqwest::Method;
use serde_json::{Value, json};

use super::cluster::{Answer, Cluster, Place};
use super::items;
use super::readiness::{self, Readiness};
use crate::error::{Error, Result};
use crate::host::{Reader, Writer};

/// Says that an object's values are not to be shown, also once the catalog no longer knows why.
const SECRET_MARK: &str = "cm-holds-secret";
const FIRST_POLL: Duration = Duration::from_millis(50);
const SLOWEST_POLL: Duration = Duration::from_secs(2);

pub struct Target {
    pub cluster: Rc<Cluster>,
    pub place: Place,
    pub object: Manifest,
    /// The object as it is sent.
    pub body: Value,
    pub is_secret: bool,
    manager: String,
    force: bool,
}

impl Target {
    pub fn new(
        declared: &KubernetesObject,
        object: &Manifest,
        is_secret: bool,
        cluster: Rc<Cluster>,
        place: Place,
    ) -> Self {
        let mut body = object.json().clone();
        if object.is_core("Secret") {
            encode_string_data(&mut body);
        } else if is_secret && let Some(marks) = hash_at(&mut body["metadata"], "annotations") {
            marks.insert(SECRET_MARK.into(), "true".into());
        }
        let manager = percent_encoded(declared.field_manager.as_deref().unwrap_or("cm"));
        let (object, force) = (object.clone(), declared.force == Some(true));
        Self { cluster, place, object, body, is_secret, manager, force }
    }

    pub fn held_a_secret(live: &Value) -> bool {
        !live["metadata"]["annotations"][SECRET_MARK].is_null()
    }

    pub fn live(&self) -> Result<Option<Value>> {
        self.cluster.get(&self.place.path)
    }

    /// What an apply would give.
    pub fn dry_run(&self) -> Result<Answer> {
        self.patch("&dryRun=All")
    }

    /// Checks that the object could be made once the present one is gone. The API server validates
    /// an object before it finds the name taken.
    pub fn dry_run_create(&self, live: &Value) -> Result<()> {
        let path = format!("{}?dryRun=All&fieldValidation=Strict", self.place.collection);
        let answer = self.cluster.send(Method::POST, &path, Some(&self.body))?;
        let message = answer.body["message"].as_str().unwrap_or_default();
        // The present object has its own addresses, ports and share of a quota.
        let is_in_the_way = ["already allocated", "exceeded quota"].map(|it| message.contains(it));
        if answer.status == 409 || is_in_the_way.contains(&true) && asks_no_more(&self.body, live) {
            return Ok(());
        }
        answer.accepted(self.is_secret).map(drop).map_err(|error| error.context("not deleted"))
    }

    pub fn apply(&self, host: &mut Writer) -> Result<()> {
        self.patch("")?.accepted(self.is_secret)?;
        host.touched();
        Ok(())
    }

    fn patch(&self, options: &str) -> Result<Answer> {
        let Self { place: Place { path, .. }, manager, force, .. } = self;
        let path = format!("{path}?fieldManager={manager}&force={force}{options}");
        self.cluster.send(Method::PATCH, &path, Some(&self.body))
    }

    /// Deletes the very object that was observed, and waits until it is gone.
    pub fn delete(&self, uid: &Value, patience: Duration, host: &mut Writer) -> Result<()> {
        // A deletion cannot be taken back, and would strike whenever the pod next stops.
        poll(host, patience, || Ok(self.holders()?.map(|held| held.refusal())))?;
        let options = json!({"preconditions": {"uid": uid}, "propagationPolicy": "Background"});
        let answer = self.cluster.send(Method::DELETE, &self.place.path, Some(&options))?;
        if answer.status != 404 {
            answer.accepted(false)?;
        }
        host.touched();
        poll(host, patience, || {
            let lingering = self.live()?.filter(|live| live["metadata"]["uid"] == *uid);
            lingering.map(|live| self.why_it_is_not_gone(&live)).transpose()
        })
    }

    pub fn wait_until_ready(&self, patience: Duration, host: &Reader) -> Result<()> {
        poll(host, patience, || match self.live()?.as_ref().map(readiness::of) {
            Some(Readiness::Ready) => Ok(None),
            Some(Readiness::NotYet(why)) => Ok(Some(format!("it is not ready: {why}"))),
            Some(Readiness::Failed(why)) => Err(Error::new(why)),
            None => Err(Error::new("something else has deleted it")),
        })
    }

    /// Says why an object whose deletion has begun is still there.
    pub fn why_it_is_not_gone(&self, live: &Value) -> Result<String> {
        let finalizers = [&live["metadata"]["finalizers"], &live["spec"]["finalizers"]];
        let finalizers: Vec<_> =
            finalizers.into_iter().flat_map(items).filter_map(Value::as_str).collect();
        Ok(match self.holders()? {
            Some(held) => format!("it is being deleted, but {} still holds it", held.pods),
            None if finalizers.is_empty() => "it is being deleted, and is not gone yet".into(),
            None => format!("it is being deleted, and waits for {}", finalizers.join(", ")),
        })
    }

    /// The pods that keep this claim from going: those that use it and have been given a node.
    pub fn holders(&self) -> Result<Option<Holders>> {
        if !self.object.is_core("PersistentVolumeClaim") {
            return Ok(None);
        }
        let Some(namespace) = &self.place.namespace else { return Ok(None) };
        let is_it =
            |volume: &Value| volume["persistentVolumeClaim"]["claimName"] == self.object.name();
        let mut pods = self.cluster.list(namespace, "pods")?;
        pods.retain(|pod| {
            pod["spec"]["nodeName"].is_string() && items(&pod["spec"]["volumes"]).iter().any(is_it)
        });
        let are_leaving = pods.iter().all(is_being_deleted);
        Ok(if pods.is_empty() {
            None
        } else {
            Some(Holders { pods: format!("the pod {}", names(&pods)), are_leaving })
        })
    }

    /// A namespace takes its claims with it, and cm deletes a claim only when the catalog names it.
    pub fn check_takes_no_claims(&self, leaving: impl Fn(&str) -> bool) -> Result<()> {
        if !self.object.is_core("Namespace") {
            return Ok(());
        }
        let mut claims = self.cluster.list(self.object.name(), "persistentvolumeclaims")?;
        claims.retain(|claim| {
            !is_being_deleted(claim) && !claim["metadata"]["name"].as_str().is_some_and(&leaving)
        });
        match names(&claims) {
            none if none.is_empty() => Ok(()),
            names => Err(Error::new(format!(
                "not deleted, as the data of the claim {names} would go with it: delete that first"
            ))),
        }
    }
}

pub struct Holders {
    pods: String,
    pub are_leaving: bool,
}

impl Holders {
    pub fn refusal(&self) -> String {
        let pods = &self.pods;
        format!("not deleted, as {pods} still holds this claim: stop what runs that pod first")
    }
}

/// Whether each address, port and amount that `new` asks for is one that `old` would give up.
fn asks_no_more(new: &Value, old: &Value) -> bool {
    let (new, old) = (&new["spec"], &old["spec"]);
    let is_held = |port: &Value| items(&old["ports"]).iter().any(|it| it["nodePort"] == *port);
    let mut ports = items(&new["ports"]).iter().map(|port| &port["nodePort"]);
    ["clusterIP", "clusterIPs", "resources", "type"]
        .iter()
        .all(|key| new[key].is_null() || new[key] == old[key])
        && ports.all(|port| port.is_null() || is_held(port))
}

pub fn is_being_deleted(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

fn names(objects: &[Value]) -> String {
    objects.iter().filter_map(|it| it["metadata"]["name"].as_str()).collect::<Vec<_>>().join(", ")
}

/// Asks until there is no more reason to wait. The last reason is the error.
pub fn poll(
    host: &Reader,
    patience: Duration,
    mut reason: impl FnMut() -> Result<Option<String>>,
) -> Result<()> {
    let (started, mut pause) = (Instant::now(), FIRST_POLL);
    while let Some(reason) = reason()? {
        let left = patience.saturating_sub(started.elapsed());
        if left.is_zero() || !host.context.pause(pause.min(left)) {
            return Err(Error::new(format!("after {} s: {reason}", started.elapsed().as_secs())));
        }
        pause = SLOWEST_POLL.min(pause * 2);
    }
    Ok(())
}

/// The API server never stores `stringData`, so it could not tell who owns a key, or prune one.
fn encode_string_data(secret: &mut Value) {
    let plain = secret["stringData"].as_object().cloned().unwrap_or_default();
    let encoded = plain.into_iter().map(|(key, value)| {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        (key, STANDARD.encode(text).into())
    });
    if secret["stringData"].is_object()
        && let Some(data) = hash_at(secret, "data")
    {
        data.extend(encoded);
        secret.as_object_mut().map(|fields| fields.shift_remove("stringData"));
    }
}

/// The hash at `key`, which is made if it is missing. Anything else there is left for the API
/// server to refuse.
fn hash_at<'a>(of: &'a mut Value, key: &str) -> Option<&'a mut serde_json::Map<String, Value>> {
    of.as_object_mut()?.entry(key).or_insert_with(|| json!({})).as_object_mut()
}
