//! The functions of stdlib that ask about modules, their files and their functions.

use cm_diagnostic::Diagnostic;
use cm_lookup::{File, decode};
use cm_puppet_functions::stdlib::{Api, Format, read_or_default};
use cm_puppet_functions::{Context, Interrupt, Outcome};
use cm_puppet_value::compare::is_true;
use cm_value::{Map, Secrets, Value};

use super::super::files::{module_directory, name};
use super::super::{Arguments, Caller};
use crate::code::Folder;
use crate::evaluate::fail;
use crate::program::DefinitionKind;

/// The functions that Puppet itself has in the legacy API, if only as a placeholder.
pub const LEGACY_CORE: &str = "alert assert_type binary_file break contain create_resources crit debug \
    defined dig digest each emerg epp err fail file filter find_file fqdn_rand generate hiera \
    hiera_array hiera_hash hiera_include include info inline_epp inline_template lest lookup map \
    match md5 new next notice realize reduce regsubst require return reverse_each scanf sha1 \
    sha256 shellquote slice split sprintf step strftime tag tagged template then type versioncmp \
    warning with";

pub fn assert_private(caller: &Caller, arguments: Arguments, _: Api) -> Outcome {
    if caller.variable("module_name")? == caller.variable("caller_module_name")? {
        return Ok(Value::NULL);
    }
    if let Some(message) = arguments.get(0).filter(|it| it.as_str().is_some()) {
        return fail(message.to_text(Secrets::Redact));
    }
    let scopes = caller.evaluator.scopes.borrow();
    let Some(definition) = &scopes[caller.scope].definition else {
        return fail("`assert_private` must stand in a class or a define");
    };
    let (kind, name, module) = (definition.kind.word(), &definition.name, &definition.module);
    let error = Diagnostic::error(format!("the {kind} `{name}` is private"));
    Err(error.hint(format!("only the module `{module}` may use it")).into())
}

pub fn is_function_available(caller: &Caller, arguments: Arguments, _: Api) -> Outcome {
    Ok(arguments.text(0).is_ok_and(|name| caller.has_legacy_function(name)).into())
}

pub fn has_function(caller: &Caller, arguments: Arguments, _: Api) -> Outcome {
    let name = name(arguments, 0)?.trim_start_matches("::").to_lowercase();
    if name.is_empty() {
        return Err(arguments.wrong(0, "the name of a function").into());
    }
    Ok(Value::from(
        cm_puppet_functions::core(&name).is_some()
            || super::super::of_compile(&name).is_some()
            || LEGACY_CORE.split(' ').any(|own| own == name)
            || caller.evaluator.definition(DefinitionKind::Function, &name)?.is_some()
            || !caller.apis_of(&name).is_empty(),
    ))
}

pub fn get_module_path(caller: &Caller, arguments: Arguments, _: Api) -> Outcome {
    let (module, values) = (name(arguments, 0)?, &arguments.values[..1]);
    let path = module_directory(caller, Arguments { values, ..arguments })?;
    if path.is_null() { fail(format!("the repo has no module `{module}`")) } else { Ok(path) }
}

pub fn load_module_metadata(caller: &Caller, arguments: Arguments, api: Api) -> Outcome {
    get_module_path(caller, arguments, api)?;
    let (tree, module) = (&caller.evaluator.code.tree, arguments.text(0)?);
    match tree.file(&format!("{}/metadata.json", tree.module_dir(module)))? {
        Some(file) => caller.read(&file, Format::Pson, &Value::NULL),
        None if arguments.get(1).is_some_and(is_true) => Ok(Map::new().into()),
        None => fail(format!("the module `{module}` has no metadata.json")),
    }
}

/// `loadjson` and `loadyaml`, which take the absolute path of a module's file.
pub fn load(caller: &Caller, arguments: Arguments, _: Api) -> Outcome {
    let (function, path) = (arguments.function, name(arguments, 0)?);
    if path.starts_with("http://") || path.starts_with("https://") {
        return Err(Diagnostic::error(format!("`{function}` cannot read a URL in cm"))
            .hint("put the data in Hiera, or in a module's file")
            .into());
    }
    let format = match function {
        "loadjson" => Format::Pson,
        _ if caller.has_stdlib((9, 1)) => Format::SafeYaml,
        _ => Format::Yaml,
    };
    let default = arguments.get(1).unwrap_or(&Value::NULL);
    // Puppet looks for a relative path where its server was started, and never in a module.
    let is_absolute = path.starts_with('/');
    let file = if is_absolute { caller.evaluator.module_file(path, Folder::Files)? } else { None };
    match file {
        Some(file) => caller.read(&file, format, default),
        None if default.is_null() => {
            caller.warn(&format!("`{function}` finds no file {path}, and gives undef").into());
            Ok(Value::NULL)
        }
        None => Ok(default.clone()),
    }
}

impl Caller<'_> {
    /// The APIs in which modules have a function of this name.
    fn apis_of(&self, name: &str) -> Vec<Api> {
        let note = |(module, api)| {
            self.evaluator.compilation.recorder.module(module);
            api
        };
        self.evaluator.code.providers.all(name).map(note).collect()
    }

    fn read(&self, file: &File, format: Format, default: &Value) -> Outcome {
        let bytes = self.evaluator.bytes(file)?;
        let text = Value::from(decode(&bytes, file.name())?);
        read_or_default(&text, format, default).map_err(|interrupt| match interrupt {
            Interrupt::Error(error) => error.note(format!("the file is {}", file.name())).into(),
            jump => jump,
        })
    }
}
