//! `kubernetes_object`: one object of any kind, by server-side apply.
//!
//! Invariants: the API server's own dry run decides what is drift. Nothing is deleted but an object
//! that is declared absent or named by `--replace`.

mod cluster;
mod conditions;
mod credential;
mod difference;
mod kubeconfig;
mod plugin;
mod readiness;
mod session;
mod target;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::time::Duration;

use cluster::Cluster;
use cm_catalog::report::Step;
use cm_catalog::types::{KubernetesObject, Manifest, ResourceType};
use cm_client::percent_encoded;
use kubeconfig::Access;
use readiness::Readiness;
use serde_json::Value;
use target::{Target, is_being_deleted, poll};

use crate::change::{Applied, Description, Sign};
use crate::converge::{Change, Converge, Declared};
use crate::error::{Error, Result};
use crate::host::{Reader, SimulatedHost, Writer};

/// How long to wait for a deletion, and for a new kind to be served.
const DEFAULT_PATIENCE: Duration = Duration::from_secs(60);
const ATTEMPTS: usize = 3;

/// What the run's earlier objects mean for later ones. An object is known by its URL.
#[derive(Default)]
struct Earlier {
    declared_by: RefCell<HashMap<String, String>>,
    /// Whether each object would be there by now, under noop.
    simulated: RefCell<HashMap<String, bool>>,
    /// True once one of the objects has changed, so that pods may be about to go.
    has_changed: Cell<bool>,
}

pub struct Found {
    target: Target,
    live: Option<Value>,
    /// What an apply would make of `live`.
    after_dry_run: Option<Value>,
    shows_diff: bool,
}

pub struct Plan {
    target: Target,
    /// The `uid` of the object to delete first.
    deletes: Option<Value>,
    applies: bool,
    description: Description,
}

impl Change for Plan {
    fn describe(&self) -> Description {
        self.description.clone()
    }
}

impl Converge for KubernetesObject {
    /// The state is `None` for an absent object of a kind that the cluster does not have.
    type State = Option<Found>;
    type Change = Plan;

    fn observe(&self, it: &Declared, host: &Reader) -> Result<Option<Found>> {
        let Some(target) = find(self, it, host)? else { return Ok(None) };
        let (live, shows_diff) = (target.live()?, host.context.shows_diffs());
        let mut found = Found { target, live, after_dry_run: None, shows_diff };
        let (target, is_replaced) = (&found.target, it.refresh.is_some());
        match &found.live {
            Some(live) if self.is_absent() || is_replaced => {
                check_deletable(target, host)?;
                check_takes_no_objects(target, live, host)?;
                if !self.is_absent() {
                    target.dry_run_create(live)?;
                }
            }
            None if self.is_absent() => {}
            Some(live) if is_being_deleted(live) => {
                return Err(Error::new(target.why_it_is_not_gone(live)?));
            }
            _ => dry_run(&mut found, host)?,
        }
        Ok(Some(found))
    }

    fn diff(&self, it: &Declared, found: Option<Found>) -> Result<Option<Plan>> {
        let Some(Found { target, live, after_dry_run, shows_diff }) = found else {
            return Ok(None);
        };
        let is_secret = target.is_secret || live.as_ref().is_some_and(Target::held_a_secret);
        let diff = |old: &Value, new: &Value| {
            if shows_diff && !is_secret { difference::text(old, new) } else { None }
        };
        let uid = live.as_ref().map(|live| live["metadata"]["uid"].clone());
        let (deletes, applies, description) = match (&live, after_dry_run) {
            (None, _) if self.is_absent() => return Ok(None),
            (None, _) => {
                let description = Description::new(Sign::Create, [Step::action("create")]);
                (None, true, description.with_diff(diff(&Value::Null, &target.body)))
            }
            (Some(_), _) if self.is_absent() => {
                (uid, false, Description::new(Sign::Remove, [Step::action("delete")]))
            }
            (Some(_), _) if it.refresh.is_some() => {
                let step = Step::action("delete and create").note("for --replace");
                (uid, true, Description::new(Sign::Update, [step]))
            }
            (Some(live), after_dry_run) => {
                let new = difference::content(after_dry_run.as_ref().unwrap_or(live));
                let old = difference::content(live);
                if old != new {
                    let steps = difference::steps(&old, &new, is_secret);
                    (None, true, Description::new(Sign::Update, steps).with_diff(diff(&old, &new)))
                } else if wait(self).is_some() && readiness::of(live) != Readiness::Ready {
                    // Without this step, the run after one that gave up waiting would let the
                    // dependents go ahead.
                    (
                        None,
                        false,
                        Description::new(Sign::Update, [Step::action("wait until ready")]),
                    )
                } else {
                    return Ok(None);
                }
            }
        };
        Ok(Some(Plan { target, deletes, applies, description }))
    }

