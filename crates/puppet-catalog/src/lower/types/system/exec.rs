//! Puppet's `exec`.

use cm_catalog::attribute::program_of;
use cm_catalog::types::Kind;
use cm_diagnostic::Diagnostic;
use cm_value::Value;

use crate::lower::lowering::{Given, Lowering};
use crate::lower::types::files::properties::set_path;
use crate::lower::types::reading::{
    derive, imply, invalid, items, keep_flag, key, list, provider, refusal, texts,
};

/// Ruby starts a command that has none of these characters without a shell.
const SHELL_SYNTAX: &str = "*?{}[]<>()~&|\\$;'`\"\n#";
/// The programs of which a shell has its own, which take other arguments.
const BUILTINS: [&str; 5] = ["echo", "kill", "printf", "pwd", "test"];

/// How the commands of one resource are started.
#[derive(Clone, Copy)]
struct Starter {
    is_shell: bool,
    has_path: bool,
}

pub fn lower(lowering: &mut Lowering) -> Result<(), Diagnostic> {
    let is_shell = provider(lowering, &["posix", "shell"])? == Some("shell");
    let starter = Starter { is_shell, has_path: path(lowering)? };

    let command = key(lowering, "command").unwrap_or_else(|| Given {
        name: "command",
        value: lowering.resource.title_value(),
        position: lowering.resource.position,
    });
    let line = starter.line(lowering, &command, &command.value)?;
    if line.has_secret() || line.as_str() != Some(&lowering.resource.title) {
        lowering.set("command", line, command.position);
    }
    guards(lowering, starter, "unless", "unless_any")?;
    guards(lowering, starter, "onlyif", "onlyif_all")?;

    let is_refreshonly = keep_flag(lowering, "refreshonly")? == Some(true);
    if let Some(refresh) = lowering.take("refresh") {
        let line = starter.line(lowering, &refresh, &refresh.value)?;
        lowering.set("refresh", line, refresh.position);
    } else if !is_refreshonly {
        imply(lowering, "rerun", true);
    }

    if !is_shell && may_hide_a_missing_program(lowering) {
        imply(lowering, "check_programs", true);
    }

    environment(lowering)?;
    umask(lowering)?;
    seconds(lowering, "timeout")?;
    seconds(lowering, "try_sleep")?;
    for name in ["creates", "cwd"] {
        if let Some(given) = lowering.take(name) {
            set_path(lowering, name, given)?;
        }
    }
    lowering.keep(&["group", "logoutput", "returns", "tries", "user"]);
    lowering.declare(Kind::Exec, lowering.label())
}

impl Starter {
    /// One of the commands of an attribute, as cm is to run it.
    fn line(
        self,
        lowering: &mut Lowering,
        given: &Given,
        command: &Value,
    ) -> Result<Value, Diagnostic> {
        let words = items(command);
        let Some(first) = words.first().and_then(|word| word.as_str()) else {
            return Err(invalid(
                lowering,
                given,
                "a command, or a list of a program and its arguments",
            ));
        };
        let program = if command.as_array().is_some() { first } else { program_of(first) };
        if !self.is_shell && !self.has_path && !program.starts_with('/') {
            return Err(refusal(lowering, given, "does not name its program by an absolute path")
                .hint("give the program's whole path, or the directories to search as `path`"));
        }
        if given.name != "refresh" {
            require_programs(lowering, first);
        }
        let line = match command.as_str() {
            Some(text)
                if !self.is_shell
                    && BUILTINS.contains(&program)
                    && !text.contains(|it| SHELL_SYNTAX.contains(it))
                    && !command.has_secret() =>
            {
                list(text.split([' ', '\t']).filter(|word| !word.is_empty()))
            }
            Some(_) => return Ok(command.clone()),
            None => {
                let shell: &[&str] = if self.is_shell { &["/bin/sh", "-c"] } else { &[] };
                let shell = shell.iter().map(|word| Value::from(*word));
                shell.chain(words.into_iter().cloned()).collect()
            }
        };
        Ok(line.at(command.position()))
    }
}

