//! The `archive` of voxpupuli's module.

use cm_catalog::types::Kind;
use cm_diagnostic::Diagnostic;
use cm_ruby_library::shellwords;
use cm_value::Value;

use super::properties;
use super::source::{Source, Sources};
use crate::lower::lowering::{Given, Lowering};
use crate::lower::types::reading::{
    derive, flag, has_any, imply, invalid, items, keep_presence, provider, refusal,
};

/// The ends of file names, each with the commands that its bytes go through, and their options.
const UNPACKERS: [(&[&str], &[Program]); 8] = [
    (&[".tar"], &[("tar", "xf")]),
    (&[".tgz", ".tar.gz"], &[("tar", "xzf")]),
    (&[".tbz", ".tar.bz2"], &[("tar", "xjf")]),
    (&[".txz", ".tar.xz"], &[("unxz", "-dc"), ("tar", "xf")]),
    (&[".gz"], &[("gunzip", "-d")]),
    (&[".zip", ".war", ".jar"], &[("unzip", "-o")]),
    (&[".bz2"], &[("bunzip2", "-d")]),
    (&[".tar.Z"], &[("uncompress", "-c"), ("tar", "xf")]),
];

/// The options of curl and wget that ask for what cm does anyway.
const IDLE_OPTIONS: [&str; 9] =
    ["--fail", "--http1.1", "--location", "--quiet", "--silent", "-L", "-f", "-q", "-s"];

type Program = (&'static str, &'static str);

pub fn lower(lowering: &mut Lowering) -> Result<(), Diagnostic> {
    let path = lowering.resource.path();
    let title = properties::title(lowering)?;
    if keep_presence(lowering)? {
        lowering.ignore_the_rest();
        return lowering.declare(Kind::Archive, title);
    }
    provider(lowering, &["curl", "wget", "ruby"])?;
    // cm downloads beside the file. `proxy_type` means nothing without `proxy_server`, which is refused.
    lowering.ignore(&["temp_dir", "filename", "proxy_type"]);
    refuse_download_options(lowering)?;
    imply(lowering, "once", true);
    let credentials = [lowering.take("username"), lowering.take("password")];
    match either(lowering, "source", "url") {
        Some(given) => {
            let sources = Sources::read(lowering, given, false)?;
            match &sources.last {
                Source::Url(url) => set_url(lowering, "source", &sources.given, url, &credentials),
                _ => sources.set(lowering),
            }
        }
        None => imply(lowering, "source", path.clone()),
    }
    keep_checksum(lowering, &credentials)?;
    if let Some(creates) = lowering.take("creates") {
        // Of a list, the module looks only at the first.
        let value = items(&creates.value).first().map_or(Value::NULL, |first| (*first).clone());
        properties::set_path(lowering, "creates", Given { value, ..creates })?;
    }
    if let Some((true, extract)) = flag(lowering, "extract")? {
        keep_extraction(lowering, &extract, path)?;
    }
    lowering.ignore(&[
        "cleanup",
        "extract_command",
        "extract_flags",
        "extract_path",
        "target",
        "user",
        "group",
    ]);
    lowering.declare(Kind::Archive, title)
}

/// Takes an attribute that has a second name.
fn either<'a>(lowering: &mut Lowering<'a>, name: &str, other: &str) -> Option<Given<'a>> {
    let first = lowering.take(name);
    lowering.take(other).or(first)
}

fn refuse_download_options(lowering: &mut Lowering) -> Result<(), Diagnostic> {
    if let Some((true, given)) = flag(lowering, "allow_insecure")? {
        return Err(refusal(lowering, &given, "cannot be honoured: cm always checks certificates")
            .hint("add the server's CA to the node's trusted ones"));
    }
    for (name, hint) in [
        ("proxy_server", "set `https_proxy` in the agent's environment"),
        ("cookie", "let an `exec` download it"),
        ("headers", "let an `exec` download it"),
        ("download_options", "let an `exec` download it"),
    ] {
        let is_idle = |item: &Value| {
            item.as_str().is_some_and(|it| it.is_empty() || IDLE_OPTIONS.contains(&it))
        };
        if let Some(given) =
            lowering.take(name).filter(|it| !items(&it.value).into_iter().all(is_idle))
        {
            return Err(refusal(lowering, &given, "cannot be honoured").hint(hint));
        }
    }
    Ok(())
}

