//! The OpenAPI document, made from the table of routes and from the types of their bodies.

mod schemas;

use cm_api::Problem;
use schemars::SchemaGenerator;
use schemas::Schemas;
use serde_json::{Value, json};

use super::table::{Content, Route};
use super::who::Who;

/// The parameters of paths and queries that are integers. All others are text.
const NUMBERS: [&str; 4] = ["age_ms", "id", "limit", "number"];

pub fn document(routes: &[Route]) -> Value {
    let (mut paths, mut schemas) = (json!({}), Schemas::new());
    for route in routes {
        paths[route.path][route.method.as_str().to_lowercase()] = operation(route, &mut schemas);
    }
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "cm-server",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "A client must ignore fields that it does not know.",
        },
        "paths": paths,
        "components": {
            "schemas": schemas.into_components(),
            "securitySchemes": {
                "certificate": {
                    "type": "mutualTLS",
                    "description": "From cm's CA. The role is its organisational unit.",
                },
                "session": {"type": "apiKey", "in": "cookie", "name": "__Host-cm-session"},
            },
        },
    })
}

fn operation(route: &Route, schemas: &mut Schemas) -> Value {
    let parameter = |name: &str, place: &str| {
        let kind = if NUMBERS.contains(&name) { "integer" } else { "string" };
        json!({"name": name, "in": place, "required": place == "path", "schema": {"type": kind}})
    };
    let in_path = route.path.split('/').filter_map(|it| it.strip_prefix('{')?.strip_suffix('}'));
    let mut parameters: Vec<_> = in_path.map(|name| parameter(name, "path")).collect();
    parameters.extend(route.query.iter().map(|name| parameter(name, "query")));
    if route.acts_once() {
        parameters.push(parameter("Idempotency-Key", "header"));
    }
    let words = route.path.split(|c: char| !c.is_ascii_alphanumeric()).skip(1);
    let id = words.fold(route.method.as_str().to_lowercase(), |id, word| format!("{id}_{word}"));
    let problem = Content::Json(SchemaGenerator::subschema_for::<Problem>);
    let (security, refusal) = match route.who {
        Who::Anyone | Who::Monitors | Who::Bearers => (vec![], problem),
        Who::Browsers => (vec![json!({"session": []})], Content::Media("text/html")),
        Who::Holders(roles) => {
            (roles.iter().map(|role| json!({"certificate": [role]})).collect(), problem)
        }
    };
    let mut content = |content| match content {
        Content::Json(describe) => json_content(schemas.of_answer(describe)),
        Content::Media(media_type) => json!({media_type: {}}),
    };
    let mut responses = match route.gives {
        Some(answer) => json!({"200": {"description": "Done", "content": content(answer)}}),
        None => json!({"2XX": {"description": "Done"}}),
    };
    responses["default"] = json!({"description": "Refused", "content": content(refusal)});
    let mut operation = json!({
        "operationId": id,
        "summary": route.summary,
        "security": security,
        "parameters": parameters,
        "responses": responses,
    });
    if let Some(describe) = route.takes {
        operation["requestBody"] = json!({"content": json_content(schemas.of_request(describe))});
    }
    operation
}

fn json_content(schema: Value) -> Value {
    json!({"application/json": {"schema": schema}})
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use crate::http::routes;

    fn document() -> serde_json::Value {
        super::document(&routes::all())
    }

    #[test]
    fn every_schema_that_is_named_exists_and_every_route_is_told_apart() {
        let document = document();
        let text = document.to_string();
        let after = |mark| text.split(mark).skip(1).map(|rest| rest.split('"').next().unwrap());
        for name in after("#/components/schemas/") {
            assert!(document["components"]["schemas"][name].is_object(), "no schema {name}");
        }
        let ids: BTreeSet<_> = after("\"operationId\":\"").collect();
        assert_eq!(ids.len(), routes::all().len());
    }

    #[test]
    fn a_field_that_is_left_out_is_not_nullable_unless_it_was_released_so() {
        let schemas = &document()["components"]["schemas"];
        assert_eq!(schemas["Problem"]["properties"]["hint"]["type"], "string");
        assert!(schemas["EnrolRequest"]["properties"]["puppet"]["$ref"].is_string());
        for (name, field) in [("CatalogRequest", "environment"), ("PushRequest", "batch")] {
            assert_eq!(schemas[name]["properties"][field]["anyOf"][1]["type"], "null");
        }
    }

    #[test]
    fn a_required_field_has_no_default() {
        let schema = &document()["components"]["schemas"]["PushRequest"];
        assert_eq!(schema["required"], serde_json::json!(["nodes"]));
        assert!(schema["properties"]["nodes"].get("default").is_none());
    }

    #[test]
    fn no_description_has_a_rust_path_or_a_link() {
        let text = document().to_string();
        assert!(!text.contains("::") && !text.contains("]("));
    }

    /// A tagged enum that is missing from `TAGGED` would have no words.
    #[test]
    fn every_enum_has_words() {
        assert!(!document().to_string().contains(r#""enum":[]"#));
    }
}
