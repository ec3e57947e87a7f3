//! The filters and tests that cm adds to minijinja's, or replaces. None reads a clock or a network.

mod collections;
mod formats;
mod patterns;
mod text;
mod version;

use minijinja::value::{Rest, ValueOrKwargs};
use minijinja::{Environment, Error, Value as Jinja};
pub use patterns::PatternCache;

use super::operators::text_of;

pub fn install(environment: &mut Environment<'static>) {
    environment.add_filter("default", default);
    environment.add_filter("d", default);
    environment.add_filter("string", |value: &Jinja| Ok::<_, Error>(text_of(value)?.into_owned()));

    environment.add_filter("keys", collections::keys);
    environment.add_filter("values", collections::values);
    environment.add_filter("flatten", collections::flatten);
    environment.add_filter("pick", collections::pick);
    environment.add_filter("omit", collections::omit);
    environment.add_filter("merge", collections::merge);
    environment.add_filter("deep_merge", collections::deep_merge);

    environment.add_filter("to_yaml", formats::to_yaml);
    environment.add_filter("to_json", formats::to_json);
    environment.add_filter("tojson", formats::to_json);
    environment.add_filter("to_toml", formats::to_toml);
    environment.add_filter("from_json", formats::from_json);
    environment.add_filter("from_yaml", formats::from_yaml);

    environment.add_filter("regex_replace", patterns::replace);
    environment.add_filter("regex_search", patterns::search);
    environment.add_filter("matching", patterns::keep_matching);
    environment.add_test("matching", patterns::is_matching);

    environment.add_filter("dirname", text::dirname);
    environment.add_filter("basename", text::basename);
    environment.add_filter("base64", text::base64);
    environment.add_filter("sha256", text::sha256);
    environment.add_filter("shell_quote", text::shell_quote);
    environment.add_filter("systemd_quote", text::systemd_quote);

    environment.add_filter("version_compare", version::compare);
    environment.add_test("version_compare", |a: &Jinja, b: &Jinja, operator: &str| {
        Ok::<_, Error>(version::compare(a, b, Some(operator))?.is_true())
    });
}

/// Unlike minijinja's own, this also replaces null and, if asked, whatever else is false.
fn default(value: &Jinja, arguments: Rest<ValueOrKwargs>) -> Result<Jinja, Error> {
    let (other, also_false) = match arguments.into_values().as_slice() {
        [] => (Jinja::from(""), false),
        [other] => (other.clone(), false),
        [other, flag] if flag.is_kwargs() => (other.clone(), flag.get_attr("boolean")?.is_true()),
        [other, flag] => (other.clone(), flag.is_true()),
        _ => return Err(minijinja::ErrorKind::TooManyArguments.into()),
    };
    let is_missing = value.is_undefined() || value.is_none() || (also_false && !value.is_true());
    Ok(if is_missing { other } else { value.clone() })
}
