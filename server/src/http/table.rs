//! One description of a route, from which come the router and the OpenAPI document.
//!
//! Invariant: a route cannot be made without saying [`Who`] may call it, and its handler runs only
//! for them.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::handler::Handler;
use axum::http::Method;
use axum::routing::{MethodFilter, MethodRouter, on};
use schemars::{JsonSchema, Schema, SchemaGenerator};

use super::gate::{self, Repeat};
use super::who::Who;
use crate::http::Server;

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

    /// The handler, behind the gate.
    pub fn into_service(self) -> MethodRouter<Arc<Server>> {
        (self.service)(self.repeat)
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
