//! One description of a route, from which come the router and the OpenAPI document.
//!
//! Invariant: a route cannot be made without saying [`Who`] may call it, and its handler runs only
//! for them.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::handler::Handler;
use axum::http::Method;
use axum::routing::{MethodFilter, MethodRouter, on};
use cm_api::{Code, Role};
use schemars::{JsonSchema, Schema, SchemaGenerator};

use super::gate::{self, Repeat};
use crate::error::ApiError;
use crate::http::Server;

#[derive(Clone, Copy)]
pub enum Who {
    Anyone,
    /// Anyone may call, and with no limit on the rate: a load balancer must always get its answer.
    Monitors,
    /// No certificate is needed, and the handler succeeds only with a token or a secret.
    Bearers,
    /// No certificate is needed, and the handler asks for a dashboard session.
    Browsers,
    Holders(&'static [Role]),
}

pub const ANYONE: Who = Who::Anyone;
pub const MONITORS: Who = Who::Monitors;
pub const BEARERS: Who = Who::Bearers;
pub const BROWSERS: Who = Who::Browsers;
pub const NODES: Who = Who::Holders(&[Role::Node]);
pub const ADMINS: Who = Who::Holders(&[Role::Admin]);
pub const OPERATORS: Who = Who::Holders(&[Role::Admin, Role::Operator]);
pub const READERS: Who = Who::Holders(&[Role::Admin, Role::Operator, Role::ReadOnly]);
/// The handler must keep a provisioner within its scope.
pub const PROVISIONERS: Who = Who::Holders(&[Role::Admin, Role::Operator, Role::Provisioner]);
pub const PUBLISHERS: Who = Who::Holders(&[Role::Admin, Role::Publisher]);
pub const MODULE_READERS: Who =
    Who::Holders(&[Role::Admin, Role::Operator, Role::ReadOnly, Role::Publisher]);
pub const CLIENTS: Who = Who::Holders(&[
    Role::Node,
    Role::Admin,
    Role::Operator,
    Role::ReadOnly,
    Role::Publisher,
    Role::Provisioner,
]);

/// Gives the schema of one type, or a reference to it.
pub type Describe = fn(&mut SchemaGenerator) -> Schema;

/// What an answer's body holds.
#[derive(Clone, Copy)]
pub enum Content {
    Json(Describe),
    Media(&'static str),
}

pub struct Route {
    pub method: Method,
    pub path: &'static str,
    pub who: Who,
    pub summary: &'static str,
    pub query: &'static [&'static str],
    pub takes: Option<Describe>,
    pub gives: Option<Content>,
    repeat: Repeat,
    service: Service,
}

type Service = Box<dyn FnOnce(Repeat) -> MethodRouter<Arc<Server>>>;

pub fn get<T: 'static>(
    path: &'static str,
    who: Who,
    handler: impl Handler<T, Arc<Server>>,
    summary: &'static str,
) -> Route {
    Route::new(Method::GET, path, who, guarded(MethodFilter::GET, who, handler), summary)
}

pub fn post<T: 'static>(
    path: &'static str,
    who: Who,
    handler: impl Handler<T, Arc<Server>>,
    summary: &'static str,
) -> Route {
    Route::new(Method::POST, path, who, guarded(MethodFilter::POST, who, handler), summary)
}

impl Route {
    fn new(
        method: Method,
        path: &'static str,
        who: Who,
        service: Service,
        summary: &'static str,
    ) -> Self {
        let repeat = if method == Method::POST { Repeat::ActsOnce } else { Repeat::Harmless };
        Self { method, path, who, summary, query: &[], takes: None, gives: None, repeat, service }
    }

    /// Marks a POST that does the same however often it is sent. Its `Idempotency-Key` costs no
    /// query.
    pub fn repeatable(self) -> Self {
        Self { repeat: Repeat::Harmless, ..self }
    }

    pub fn acts_once(&self) -> bool {
        matches!(self.repeat, Repeat::ActsOnce)
    }

    /// The names of the query's parameters.
    pub fn query(self, query: &'static [&'static str]) -> Self {
        Self { query, ..self }
    }

    /// The type of the request's JSON body.
    pub fn takes<T: JsonSchema>(self) -> Self {
        Self { takes: Some(SchemaGenerator::subschema_for::<T>), ..self }
    }

    /// The type of the answer's JSON body. Without this or a media type, the answer has no body.
    pub fn gives<T: JsonSchema>(self) -> Self {
        Self { gives: Some(Content::Json(SchemaGenerator::subschema_for::<T>)), ..self }
    }

    pub fn gives_media(self, media_type: &'static str) -> Self {
        Self { gives: Some(Content::Media(media_type)), ..self }
    }
}

fn guarded<T: 'static>(
    method: MethodFilter,
    who: Who,
    handler: impl Handler<T, Arc<Server>>,
) -> Service {
    Box::new(move |repeat| {
        on(method, move |State(server): State<Arc<Server>>, request: Request| async move {
            let state = server.clone();
            gate::pass(server, (who, repeat), request, |request| handler.call(request, state)).await
        })
    })
}

pub fn router(server: Arc<Server>) -> Router {
    super::routes::all()
        .into_iter()
        .fold(Router::new(), |router, route| {
            router.route(route.path, (route.service)(route.repeat))
        })
        .fallback(async |State(server): State<Arc<Server>>, request: Request| {
            let missing = |request| super::dashboard::no_such_page.call(request, ());
            gate::pass(server, (ANYONE, Repeat::Harmless), request, missing).await
        })
        .method_not_allowed_fallback(async || {
            ApiError::new(Code::MethodNotAllowed, "this route takes another method")
        })
        .layer(axum::middleware::from_fn_with_state(
            server.monitor.clone(),
            crate::monitoring::metrics::observe,
        ))
        .with_state(server)
}