    fn apply(&self, _: &Declared, plan: &Plan, host: &mut Writer) -> Result<Applied> {
        let (target, patience) = (&plan.target, wait(self).unwrap_or(DEFAULT_PATIENCE));
        host.kept::<Earlier>().has_changed.set(true);
        if let Some(uid) = &plan.deletes {
            target.delete(uid, patience, host)?;
        }
        if plan.applies {
            target.apply(host)?;
        }
        if !self.is_absent() && (wait(self).is_some() || defines_a_kind(&target.object)) {
            target.wait_until_ready(patience, host)?;
        }
        if !self.is_absent() && defines_a_kind(&target.object) {
            poll(host, patience, || undiscovered(target))?;
        }
        Ok(Applied::Done)
    }

    fn simulate(&self, _: &Declared, plan: &Plan, host: &mut SimulatedHost) {
        let earlier = host.kept::<Earlier>();
        earlier.has_changed.set(true);
        let url = plan.target.cluster.url(&plan.target.place.path);
        earlier.simulated.borrow_mut().insert(url, !self.is_absent());
        if defines_a_kind(&plan.target.object) {
            host.anything();
        }
    }
}

fn find(declared: &KubernetesObject, it: &Declared, host: &Reader) -> Result<Option<Target>> {
    let (Some(object), Some(kubeconfig)) = (&declared.object, &declared.kubeconfig) else {
        return Err(Error::new("it needs `object` and `kubeconfig`"));
    };
    let access = Access::read(host, kubeconfig.as_ref(), declared.context.as_deref())?;
    let cluster = Cluster::of(host, access)?;
    let Some(place) = cluster.locate(object)? else {
        let (kind, version) = (object.kind(), object.api_version());
        let unknown = Error::missing(format!("the cluster has no kind {kind} in {version}"));
        // A custom kind takes its objects with it. A built-in one can only have been mistyped.
        let is_gone = declared.is_absent() && readiness::is_custom(object.group());
        return if is_gone { Ok(None) } else { Err(unknown) };
    };
    let earlier = host.kept::<Earlier>();
    let manager = declared.field_manager.as_deref().unwrap_or("cm");
    let (key, own) = (format!("{manager} {}", cluster.url(&place.path)), it.resource.to_string());
    let first = earlier.declared_by.borrow_mut().entry(key).or_insert_with(|| own.clone()).clone();
    if first != own {
        return Err(Error::new(format!(
            "{first} is the same object, and each would undo the other"
        )));
    }
    let is_secret = declared.is_secret() || it.resource.is_sensitive("object");
    Ok(Some(Target::new(declared, object, is_secret, cluster, place)))
}

