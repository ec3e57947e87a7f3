//! The functions that read or render a module's file.

use std::sync::Arc;

use cm_diagnostic::Diagnostic;
use cm_lookup::{Content, File};
use cm_puppet_functions::{Context, Outcome};
use cm_puppet_value::flatten;
use cm_value::{Kind, Secrets, Value};

use super::{Arguments, Caller};
use crate::code::{ENVIRONMENTS_DIR, Folder};
use crate::evaluate::Evaluator;

pub fn epp(caller: &Caller, arguments: Arguments) -> Outcome {
    caller.evaluator.epp(name(arguments, 0)?, arguments.optional_hash(1)?, caller.scope)
}

pub fn inline_epp(caller: &Caller, arguments: Arguments) -> Outcome {
    arguments.text(0)?;
    let (source, parameters) = (&arguments.values[0], arguments.optional_hash(1)?);
    guarding_secret(source, caller.evaluator.inline_epp(source, parameters, caller.scope))
}

/// An error would quote the code of a template, which may be part of a password that has `<%` in it.
pub fn guarding_secret(source: &Value, rendered: Outcome) -> Outcome {
    if rendered.is_err() && source.has_secret() {
        cm_compiler_core::meter::check()?;
        let error = Diagnostic::error("this template fails, and its text is secret");
        return Err(error
            .masked()
            .hint("keep the secret out of its text, and read it from a variable")
            .into());
    }
    rendered
}

/// Gives the first of the files that exists. Bytes that are no text can still be a file's content.
pub fn file(caller: &Caller, arguments: Arguments) -> Outcome {
    for index in 0..arguments.values.len() {
        let name = name(arguments, index)?;
        if name == "/dev/null" {
            return Ok("".into());
        }
        if let Some(file) = caller.evaluator.module_file(name, Folder::Files)? {
            let bytes = caller.evaluator.bytes(&file)?;
            return Ok(std::str::from_utf8(&bytes)
                .map_or_else(|_| Value::new(Kind::Binary(bytes.clone())), Value::from));
        }
    }
    Err(caller.evaluator.no_such_file(name(arguments, 0)?, Folder::Files).into())
}

pub fn binary_file(caller: &Caller, arguments: Arguments) -> Outcome {
    let (evaluator, name) = (caller.evaluator, name(arguments, 0)?);
    let file = evaluator
        .module_file(name, Folder::Files)?
        .ok_or_else(|| evaluator.no_such_file(name, Folder::Files))?;
    let bytes = evaluator.bytes(&file)?;
    let is_key =
        std::str::from_utf8(&bytes).is_ok_and(cm_diagnostic::private_key::holds_private_key);
    Ok(Value::new(Kind::Binary(bytes)).secret_if(is_key))
}

pub fn find_file(caller: &Caller, arguments: Arguments) -> Outcome {
    caller.first_path(arguments, |name| caller.existing_path(name, Folder::Files))
}

pub fn find_template(caller: &Caller, arguments: Arguments) -> Outcome {
    caller.first_path(arguments, |name| caller.existing_path(name, Folder::Templates))
}

pub fn module_directory(caller: &Caller, arguments: Arguments) -> Outcome {
    caller.first_path(arguments, |name| {
        caller.evaluator.compilation.recorder.module(name);
        Ok(caller.evaluator.code.tree.modules()?.get(name).cloned())
    })
}

pub fn generate(_: &Caller, _: Arguments) -> Outcome {
    Err(Diagnostic::error("`generate` is not supported, as a compile runs no program")
        .hint("put the result in Hiera, or run the program on the node with an `exec`")
        .into())
}

/// The name of a file or a type shows in errors, so it cannot be secret.
pub fn name(arguments: Arguments<'_>, index: usize) -> Result<&str, Diagnostic> {
    match arguments.get(index) {
        Some(value) if value.has_secret() => {
            Err(arguments.wrong(index, "a name that is no secret"))
        }
        _ => arguments.text(index),
    }
}

impl Caller<'_> {
    /// Gives the first path that is found, as an absolute one that other functions take.
    fn first_path(
        &self,
        arguments: Arguments,
        find: impl Fn(&str) -> Result<Option<String>, Diagnostic>,
    ) -> Outcome {
        let values = flatten(arguments.values);
        for index in 0..values.len() {
            if let Some(path) = find(name(Arguments { values: &values, ..arguments }, index)?)? {
                let environment = self.variable("::environment")?.unwrap_or(Value::NULL);
                return Ok(format!(
                    "{ENVIRONMENTS_DIR}/{}/{path}",
                    environment.to_text(Secrets::Show)
                )
                .into());
            }
        }
        Ok(Value::NULL)
    }

    fn existing_path(&self, name: &str, folder: Folder) -> Result<Option<String>, Diagnostic> {
        let (evaluator, tree) = (self.evaluator, &self.evaluator.code.tree);
        let is_file = evaluator.module_file(name, folder)?.is_some();
        Ok(evaluator.code.path_of(name, folder)?.filter(|path| is_file || tree.is_dir(path)))
    }
}

impl Evaluator {
    pub(in crate::evaluate) fn template_file(&self, name: &str) -> Result<Arc<File>, Diagnostic> {
        self.module_file(name, Folder::Templates)?
            .ok_or_else(|| self.no_such_file(name, Folder::Templates))
    }

    /// Finds a file, and notes that the node uses its module whether or not it is there.
    pub(super) fn module_file(
        &self,
        name: &str,
        folder: Folder,
    ) -> Result<Option<Arc<File>>, Diagnostic> {
        let recorder = &self.compilation.recorder;
        recorder.module(name.split('/').next().unwrap_or(name));
        let Some(path) = self.code.path_of(name, folder)? else { return Ok(None) };
        let may_be_in_another_module = name.starts_with('/') || name.contains("..");
        if may_be_in_another_module && let Some((module, _)) = self.code.tree.module_of(&path) {
            recorder.module(module);
        }
        self.code.tree.file(&path)
    }

    pub(super) fn bytes(&self, file: &File) -> Result<Arc<[u8]>, Diagnostic> {
        self.note_file(file.name());
        match file.content() {
            Content::Memory(bytes) => {
                self.compilation.budget.render(bytes.len()).map(|()| bytes.clone())
            }
            Content::Disk(_) => Err(Diagnostic::error(format!(
                "{} is too large to be read into a catalog",
                file.name()
            ))
            .hint("give it as `source => 'puppet:///modules/…'`")),
        }
    }

    fn no_such_file(&self, name: &str, folder: Folder) -> Diagnostic {
        let what = if let Folder::Files = folder { "file" } else { "template" };
        let error = Diagnostic::error(format!("there is no {what} `{name}`"));
        match self.code.path_of(name, folder) {
            Ok(Some(path)) => error.note(format!("it would be {path}")),
            _ => error.hint(format!("write `module/name` for `name` in a module's {what}s/")),
        }
    }
}
