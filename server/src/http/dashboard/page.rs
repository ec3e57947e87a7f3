//! From a template and its data to a response. A failure is a page too.

use std::sync::LazyLock;

use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use cm_catalog::{Digest, is_unprintable, printable_lines};
use minijinja::{AutoEscape, Environment, UndefinedBehavior, Value, escape_formatter};
use serde_json::json;

use super::{ICON, STYLE, filters};
use crate::error::ApiError;
use crate::http::viewer::Viewer;
use crate::store;

/// With this policy, even markup that was not escaped could run nothing and fetch nothing.
const POLICY: &str = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; \
    base-uri 'none'; frame-ancestors 'none'";

macro_rules! templates {
    ($($name:literal),+ $(,)?) => {
        [$(($name, include_str!(concat!("templates/", $name, ".html")))),+]
    };
}

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let sources = templates!(
        "layout",
        "parts",
        "icons",
        "sign_in",
        "problem",
        "overview",
        "nodes",
        "node",
        "history",
        "facts",
        "resources",
        "report",
        "resource",
        "rollouts",
        "modules",
        "module",
    );
    let mut environment = Environment::new();
    environment.set_auto_escape_callback(|_| AutoEscape::Html);
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    environment.set_debug(false);
    environment.set_formatter(|out, state, value| match value.as_str() {
        _ if value.is_none() => Ok(()),
        Some(text) if !value.is_safe() && text.contains(is_unprintable) => {
            escape_formatter(out, state, &printable_lines(text).into())
        }
        _ => escape_formatter(out, state, value),
    });
    environment.set_loader(move |name| {
        Ok(sources.iter().find(|(known, _)| *known == name).map(|(_, text)| (*text).to_owned()))
    });
    let assets = Digest::of([STYLE, ICON].concat()).to_string();
    environment.add_global("assets", &assets[..12]);
    filters::add_to(&mut environment);
    environment
});

pub struct Page {
    status: StatusCode,
    template: &'static str,
    data: serde_json::Value,
    cookie: Option<String>,
}

pub type Shown = Result<Page, Page>;
/// Part of a request, whose refusal is to be a page and not JSON.
pub type Asked<T> = Result<T, ApiError>;

impl Viewer {
    pub fn sees(self, template: &'static str, mut data: serde_json::Value) -> Page {
        data["viewer"] = json!(self);
        Page { status: StatusCode::OK, template, data, cookie: None }
    }
}

impl Page {
    pub fn sign_in(why: Option<&'static str>) -> Self {
        Self {
            status: StatusCode::UNAUTHORIZED,
            template: "sign_in",
            data: json!({"why": why}),
            cookie: None,
        }
    }

    pub fn setting(self, cookie: String) -> Self {
        Self { cookie: Some(cookie), ..self }
    }

    pub fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }
}

impl From<ApiError> for Page {
    fn from(refusal: ApiError) -> Self {
        let message = refusal.0.message.clone();
        let status = refusal.into_response().status();
        let data = json!({"message": message, "reason": status.canonical_reason()});
        Self { status, template: "problem", data, cookie: None }
    }
}

impl From<store::Error> for Page {
    fn from(error: store::Error) -> Self {
        ApiError::from(error).into()
    }
}

impl IntoResponse for Page {
    fn into_response(self) -> Response {
        let template = TEMPLATES.get_template(self.template);
        let html = match template.and_then(|template| template.render(value(self.data))) {
            Ok(html) => html,
            Err(error) => return ApiError::internal(format_args!("{error:#}")).into_response(),
        };
        let headers = [
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::CACHE_CONTROL, "no-store"),
            (header::REFERRER_POLICY, "no-referrer"),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        ];
        (self.status, headers, self.cookie.map(|it| [(header::SET_COOKIE, it)]), Html(html))
            .into_response()
    }
}

fn value(json: serde_json::Value) -> Value {
    use serde_json::Value as Json;
    match json {
        Json::Null => ().into(),
        Json::Bool(flag) => flag.into(),
        Json::Number(number) => number.as_i64().map_or_else(|| number.as_f64().into(), Value::from),
        Json::String(text) => text.into(),
        Json::Array(items) => items.into_iter().map(value).collect(),
        Json::Object(entries) => Value::from_pairs(entries.into_iter().map(|(k, v)| (k, value(v)))),
    }
}