fn dry_run(found: &mut Found, host: &Reader) -> Result<()> {
    let target = &found.target;
    for _ in 0..ATTEMPTS {
        let answer = target.dry_run()?;
        if answer.status == 404
            && let Some(namespace) = &target.place.namespace
        {
            let path = format!("/api/v1/namespaces/{}", percent_encoded(namespace));
            if is_simulated(host, target, &path) == Some(true) {
                return Ok(());
            }
            return Err(Error::missing(format!("the cluster has no namespace {namespace}")));
        }
        let after_dry_run = found.after_dry_run.insert(answer.accepted(target.is_secret)?);
        // A dry run keeps the version that it started from. A write in between is not our change.
        let version = |object: &Value| object["metadata"]["resourceVersion"].clone();
        if found.live.as_ref().is_none_or(|live| version(live) == version(after_dry_run)) {
            break;
        }
        found.live = target.live()?;
    }
    Ok(())
}

fn check_deletable(target: &Target, host: &Reader) -> Result<()> {
    let may_be_freed = host.kept::<Earlier>().has_changed.get();
    if let Some(held) = target.holders()?.filter(|held| !held.are_leaving && !may_be_freed) {
        return Err(Error::new(held.refusal()));
    }
    target.check_takes_no_claims(|claim| {
        let path = format!("{}/persistentvolumeclaims/{claim}", target.place.path);
        is_simulated(host, target, &path) == Some(false)
    })
}

/// A definition takes every object of its kind with it, and all that those own.
fn check_takes_no_objects(target: &Target, live: &Value, host: &Reader) -> Result<()> {
    let text = |value: &Value| percent_encoded(value.as_str().unwrap_or_default());
    if !defines_a_kind(&target.object) {
        return Ok(());
    }
    let spec = &live["spec"];
    let served = items(&spec["versions"]).iter().find(|version| version["served"] == true);
    let Some(version) = served else { return Ok(()) };
    let root = format!("/apis/{}/{}", text(&spec["group"]), text(&version["name"]));
    let plural = text(&spec["names"]["plural"]);
    let list = target.cluster.get(&format!("{root}/{plural}"))?.unwrap_or_default();
    let stays = |object: &&Value| {
        let Value::Object(about) = &object["metadata"] else { return true };
        let namespace = about.get("namespace").map(|it| format!("/namespaces/{}", text(it)));
        let name = text(&object["metadata"]["name"]);
        let path = format!("{root}{}/{plural}/{name}", namespace.unwrap_or_default());
        !is_being_deleted(object) && is_simulated(host, target, &path) != Some(false)
    };
    match items(&list["items"]).iter().filter(stays).count() {
        0 => Ok(()),
        count => Err(Error::new(format!(
            "not deleted, as its objects ({count}) would go with it: delete those first"
        ))),
    }
}

/// Whether an earlier resource of a noop run would have made this object (true) or deleted it
/// (false).
fn is_simulated(host: &Reader, beside: &Target, path: &str) -> Option<bool> {
    host.kept::<Earlier>().simulated.borrow().get(&beside.cluster.url(path)).copied()
}

fn defines_a_kind(object: &Manifest) -> bool {
    object.group() == "apiextensions.k8s.io"
}

/// Discovery follows an established definition a moment later, and the next resource may need it.
fn undiscovered(definition: &Target) -> Result<Option<String>> {
    let spec = &definition.body["spec"];
    let text = |value: &Value| percent_encoded(value.as_str().unwrap_or_default());
    for version in items(&spec["versions"]).iter().filter(|version| version["served"] == true) {
        let path = format!("/apis/{}/{}", text(&spec["group"]), text(&version["name"]));
        let served = definition.cluster.get(&path)?.unwrap_or_default();
        if !items(&served["resources"]).iter().any(|it| it["kind"] == spec["names"]["kind"]) {
            return Ok(Some(format!("{path} does not list its kind")));
        }
    }
    Ok(None)
}

fn wait(declared: &KubernetesObject) -> Option<Duration> {
    declared.wait.and_then(|wait| wait.0).map(Duration::from)
}

/// The items of a list. Any other value has none.
fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The value of `key`, if that is text and not empty.
fn text<'a>(of: &'a Value, key: &str) -> Option<&'a str> {
    of[key].as_str().filter(|text| !text.is_empty())
}
