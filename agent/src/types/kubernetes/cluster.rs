//! The connection to an API server, and finding a kind's URL there.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use cm_catalog::types::Manifest;
use cm_client::percent_encoded;
use reqwest::Method;
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use serde_json::Value;

use super::kubeconfig::{Access, Login};
use super::session::ApiSession;
use super::{items, plugin};
use crate::error::{Error, Result};
use crate::host::Reader;
use crate::runtime::Runtime;
use crate::web;

const ATTEMPTS: u32 = 4;
const MAX_ANSWER_BYTES: usize = 128 << 20;

/// A run connects once for each way of access.
#[derive(Default)]
struct Connected(RefCell<Vec<Rc<Cluster>>>);

pub struct Cluster {
    // This field is dropped before the runtime that its connections live in.
    session: RefCell<Option<Rc<ApiSession>>>,
    runtime: Runtime,
    access: Access,
    /// What discovery said of each `apiVersion`.
    resources: RefCell<HashMap<String, Value>>,
    /// The error of an API server or a credential program that timed out. Later objects fail with
    /// it at once.
    timed_out: RefCell<Option<Error>>,
}

/// Where an object is, or would be.
pub struct Place {
    pub collection: String,
    pub path: String,
    /// The namespace, which is `None` for a kind that has no namespaces.
    pub namespace: Option<String>,
}

/// What the API server answered: an object, or a `Status` that refuses.
pub struct Answer {
    pub status: u16,
    pub body: Value,
}

impl Cluster {
    pub fn of(host: &Reader, access: Access) -> Result<Rc<Self>> {
        let connected = host.kept::<Connected>();
        let mut all = connected.0.borrow_mut();
        if let Some(known) = all.iter().find(|cluster| cluster.access == access) {
            return Ok(known.clone());
        }
        let runtime = Runtime::new()?;
        let (session, resources, timed_out) = Default::default();
        let cluster = Rc::new(Self { session, runtime, access, resources, timed_out });
        all.push(cluster.clone());
        Ok(cluster)
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.access.server)
    }

    /// Finds the object's URLs. Gives `None` if the cluster does not serve the object's kind.
    pub fn locate(&self, object: &Manifest) -> Result<Option<Place>> {
        let version = object.api_version();
        let root = if object.group().is_empty() { "api" } else { "apis" };
        let base = version
            .split('/')
            .fold(format!("/{root}"), |at, part| at + "/" + &percent_encoded(part));
        let find = |list: &Value| {
            items(&list["resources"]).iter().find_map(|it| {
                let plural = it["name"].as_str().filter(|name| !name.contains('/'))?;
                if it["kind"] == object.kind() {
                    Some((percent_encoded(plural), it["namespaced"] == true))
                } else {
                    None
                }
            })
        };
        let mut found = self.resources.borrow().get(version).and_then(find);
        // This run may have defined the kind since it last asked.
        if found.is_none() {
            let list = self.get(&base)?.unwrap_or_default();
            found = find(&list);
            self.resources.borrow_mut().insert(version.to_owned(), list);
        }
        Ok(found.map(|(plural, is_namespaced)| {
            let namespace = object.namespace().unwrap_or(&self.access.namespace);
            let namespace = if is_namespaced { Some(namespace.to_owned()) } else { None };
            let within =
                namespace.as_ref().map(|name| format!("/namespaces/{}", percent_encoded(name)));
            let collection = format!("{base}{}/{plural}", within.unwrap_or_default());
            Place {
                path: format!("{collection}/{}", percent_encoded(object.name())),
                collection,
                namespace,
            }
        }))
    }

    pub fn get(&self, path: &str) -> Result<Option<Value>> {
        match self.send(Method::GET, path, None)? {
            Answer { status: 404, .. } => Ok(None),
            answer => answer.accepted(false).map(Some),
        }
    }

    /// The objects of a kind of the core group, such as `pods`.
    pub fn list(&self, namespace: &str, plural: &str) -> Result<Vec<Value>> {
        let list =
            self.get(&format!("/api/v1/namespaces/{}/{plural}", percent_encoded(namespace)))?;
        Ok(items(&list.unwrap_or_default()["items"]).to_vec())
    }

    /// Sends one request. A PATCH is a server-side apply.
    pub fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Answer> {
        if let Some(error) = &*self.timed_out.borrow() {
            return Err(error.clone());
        }
        let was_logged_in = self.session.borrow().as_ref().is_some_and(|it| !it.has_expired());
        let answer = self.exchange(&*self.session()?, &method, path, body)?;
        // A program's credential can be revoked, or expire without having said when.
        if answer.status == 401 && was_logged_in && matches!(self.access.login, Login::Plugin(_)) {
            self.session.take();
            return self.exchange(&*self.session()?, &method, path, body);
        }
        Ok(answer)
    }

    /// The present session, or a new one if its credential has expired.
    fn session(&self) -> Result<Rc<ApiSession>> {
        if let Some(session) = self.session.borrow().clone().filter(|it| !it.has_expired()) {
            return Ok(session);
        }
        let started = Instant::now();
        let session = ApiSession::open(&self.access).inspect_err(|error| {
            if started.elapsed() >= plugin::TIMEOUT {
                self.timed_out.replace(Some(error.clone()));
            }
        })?;
        Ok(self.session.borrow_mut().insert(Rc::new(session)).clone())
    }

    fn exchange(
        &self,
        session: &ApiSession,
        method: &Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Answer> {
        let format = if method == Method::PATCH { "apply-patch+yaml" } else { "json" };
        let request = || {
            let request = session.request(method.clone(), path);
            match body {
                Some(body) => request
                    .header(CONTENT_TYPE, format!("application/{format}"))
                    .body(body.to_string()),
                None => request,
            }
        };
        self.runtime.block_on(async {
            let mut attempts = 0;
            let mut response = loop {
                attempts += 1;
                match request().send().await {
                    // A kept connection may have been closed while nothing here was reading it.
                    Err(error) if attempts == 1 && !error.is_connect() && !error.is_timeout() => {}
                    Ok(busy) if attempts < ATTEMPTS && busy.headers().contains_key(RETRY_AFTER) => {
                        tokio::time::sleep(Duration::from_secs(attempts.into())).await;
                    }
                    answered => break answered.map_err(|error| self.unreachable(error))?,
                }
            };
            let mut bytes = Vec::new();
            while let Some(chunk) = response.chunk().await.map_err(|e| self.unreachable(e))? {
                bytes.extend(chunk);
                if bytes.len() > MAX_ANSWER_BYTES {
                    return Err(Error::new("the API server's answer is too large"));
                }
            }
            let status = response.status();
            match serde_json::from_slice::<Value>(&bytes) {
                Ok(body) if body.is_object() => Ok(Answer { status: status.as_u16(), body }),
                _ if status.is_success() => {
                    Err(Error::new(format!("{} is no Kubernetes API server", self.access.server)))
                }
                _ => Ok(Answer { status: status.as_u16(), body: Value::Null }),
            }
        })
    }

    /// The error counts as a missing one, since under noop this very run may be what would start
    /// the API server.
    fn unreachable(&self, error: reqwest::Error) -> Error {
        let is_silent = error.is_timeout();
        let may_need_proxy =
            self.access.proxy.is_none() && web::proxies().is_ok_and(|it| !it.is_empty());
        let hint = if may_need_proxy {
            "; if it needs a proxy, give the kubeconfig a `proxy-url`"
        } else {
            ""
        };
        let why = web::failure(error);
        let error = Error::missing(format!("cannot reach {}: {why}{hint}", self.access.server));
        if is_silent {
            self.timed_out.replace(Some(error.clone()));
        }
        error
    }
}

