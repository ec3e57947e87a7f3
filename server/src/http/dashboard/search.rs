//! Finding nodes: by what is typed into one box, or by a resource.

use axum::http::StatusCode;
use cm_api::{NodeFilter, Reference};
use serde::Deserialize;
use serde_json::json;

use super::page::{Asked, Shown};
use super::session::Viewer;
use super::{State, overview};
use crate::http::body::Query;

pub const ROWS: u32 = 50;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Search {
    pub q: String,
    status: String,
    pub after: String,
}

/// Cuts a listing that was asked for one more than `rows`, and says whether there was more.
pub fn cut<T>(items: &mut Vec<T>, rows: u32) -> bool {
    let has_more = items.len() > rows as usize;
    items.truncate(rows as usize);
    has_more
}

pub async fn nodes(viewer: Viewer, server: State, search: Asked<Query<Search>>) -> Shown {
    let Query(Search { q, status, after }) = search?;
    let stale_before = server.settings.stale_before();
    let statuses = overview::statuses(&server.store.cohorts(stale_before).await?);
    let mut data = json!({"q": q, "status": status, "after": after, "statuses": statuses});
    match filter(&q, &status) {
        Ok(filter) => {
            let mut nodes = server.store.nodes(&filter, &after, ROWS + 1, stale_before).await?;
            let has_more = cut(&mut nodes, ROWS);
            let total = if has_more || !after.is_empty() {
                server.store.count_matching(&filter, stale_before).await?
            } else {
                nodes.len() as i64
            };
            (data["has_more"], data["total"]) = (has_more.into(), total.into());
            data["conditions"] = json!(filter.pairs());
            data["may_need_quotes"] = (!filter.facts.is_empty() && !filter.names.is_empty()).into();
            let rows = nodes.iter().map(super::node::summary);
            data["nodes"] = rows.collect();
            data["resources"] = filter.resources.iter().map(Reference::as_str).collect();
            Ok(viewer.sees("nodes", data))
        }
        Err(problem) => {
            data["problem"] = problem.into();
            Ok(viewer.sees("nodes", data).with_status(StatusCode::BAD_REQUEST))
        }
    }
}

#[derive(Deserialize)]
pub struct Holders {
    resource: Reference,
    #[serde(default)]
    after: String,
}

pub async fn resource(viewer: Viewer, server: State, asked: Asked<Query<Holders>>) -> Shown {
    const LATEST: u32 = 5;
    let Query(Holders { resource, after }) = asked?;
    let (mut holders, latest) = tokio::try_join!(
        server.store.nodes_with(&resource, &after, ROWS + 1),
        server.store.latest_changes_of(&resource, if after.is_empty() { LATEST } else { 0 }),
    )?;
    let has_more = cut(&mut holders, ROWS);
    let data = json!({"resource": resource.as_str(), "holders": holders, "latest": latest,
        "after": after, "has_more": has_more});
    Ok(viewer.sees("resource", data))
}

fn filter(text: &str, status: &str) -> Result<NodeFilter, String> {
    let mut filter = NodeFilter::default();
    for word in joined_at_signs(words(text)) {
        let (start, rest) =
            word.split_at(word.find([':', '[', '=', '!', '<', '>']).unwrap_or(word.len()));
        match rest.chars().next() {
            None if word.contains(['*', '?']) => filter.add("name", &word),
            None => filter.add("name", &format!("*{word}*")),
            Some('[') => filter.add("resource", &word),
            Some(':') if rest.starts_with("::") && word.ends_with(']') => {
                filter.add("resource", &word)
            }
            Some(':') if rest.starts_with("::") => filter.add("class", &word),
            Some(':') => filter.add(if start == "env" { "environment" } else { start }, &rest[1..]),
            Some(_) => filter.add("fact", &word),
        }?;
    }
    if !status.is_empty() {
        filter.statuses = vec![status.parse()?];
    }
    Ok(filter)
}

/// Makes one word of `cpus >= 8`. A sign that touches only its name, as in `rack=`, tests for the
/// empty text.
fn joined_at_signs(words: Vec<String>) -> Vec<String> {
    const SIGNS: [char; 4] = ['=', '!', '<', '>'];
    let (mut joined, mut awaits_value) = (Vec::<String>::new(), false);
    for word in words {
        let is_sign = word.trim_start_matches(SIGNS).is_empty();
        let is_open =
            is_sign || word.ends_with(['<', '>']) || word.ends_with("<=") || word.ends_with(">=");
        let is_open = is_open && !word.contains(':');
        match joined.last_mut() {
            Some(last) if awaits_value || word.starts_with(SIGNS) => last.push_str(&word),
            _ => joined.push(word),
        }
        awaits_value = is_open && !awaits_value;
    }
    joined
}

/// Spaces separate words, except in "quotes", where `\` escapes, and in a resource's brackets.
fn words(text: &str) -> Vec<String> {
    let (mut words, mut word) = (Vec::new(), String::new());
    let (mut is_quoted, mut depth, mut chars) = (false, 0_usize, text.chars());
    while let Some(c) = chars.next() {
        match c {
            '"' if depth == 0 => is_quoted = !is_quoted,
            '\\' if is_quoted => word.extend(chars.next()),
            _ if is_quoted => word.push(c),
            _ if c.is_whitespace() && depth == 0 => words.push(std::mem::take(&mut word)),
            _ => {
                depth = (depth + usize::from(c == '[')).saturating_sub(usize::from(c == ']'));
                word.push(c);
            }
        }
    }
    words.into_iter().chain([word]).filter(|word| !word.is_empty()).collect()
}

/// What to type for one condition.
pub fn term(value: &str, key: &str) -> String {
    if value.contains(|c: char| c.is_whitespace() || "\"[]".contains(c)) {
        format!("{key}:\"{}\"", value.replace('\\', "\\\\").replace('"', "\\\""))
    } else {
        format!("{key}:{value}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Vec<String> {
        let pairs = filter(text, "").unwrap().pairs();
        pairs.iter().map(|(key, value)| format!("{key} {value}")).collect()
    }

    #[test]
    fn each_kind_of_word_becomes_its_condition() {
        let typed =
            r#"web db? status:new env:test a::b mac=0:1 os="A B" Exec[a "b" [c]] s3::bucket[x]"#;
        let meant = [
            "name *web*",
            "name db?",
            "status new",
            "environment test",
            "class a::b",
            "fact mac=0:1",
            "fact os=A B",
            r#"resource Exec[a "b" [c]]"#,
            "resource S3::Bucket[x]",
        ];
        assert_eq!(read(typed), meant);
        assert!(filter("clas:nginx", "").unwrap_err().contains("`class`"));
    }

    #[test]
    fn a_term_is_read_back_whatever_it_holds() {
        let pieces = ["a", " ", "\"", "\\", "[", "]", "=", "\n"];
        for n in 0..pieces.len().pow(4) {
            let piece = |place| pieces[n / pieces.len().pow(place) % pieces.len()];
            let value: String = (0..4).map(piece).collect();
            assert_eq!(read(&term(&value, "failure")), [format!("failure {value}")]);
        }
    }
}
