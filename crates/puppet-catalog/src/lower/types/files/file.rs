//! Puppet's `file`.

use cm_catalog::types::Kind;
use cm_compiler_core::files::{Found, ServedFile};
use cm_diagnostic::Diagnostic;
use cm_ruby_library::path::cleanpath;

use super::glob;
use super::properties::{self, Permissions};
use super::source::{Source, Sources};
use crate::lower::lowering::{Given, Lowering};
use crate::lower::types::reading::{
    derive, flag, has_any, imply, invalid, keep_flag, list, property, provider, refusal, texts,
};

#[derive(Clone, Copy, PartialEq)]
enum Ensure {
    /// Only what is there already is managed.
    NotGiven,
    Present,
    File,
    Directory,
    Link,
    Absent,
}

/// What the attributes that have been taken so far mean for the others.
struct Declared {
    ensure: Ensure,
    replaces: bool,
    forces: bool,
    follows_links: bool,
    /// The value of `recurse`, unless it is false.
    recurse: Option<&'static str>,
}

pub fn lower(lowering: &mut Lowering) -> Result<(), Diagnostic> {
    if is_only_the_root(lowering) {
        lowering.ignore_the_rest();
        return Ok(());
    }
    let title = properties::title(lowering)?;
    provider(lowering, &["posix"])?;
    // cm stages new content beside the file, under a name that no glob picks up.
    lowering.take("staging_location");
    properties::keep_history(lowering)?;
    let (ensure, target) = ensure_and_target(lowering)?;
    let (content, source) = (property(lowering, "content")?, lowering.take("source"));
    if let (Some(one), Some(other), _) | (Some(one), _, Some(other)) | (_, Some(one), Some(other)) =
        (&content, &source, &target)
    {
        return Err(refusal(lowering, other, &format!("cannot be given with `{}`", one.name)));
    }
    let force = flag(lowering, "force")?;
    if let Some((true, given)) = &force {
        derive(lowering, "force", given, true);
    }
    let declared = Declared {
        ensure,
        replaces: keep_flag(lowering, "replace")? != Some(false),
        forces: matches!(force, Some((true, _))),
        follows_links: word(lowering, "links", &["manage", "follow"])? == Some("follow"),
        recurse: word(lowering, "recurse", &["true", "false", "remote"])?
            .filter(|it| *it != "false"),
    };
    if declared.follows_links && !matches!(ensure, Ensure::Link | Ensure::Absent) {
        imply(lowering, "links", "follow_if_right");
    }
    match (ensure, source, target) {
        (Ensure::Absent, ..) if declared.replaces => absent(lowering, &declared)?,
        // With `replace => false`, Puppet removes nothing.
        (Ensure::Absent, ..) => {
            without_source(lowering, &Declared { ensure: Ensure::NotGiven, ..declared }, None)?
        }
        (_, Some(source), _) => copy(lowering, &declared, source)?,
        (_, _, Some(target)) => link(lowering, &declared, target)?,
        _ => without_source(lowering, &declared, content)?,
    }
    // Each of these that is still here has no meaning for this kind of path, in Puppet too.
    lowering.ignore(&[
        "checksum",
        "checksum_value",
        "ignore",
        "max_files",
        "purge",
        "recurselimit",
        "source_permissions",
        "sourceselect",
        "validate_cmd",
        "validate_replacement",
    ]);
    lowering.declare(Kind::File, title)
}

/// Whether the resource says no more than that `/` is a directory.
fn is_only_the_root(lowering: &Lowering) -> bool {
    let says_nothing = |it: &crate::Attribute| match (&*it.name, it.value.as_str()) {
        ("ensure", Some("directory" | "present")) | ("path", Some("/")) => true,
        (name, _) => it.value.is_null() || name == "backup" || crate::is_metaparameter(name),
    };
    &*lowering.resource.title == "/" && lowering.resource.attributes.iter().all(says_nothing)
}

fn word(
    lowering: &mut Lowering,
    name: &str,
    words: &[&'static str],
) -> Result<Option<&'static str>, Diagnostic> {
    let Some(given) = lowering.take(name) else { return Ok(None) };
    let text = given.value.scalar_text();
    let found = words.iter().find(|word| text.as_deref() == Some(word));
    let expected = || invalid(lowering, &given, &format!("`{}`", words.join("` or `")));
    found.map(|word| Some(*word)).ok_or_else(expected)
}

fn ensure_and_target<'a>(
    lowering: &mut Lowering<'a>,
) -> Result<(Ensure, Option<Given<'a>>), Diagnostic> {
    let target = property(lowering, "target")?.filter(|it| it.value.as_str() != Some("notlink"));
    let Some(given) = property(lowering, "ensure")? else { return Ok((Ensure::NotGiven, target)) };
    let ensure = match given.value.scalar_text().as_deref() {
        Some("present") => Ensure::Present,
        Some("file") => Ensure::File,
        Some("directory") => Ensure::Directory,
        Some("link") => Ensure::Link,
        Some("absent" | "false") => Ensure::Absent,
        Some(text) if !text.is_empty() && given.value.as_str().is_some() => {
            let target =
                target.unwrap_or(Given { name: "target", value: given.value.clone(), ..given });
            return Ok((Ensure::Link, Some(target)));
        }
        _ => return Err(invalid(lowering, &given, "a kind of file, `absent`, or a link's target")),
    };
    Ok((ensure, target))
}