impl Answer {
    /// The API server quotes values when it refuses, so for a secret only the fields are named.
    pub fn accepted(self, is_secret: bool) -> Result<Value> {
        if (200..300).contains(&self.status) {
            return Ok(self.body);
        }
        let message = self.body["message"].as_str().unwrap_or_default();
        let causes = items(&self.body["details"]["causes"]);
        let field = |cause: &Value| {
            cause["field"].as_str().unwrap_or_default().trim_start_matches('.').to_owned()
        };
        let fields = causes.iter().map(field).collect::<Vec<_>>().join(", ");
        let conflicts = causes.iter().filter(|cause| cause["reason"] == "FieldManagerConflict");
        let conflicts: Vec<_> = conflicts
            .map(|cause| {
                let manager = cause["message"].as_str().and_then(|it| it.split('"').nth(1));
                format!("{} is managed by `{}`", field(cause), manager.unwrap_or("another"))
            })
            .collect();
        let said = match message.lines().next() {
            None => format!("status {}", self.status),
            Some(_) if is_secret && self.status != 403 => {
                format!("status {} {fields} (its words may quote a secret)", self.status)
            }
            Some(line) => line.to_owned(),
        };
        let is_fixed = ["immutable", "may not change once set", "can be resized", "less than prev"];
        Err(Error::new(match self.status {
            401 => "the API server does not accept the kubeconfig's credentials".to_owned(),
            409 if !conflicts.is_empty() => format!(
                "conflict: {}, with another value; leave it out of `object`, or take it over with \
                 `force: true`",
                conflicts.join(", ")
            ),
            403 | 422 if is_fixed.iter().any(|words| message.contains(words)) => format!(
                "an immutable field would change: {said}; undo that, or have --replace delete the \
                 object and make it anew"
            ),
            _ => format!("the API server refuses: {said}"),
        }))
    }
}
