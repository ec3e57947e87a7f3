//! A `concat` and its fragments become one `file`.

use cm_catalog::Resource;
use cm_catalog::types::{
    Attributes, Concat, ConcatFormat, ContentPart, Fragment, FragmentOrder, Kind,
};
use cm_diagnostic::Diagnostic;
use foldhash::HashMap;

use super::{Part, merge};
use crate::limits::ERRORS;
use crate::link::Draft;
use crate::meter;

const DEFAULT_ORDER: &str = "10";

/// The indexes of each concat's fragments.
pub fn fragments_by_target(
    draft: &Draft,
    errors: &mut Vec<Diagnostic>,
) -> HashMap<usize, Vec<usize>> {
    let mut by_target: HashMap<usize, Vec<usize>> = HashMap::default();
    for (index, declared) in draft.resources.iter().enumerate() {
        if errors.len() >= ERRORS || meter::has_run_out() {
            break;
        }
        let Some(target) = as_fragment(&declared.resource).and_then(|it| it.target.clone()) else {
            continue;
        };
        match draft.find_resource(Kind::Concat, &target.into()) {
            _ if declared.resource.is_sensitive("target") => errors.push(
                Diagnostic::error("a fragment's `target` cannot be secret").at(declared.position),
            ),
            Ok(concat) => by_target.entry(concat).or_default().push(index),
            Err(error) => errors.push(error.at(declared.position)),
        }
    }
    by_target
}

pub fn file(
    whole: &Resource,
    concat: &Concat,
    fragments: &[usize],
    draft: &Draft,
) -> Result<Part, Diagnostic> {
    let resources = fragments.iter().map(|index| &draft.resources[*index].resource);
    let mut fragments: Vec<_> = resources.filter_map(|it| Some((it, as_fragment(it)?))).collect();
    fragments.sort_by_key(|(it, fragment)| rank(concat.order, fragment, &it.title));
    // The text is copied once more, into the attribute.
    let bytes: usize =
        fragments.iter().map(|(_, it)| it.content.as_deref().map_or(0, str::len) + 1).sum();
    meter::make_room(2 * bytes)?;
    let format = concat.format.filter(|format| *format != ConcatFormat::Plain);
    let reading = fragments.iter().find(|(_, it)| it.files().next().is_some());
    let (attribute, file) = match (reading, format) {
        (Some((fragment, _)), _) if format.is_some() || concat.create_empty_file == Some(false) => {
            return Err(Diagnostic::error(format!(
                "{fragment} reads a file on the node, so {whole} can have neither a `format` nor \
                 `create_empty_file: false`"
            )));
        }
        (Some(_), _) => ("content_parts", concat.file(None, Some(parts(concat, &fragments)))),
        (None, Some(format)) => {
            let merged = merge::document(format, concat.first_wins == Some(true), &fragments)?;
            ("content", concat.file(Some(merged.into()), None))
        }
        (None, None) => ("content", concat.file(Some(joined(concat, &fragments).into()), None)),
    };
    let mut sensitive = whole.sensitive.clone();
    let has_secret = |it: &Resource| {
        ["content", "source", "preferred_sources"].iter().any(|name| it.is_sensitive(name))
    };
    if fragments.iter().any(|(it, _)| has_secret(it)) {
        sensitive.push(attribute);
    }
    sensitive.retain(|name| Kind::File.spec(name).is_some());
    Ok(Part { title: whole.title.clone(), attributes: file.into(), sensitive })
}

/// Numbers sort before words.
type Key<'a> = Result<i64, &'a str>;

fn rank<'a>(by: Option<FragmentOrder>, fragment: &'a Fragment, title: &'a str) -> [Key<'a>; 2] {
    let order = fragment.order.as_deref().unwrap_or(DEFAULT_ORDER);
    let by_value = |text: &'a str| text.parse::<i64>().map_err(|_| text);
    match by {
        None => [by_value(order), Err(title)],
        Some(FragmentOrder::Numeric) => [by_value(order), by_value(title)],
        Some(FragmentOrder::Alpha) => [Err(order), Err(title)],
    }
}

fn joined(concat: &Concat, fragments: &[(&Resource, &Fragment)]) -> String {
    let texts = fragments.iter().map(|(_, it)| it.content.as_deref().unwrap_or_default());
    let mut content = String::with_capacity(texts.clone().map(|text| text.len() + 1).sum());
    for text in texts {
        content.push_str(text);
        if concat.ensure_newline == Some(true) && !text.is_empty() && !text.ends_with('\n') {
            content.push('\n');
        }
    }
    content
}

fn parts(concat: &Concat, fragments: &[(&Resource, &Fragment)]) -> Vec<ContentPart> {
    let part = |(_, fragment): &(&Resource, &Fragment)| {
        let (files, content) =
            (Vec::from_iter(fragment.files().cloned()), fragment.content.clone());
        let is_empty = files.is_empty() && content.as_deref() == Some("");
        let ensure_newline = concat.ensure_newline == Some(true) && !is_empty;
        ContentPart { files, content, ensure_newline }
    };
    fragments.iter().map(part).collect()
}

fn as_fragment(resource: &Resource) -> Option<&Fragment> {
    if let Attributes::Fragment(fragment) = &resource.attributes { Some(fragment) } else { None }
}
