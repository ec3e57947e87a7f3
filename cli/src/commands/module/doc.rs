//! `cm module doc`: a module's reference, from the parameters that the compiler checks.

use std::process::ExitCode;

use cm_compiler::describe::{Category, Definition, Fallback, Parameter};
use cm_diagnostic::Diagnostic;
use cm_value::yaml::Node;
use indexmap::IndexMap;

use super::local::{LocalModules, metadata};
use crate::failure::Outcome;
use crate::listing::{print, print_json};
use crate::target::RepoArgs;

/// Print a module's classes, defines and types with their parameters, in Markdown
#[derive(clap::Args)]
pub struct Args {
    /// The module [default: the only one]
    #[arg(value_name = "NAME")]
    name: Option<String>,
    #[command(flatten)]
    repo: RepoArgs,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(serde::Serialize)]
struct Description {
    name: String,
    version: Option<String>,
    summary: Option<String>,
    requires: IndexMap<String, String>,
    definitions: Vec<Definition>,
}

pub fn run(args: Args) -> Outcome {
    let sandboxes = LocalModules::find(&args.repo.dir)?.sandboxes(args.name.as_slice())?;
    let [sandbox] = &sandboxes[..] else {
        let names: Vec<&str> = sandboxes.iter().map(|it| it.name.as_str()).collect();
        let error = Diagnostic::error("there are several modules here");
        return Err(error.hint(format!("name one of {}", names.join(", "))).into());
    };
    let Some(snapshot) = sandbox.validated() else { return Ok(ExitCode::from(2)) };
    let metadata = metadata(sandbox.module_dir())?;
    let field = |key| metadata.as_ref()?.get(key).filter(|node| !node.is_null());
    let text = |node: &Node| Some(node.as_text()?.trim().to_owned());
    let requires = field("requires").and_then(Node::as_mapping).unwrap_or_default().iter();
    let module = Description {
        name: sandbox.name.clone(),
        version: field("version").and_then(text),
        summary: field("summary").and_then(text),
        requires: requires.filter_map(|it| Some((it.key.to_string(), text(&it.value)?))).collect(),
        definitions: snapshot.describe(&sandbox.name),
    };
    if args.json { print_json(&module) } else { print(&page(&module)) }
}

fn page(module: &Description) -> String {
    let version = module.version.iter().map(|version| format!(" {version}"));
    let mut blocks = vec![format!("# {}{}", module.name, String::from_iter(version))];
    blocks.extend(module.summary.clone());
    let requires: Vec<String> =
        module.requires.iter().map(|(name, versions)| format!("`{name}` {versions}")).collect();
    if !requires.is_empty() {
        blocks.push(format!("Requires {}.", requires.join(", ")));
    }
    module.definitions.iter().for_each(|definition| section(definition, &mut blocks));
    blocks.join("\n\n") + "\n"
}

fn section(definition: &Definition, blocks: &mut Vec<String>) {
    let (kind, noun) = match definition.kind {
        Category::Class => ("Class", "Parameter"),
        Category::Define => ("Define", "Parameter"),
        Category::Type => ("Type", "Attribute"),
    };
    blocks.push(format!("## {kind} `{}`", definition.name));
    blocks.extend(definition.summary.clone());
    let rows = definition.parameters.iter().map(|parameter| {
        let Parameter { name, r#type, .. } = parameter;
        [code(name), code(r#type), default(parameter), meaning(definition, parameter)]
    });
    blocks.extend(table([noun, "Type", "Default", "Meaning"], rows));
    let rows = definition.aliases.iter().map(|(name, r#type)| [code(name), code(r#type)]);
    blocks.extend(table(["Alias", "Stands for"], rows));
}

fn default(parameter: &Parameter) -> String {
    let shown = |Fallback { value, file }: &Fallback| {
        let value = code(&value.as_str().map_or_else(|| value.to_string(), String::from));
        file.iter().fold(value, |value, file| format!("{value} in {file}"))
    };
    match &parameter.defaults[..] {
        [] if parameter.required => "Required".into(),
        [] => "None".into(),
        defaults => defaults.iter().map(shown).collect::<Vec<_>>().join("; "),
    }
}

fn meaning(definition: &Definition, parameter: &Parameter) -> String {
    let usual_key = format!("{}::{}", definition.name, parameter.name);
    let key = parameter.key.iter().filter(|key| **key != usual_key);
    let key = key.map(|key| format!("Read from the Hiera key `{key}`."));
    let merge = parameter.merge.iter().map(|merge| format!("Merge: {}.", code(merge)));
    parameter.doc.iter().cloned().chain(key).chain(merge).collect::<Vec<_>>().join(" ")
}

fn code(text: &str) -> String {
    match text {
        "" => "`\"\"`".into(),
        _ if text.contains('`') => format!("`` {text} ``"),
        _ => format!("`{text}`"),
    }
}

/// Returns `None` if the table would have no rows.
fn table<const N: usize>(
    head: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Option<String> {
    let cell =
        |text: String| text.split_whitespace().collect::<Vec<_>>().join(" ").replace('|', "\\|");
    let rows: String = rows.map(|row| format!("\n| {} |", row.map(cell).join(" | "))).collect();
    if rows.is_empty() {
        return None;
    }
    Some(format!("| {} |\n{}|{rows}", head.join(" | "), "|---".repeat(N)))
}