/// Whether any line joins commands or redirects errors, so that its first program may fail unseen.
fn may_hide_a_missing_program(lowering: &Lowering) -> bool {
    let resource = lowering.resource;
    let is_line = |name: &str| ["command", "name", "onlyif", "refresh", "unless"].contains(&name);
    let given = resource.attributes.iter().filter(|it| is_line(&it.name));
    let mut lines = given.flat_map(|it| items(&it.value));
    let joins = |text: &str| text.contains(['|', '&', ';', '>', '\n']);
    joins(&resource.title) || lines.any(|line| line.as_str().is_none_or(joins))
}

/// A command comes after the file that any of its lines starts with.
fn require_programs(lowering: &mut Lowering, command: &str) {
    for line in command.lines().filter(|line| line.starts_with(['/', '"'])) {
        lowering.autorequire("file", program_of(line));
    }
}

/// Says whether there is a path.
fn path(lowering: &mut Lowering) -> Result<bool, Diagnostic> {
    let Some(given) = lowering.take("path") else { return Ok(false) };
    let parts =
        texts(lowering, &given)?.into_iter().flat_map(|it| it.trim_end_matches(':').split(':'));
    derive(lowering, "path", &given, list(parts));
    Ok(true)
}

/// To Puppet, each item of a list is a command of its own.
fn guards(
    lowering: &mut Lowering,
    starter: Starter,
    one: &'static str,
    several: &'static str,
) -> Result<(), Diagnostic> {
    let Some(given) = lowering.take(one) else { return Ok(()) };
    let commands = given.value.as_array().unwrap_or(std::slice::from_ref(&given.value));
    let lines = commands.iter().map(|command| starter.line(lowering, &given, command));
    let lines = lines.collect::<Result<Vec<_>, _>>()?;
    match &lines[..] {
        [] => {}
        [line] => lowering.set(one, line.clone(), given.position),
        _ => lowering.set(several, Value::from(lines).at(given.value.position()), given.position),
    }
    Ok(())
}

fn environment(lowering: &mut Lowering) -> Result<(), Diagnostic> {
    imply(lowering, "inherit_environment", true);
    let Some(given) = lowering.take("environment") else { return Ok(()) };
    let is_setting = |text: &&str| {
        let name = text.split_once('=').map_or("", |(name, _)| name);
        !name.is_empty() && name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_')
    };
    if !texts(lowering, &given)?.iter().all(is_setting) {
        return Err(refusal(lowering, &given, "has an item that is not `NAME=value`"));
    }
    let settings = list(items(&given.value).into_iter().cloned());
    lowering.set("environment", settings.at(given.value.position()), given.position);
    Ok(())
}

fn umask(lowering: &mut Lowering) -> Result<(), Diagnostic> {
    let Some(given) = lowering.take("umask") else { return Ok(()) };
    let Some(bits) = given.value.as_str().and_then(|it| u16::from_str_radix(it, 8).ok()) else {
        return Err(invalid(lowering, &given, "octal digits in quotes, such as '027'"));
    };
    derive(lowering, "umask", &given, format!("{bits:04o}"));
    Ok(())
}

/// cm counts whole seconds, so a fraction is rounded up.
fn seconds(lowering: &mut Lowering, name: &'static str) -> Result<(), Diagnostic> {
    let Some(given) = lowering.take(name) else { return Ok(()) };
    let text = items(&given.value).first().and_then(|first| first.scalar_text());
    let Some(number) =
        text.and_then(|it| it.trim().parse::<f64>().ok()).filter(|it| it.is_finite())
    else {
        return Err(invalid(lowering, &given, "a number of seconds"));
    };
    derive(lowering, name, &given, i64::from(number.ceil() as u32));
    Ok(())
}
