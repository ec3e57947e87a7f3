//! One description of a route, from which come the router and the OpenAPI document.
//!
//! Invariant: a route cannot be made without saying [`Who`] may call it, and its handler runs only
//! for them.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::handler::Handler;
use axum::http::Method;
use axum::response::IntoResponse;
use axum::routing::{MethodFilter, MethodRouter, on};
use cm_catalog::api::{CA_HEADER, Code, Role};

use super::{Refusal, caller};
use crate::{Server, ca};

#[derive(Clone, Copy)]
pub enum Who {
    Anyone,
    /// No certificate is needed, and the handler asks for a dashboard session.
    Browsers,
    Holders(&'static [Role]),
}

pub const ANYONE: Who = Who::Anyone;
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

pub struct Route {
    pub method: Method,
    pub path: &'static str,
    pub who: Who,
    pub summary: &'static str,
    pub query: &'static [&'static str],
    pub takes: Option<&'static str>,
    pub gives: Option<&'static str>,
    service: MethodRouter<Arc<Server>>,
}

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
        service: MethodRouter<Arc<Server>>,
        summary: &'static str,
    ) -> Self {
        Self { method, path, who, summary, query: &[], takes: None, gives: None, service }
    }

    /// The names of its query's parameters.
    pub fn query(self, query: &'static [&'static str]) -> Self {
        Self { query, ..self }
    }

    /// The body: the name of a schema in `openapi/schemas.yaml`.
    pub fn takes(self, schema: &'static str) -> Self {
        Self { takes: Some(schema), ..self }
    }

    /// The answer: a type in the notation of that file, or a media type. Without this it has no body.
    pub fn gives(self, schema: &'static str) -> Self {
        Self { gives: Some(schema), ..self }
    }
}

fn guarded<T: 'static>(
    method: MethodFilter,
    who: Who,
    handler: impl Handler<T, Arc<Server>>,
) -> MethodRouter<Arc<Server>> {
    on(method, move |State(server): State<Arc<Server>>, mut request: Request| async move {
        let Who::Holders(roles) = who else { return handler.call(request, server).await };
        let authorities = server.authorities.load_full();
        match caller::admit(request.extensions_mut(), &server, &authorities, roles).await {
            Ok(certificate) => ca::note_use(&server, &authorities, &certificate).await,
            Err(refusal) => return refusal.into_response(),
        }
        let mut response = handler.call(request, server).await;
        response.headers_mut().insert(CA_HEADER, authorities.header.clone());
        response
    })
}

pub fn router(server: Arc<Server>) -> Router {
    super::routes::all()
        .into_iter()
        .fold(Router::new(), |router, route| router.route(route.path, route.service))
        .fallback(async || Refusal::new(Code::NotFound, "there is no such route"))
        .method_not_allowed_fallback(async || {
            Refusal::new(Code::MethodNotAllowed, "this route takes another method")
        })
        .layer(axum::middleware::from_fn_with_state(
            server.clone(),
            crate::monitoring::metrics::observe,
        ))
        .with_state(server)
}