fn absent(lowering: &mut Lowering, declared: &Declared) -> Result<(), Diagnostic> {
    properties::ignore_permissions(lowering);
    imply(lowering, "ensure", "absent");
    if !declared.forces {
        imply(lowering, "keep_other_kinds", true);
        // The directory stays, and `purge` can still empty it.
        keep_recursion(lowering, declared, false)?;
    }
    Ok(())
}

fn link(lowering: &mut Lowering, declared: &Declared, target: Given) -> Result<(), Diagnostic> {
    if matches!(declared.ensure, Ensure::File | Ensure::Directory) {
        return Err(refusal(lowering, &target, "is only for a link").hint("give `ensure => link`"));
    } else if declared.recurse.is_some() {
        return Err(refusal(
            lowering,
            &target,
            "with `recurse` makes a tree of links, which cm cannot do",
        ));
    }
    let permissions = properties::keep_permissions(lowering)?;
    keep_what_is_not_replaced(lowering, declared, &permissions);
    if let Some(path) = target.value.as_str().filter(|it| it.starts_with('/')) {
        lowering.autorequire("file", &cleanpath(path)?);
    }
    imply(lowering, "ensure", "link");
    lowering.set("target", target.value, target.position);
    Ok(())
}

/// Puppet sets the owner and mode also of what `replace => false` leaves in the way.
fn keep_what_is_not_replaced(
    lowering: &mut Lowering,
    declared: &Declared,
    permissions: &Permissions,
) {
    if !declared.replaces && permissions.has_any {
        imply(lowering, "keep_other_kinds", true);
    }
}

fn without_source(
    lowering: &mut Lowering,
    declared: &Declared,
    content: Option<Given>,
) -> Result<(), Diagnostic> {
    let permissions = properties::keep_permissions(lowering)?;
    let content = content.filter(|_| declared.ensure != Ensure::Directory);
    let may_be_any_kind = match (declared.ensure, &content) {
        (Ensure::Present, Some(_)) => true,
        (Ensure::NotGiven | Ensure::Present, None) => declared.recurse.is_some(),
        _ => false,
    };
    if may_be_any_kind {
        imply(lowering, "keep_other_kinds", true);
    } else {
        keep_what_is_not_replaced(lowering, declared, &permissions);
    }
    let is_file = declared.ensure == Ensure::File || content.is_some() && !may_be_any_kind;
    let purges = !is_file && keep_recursion(lowering, declared, false)?;
    match declared.ensure {
        Ensure::NotGiven if content.is_none() => imply(lowering, "create", false),
        Ensure::File if content.is_none() => imply(lowering, "ensure", "file"),
        Ensure::Link => imply(lowering, "ensure", "link"),
        Ensure::Directory => {
            imply(lowering, "ensure", "directory");
            // Puppet would also replace the link to a directory that is purged, and so hide its data.
            if !declared.forces && !purges {
                imply(lowering, "replace_link", true);
            }
        }
        _ => {}
    }
    let Some(content) = content else { return Ok(()) };
    if content.value.as_str().is_some_and(names_a_backup) {
        return Err(refusal(
            lowering,
            &content,
            "is a checksum, for which Puppet reads a filebucket",
        )
        .hint("give the content itself"));
    }
    if content.value.has_secret() && !permissions.has_whole_mode {
        imply(lowering, "new_mode", "0644");
    }
    lowering.set("content", content.value, content.position);
    properties::keep_validation(lowering)
}

fn names_a_backup(content: &str) -> bool {
    let starts = ["{md5}", "{sha1}", "{sha224}", "{sha256}", "{sha384}", "{sha512}"];
    content.starts_with('{') && starts.iter().any(|start| content.starts_with(start))
}