/// A URL that gets a password is secret.
fn set_url(
    lowering: &mut Lowering,
    name: &'static str,
    given: &Given,
    url: &str,
    [user, password]: &[Option<Given>; 2],
) {
    let (Some(_), Some((scheme, rest))) = (user, url.split_once("://")) else {
        return derive(lowering, name, given, url);
    };
    let [user, password] = [user, password].map(|part| {
        let text = part.as_ref().and_then(|it| it.value.scalar_text()).unwrap_or_default();
        let encoded = |byte: u8| match byte.is_ascii_alphanumeric() {
            true => char::from(byte).to_string(),
            false => format!("%{byte:02X}"),
        };
        text.bytes().map(encoded).collect::<String>()
    });
    derive(
        lowering,
        name,
        given,
        Value::from(format!("{scheme}://{user}:{password}@{rest}")).into_secret(),
    );
}

fn keep_checksum(
    lowering: &mut Lowering,
    credentials: &[Option<Given>; 2],
) -> Result<(), Diagnostic> {
    let mut verifies = !matches!(flag(lowering, "checksum_verify")?, Some((false, _)));
    let mut digest = lowering.take("checksum");
    // For the sake of an older module, `checksum` can be a flag too.
    if let Some(word) = digest.as_ref().and_then(|it| it.value.scalar_text())
        && matches!(&*word, "true" | "false" | "")
    {
        verifies &= word != "false";
        digest = None;
    }
    let digest = lowering.take("digest_string").or(digest);
    let url = either(lowering, "checksum_url", "digest_url");
    let Some(kind) = either(lowering, "checksum_type", "digest_type").filter(|_| verifies) else {
        return Ok(());
    };
    let algorithm = match kind.value.as_str() {
        Some("none") => return Ok(()),
        Some("sha2") => "sha256",
        Some(name @ ("sha1" | "sha256" | "sha384" | "sha512")) => name,
        _ => {
            return Err(invalid(lowering, &kind, "`sha1`, `sha256`, `sha384`, `sha512` or `none`"));
        }
    };
    match (digest, url) {
        (Some(given), _) => {
            let digits = given.value.scalar_text().unwrap_or_default();
            derive(lowering, "checksum", &given, format!("{algorithm}:{digits}"));
        }
        (None, Some(given)) => {
            let url = given.value.as_str().filter(|it| it.starts_with("http"));
            let url = url.ok_or_else(|| invalid(lowering, &given, "an `http(s):` URL"))?;
            set_url(lowering, "checksum_url", &given, url, credentials);
        }
        (None, None) => return Err(refusal(lowering, &kind, "needs `checksum` or `checksum_url`")),
    }
    Ok(())
}

fn keep_extraction(lowering: &mut Lowering, extract: &Given, path: &str) -> Result<(), Diagnostic> {
    let into = either(lowering, "extract_path", "target");
    let into = into.ok_or_else(|| refusal(lowering, extract, "needs an `extract_path`"))?;
    properties::set_path(lowering, "extract_path", into)?;
    lowering.keep(&["user", "group"]);
    // Without `creates`, only the saved file tells a later run that the work is done.
    if !matches!(flag(lowering, "cleanup")?, Some((false, _))) && has_any(lowering, &["creates"]) {
        imply(lowering, "cleanup", true);
    }
    let (file, flags) = (shellwords::escape(path), lowering.take("extract_flags"));
    let is_secret = flags.as_ref().is_some_and(|it| it.value.has_secret());
    let flags = flags.as_ref().map(|it| &it.value);
    let custom = lowering.take("extract_command");
    let command = match custom.as_ref().map(|it| (it, it.value.as_str())) {
        Some((_, Some(text))) if text.contains("%s") => {
            let parts: Vec<_> = text.split("%%").map(|part| part.replace("%s", &file)).collect();
            parts.join("%")
        }
        Some((_, Some(text))) => {
            // Without flags, the module passes this word.
            format!("{text} {} {file}", flags.and_then(Value::as_str).unwrap_or("undef"))
        }
        Some((given, None)) => return Err(invalid(lowering, given, "a string")),
        None => usual_command(path, &file, flags).ok_or_else(|| {
            refusal(lowering, extract, "needs an `extract_command` for a file of this name")
        })?,
    };
    let given = custom.as_ref().unwrap_or(extract);
    derive(lowering, "extract_command", given, Value::from(command).secret_if(is_secret));
    Ok(())
}

/// `flags` replaces the options of every program, or is a hash of them by program.
fn usual_command(path: &str, file: &str, flags: Option<&Value>) -> Option<String> {
    let (_, programs) =
        UNPACKERS.iter().find(|(ends, _)| ends.iter().any(|end| path.ends_with(end)))?;
    let command = |(index, (program, usual)): (usize, &Program)| {
        let key = if *program == "unzip" { "zip" } else { program };
        let options = match flags.filter(|_| *program != "uncompress") {
            Some(flags) => flags.get(key).unwrap_or(flags).as_str().unwrap_or_default(),
            None => usual,
        };
        format!("{program} {options} {}", if index == 0 { file } else { "-" })
    };
    Some(programs.iter().enumerate().map(command).collect::<Vec<_>>().join(" | "))
}