/// A copy is of the kind that its source is, whatever `ensure` says.
fn copy<'a>(
    lowering: &mut Lowering<'a>,
    declared: &Declared,
    source: Given<'a>,
) -> Result<(), Diagnostic> {
    let selects_all = word(lowering, "sourceselect", &["first", "all"])? == Some("all");
    let sources = Sources::read(lowering, source, selects_all && declared.recurse.is_some())?;
    let permissions = properties::keep_permissions(lowering)?;
    let served = match &sources.last {
        Source::Module(_, Found::File(file)) if !sources.reads_the_node() => Some(*file),
        _ => None,
    };
    let is_tree = matches!(sources.last, Source::Module(_, Found::Directory(_)));
    let may_be_directory = is_tree || sources.reads_the_node();
    let is_pinned = keep_checksum(lowering, served)?;
    // With a checksum, Puppet does not ask what kind the source is.
    if is_pinned && declared.ensure == Ensure::NotGiven {
        imply(lowering, "create", false);
    }
    if is_pinned && matches!(declared.ensure, Ensure::NotGiven | Ensure::Present) {
        imply(lowering, "keep_other_kinds", true);
    } else {
        keep_what_is_not_replaced(lowering, declared, &permissions);
    }
    if may_be_directory && !is_pinned {
        keep_recursion(lowering, declared, true)?;
    }
    if is_tree && declared.recurse.is_none() && !sources.reads_the_node() {
        imply(lowering, "ensure", "directory");
        return Ok(());
    }
    if sources.reads_the_node() {
        let follows = declared.follows_links || is_pinned;
        imply(lowering, "source_links", if follows { "follow" } else { "manage" });
    }
    keep_source_permissions(lowering, declared, &sources, served, &permissions)?;
    sources.set(lowering);
    properties::keep_validation(lowering)
}

/// Gives whether `checksum_value` is given.
fn keep_checksum(lowering: &mut Lowering, served: Option<&ServedFile>) -> Result<bool, Diagnostic> {
    let kind = lowering.take("checksum");
    let kind_is = |names: &[&str]| {
        kind.as_ref().filter(|it| names.contains(&it.value.as_str().unwrap_or_default()))
    };
    if let Some(kind) = kind_is(&["mtime", "ctime", "none"]) {
        return Err(refusal(lowering, kind, "cannot be honoured: cm always compares the content")
            .hint("remove it, or give `replace => false` to keep a file that has been edited"));
    }
    let Some(given) = property(lowering, "checksum_value")? else { return Ok(false) };
    if kind.is_some() && kind_is(&["sha256"]).is_none() {
        return Err(
            refusal(lowering, &given, "must be a SHA-256").hint("give `checksum => sha256`")
        );
    }
    match served {
        None => lowering.set("checksum_value", given.value, given.position),
        Some(file) if given.value.as_str() == Some(&file.blob.sha256.to_string()) => {}
        Some(file) => {
            return Err(refusal(lowering, &given, &format!("is not that of {}", file.name())));
        }
    }
    Ok(true)
}

fn keep_source_permissions(
    lowering: &mut Lowering,
    declared: &Declared,
    sources: &Sources,
    served: Option<&ServedFile>,
    permissions: &Permissions,
) -> Result<(), Diagnostic> {
    let choice = word(lowering, "source_permissions", &["ignore", "use", "use_when_creating"])?;
    let Some(choice) = choice.filter(|it| *it != "ignore") else {
        if !permissions.has_whole_mode && served.is_none_or(ServedFile::is_secret) {
            imply(lowering, "new_mode", "0644");
        }
        if declared.recurse.is_some() && served.is_none() {
            imply(lowering, "source_permissions", "ignore");
        }
        return Ok(());
    };
    let has_owners = has_any(lowering, &["owner"]) && has_any(lowering, &["group"]);
    if !matches!(sources.last, Source::Node(_)) && !has_owners {
        let problem = "has no owner or group for `source_permissions` to copy";
        return Err(refusal(lowering, &sources.given, problem).hint("give `owner` and `group`"));
    }
    match served {
        Some(_) if permissions.has_mode => {}
        Some(file) => {
            let name = if choice == "use" { "mode" } else { "new_mode" };
            imply(lowering, name, if file.is_executable() { "0755" } else { "0644" });
        }
        None => imply(lowering, "source_permissions", choice),
    }
    Ok(())
}

/// Gives whether the resource purges.
fn keep_recursion(
    lowering: &mut Lowering,
    declared: &Declared,
    has_source: bool,
) -> Result<bool, Diagnostic> {
    let Some(recurse) = declared.recurse else { return Ok(false) };
    if recurse == "remote" && !has_source {
        if declared.ensure == Ensure::Absent || has_any(lowering, &["source"]) {
            return Ok(false);
        }
        let shown = lowering.catalog.shown(lowering.id);
        return Err(Diagnostic::error(format!("`recurse => remote` of {shown} needs a `source`")));
    }
    imply(lowering, "recurse", recurse);
    lowering.keep(&["recurselimit"]);
    let is_a_limit = |it: &Given| !matches!(it.value.scalar_text().as_deref(), Some("0" | "-1"));
    if let Some(given) = lowering.take("max_files").filter(is_a_limit) {
        lowering.set("max_files", given.value, given.position);
    }
    if let Some(given) = lowering.take("ignore").filter(|it| it.value.as_bool() != Some(false)) {
        let patterns = list(texts(lowering, &given)?.into_iter().map(glob::to_regex));
        derive(lowering, "ignore_matching", &given, patterns);
    }
    // Puppet purges only what it has listed on the node, and may replace.
    match flag(lowering, "purge")? {
        Some((true, given)) if recurse == "true" && declared.replaces => {
            derive(lowering, "purge", &given, true);
            Ok(true)
        }
        _ => Ok(false),
    }
}
