//! Calls a function of stdlib, and has those that need the compile.

mod facts;
mod modules;
mod resources;

use cm_diagnostic::Diagnostic;
use cm_puppet_functions::stdlib::{self, Api, Version};
use cm_puppet_functions::{Call, Context, Outcome, legacy_argument};
use cm_value::Value;

use super::{Arguments, Caller};
use crate::code::STDLIB;

type Body = fn(&Caller, Arguments, Api) -> Outcome;

/// A function that needs the compile, with the least and the most arguments that it takes.
fn of_compile(name: &str) -> Option<(Body, usize, usize)> {
    const ANY: usize = usize::MAX;
    Some(match name {
        "assert_private" => (modules::assert_private as Body, 0, 1),
        "defined_with_params" => (resources::defined_with_params, 1, ANY),
        "ensure_packages" | "stdlib::ensure_packages" => (resources::ensure_packages, 1, 2),
        "ensure_resource" => (resources::ensure_resource, 2, ANY),
        "ensure_resources" => (resources::ensure_resources, 2, ANY),
        "fact" => (facts::fact, 1, 1),
        "get_module_path" => (modules::get_module_path, 1, 1),
        "getparam" => (resources::getparam, 2, ANY),
        "has_interface_with" | "stdlib::has_interface_with" => (facts::has_interface_with, 1, 2),
        "has_ip_address" | "has_ip_network" => (facts::has_ip, 1, 1),
        "is_function_available" => (modules::is_function_available, 1, 1),
        "load_module_metadata" => (modules::load_module_metadata, 1, 2),
        "loadjson" | "loadyaml" => (modules::load, 1, ANY),
        "os_version_gte" | "stdlib::os_version_gte" => (facts::os_version_gte, 2, 2),
        "private" => (modules::assert_private, 0, ANY),
        "stdlib::has_function" => (modules::has_function, 1, 1),
        "stdlib::str2resource" => (resources::str2resource, 1, 1),
        _ => return None,
    })
}

/// Why cm refuses a function, and what to do instead.
fn refusal(name: &str) -> Option<(&'static str, &'static str)> {
    const RUNS_NOTHING: &str = "a compile runs no program";
    Some(match name {
        "glob" => ("a compile cannot read the server's files", "list the files in Hiera"),
        "parsehocon" | "stdlib::parsehocon" => {
            ("cm cannot read HOCON", "write the text as JSON, and use `parsejson`")
        }
        "pry" => ("a compile has no debugger", "show a value with `warning(...)`"),
        "validate_augeas" | "validate_cmd" => {
            (RUNS_NOTHING, "check the content on the node, with `validate_cmd =>` of `file`")
        }
        "validate_x509_rsa_key_pair" => (
            "a compile reads no certificates",
            "check the pair on the node, with `validate_cmd =>` of `file`",
        ),
        _ => return None,
    })
}

impl Caller<'_> {
    /// Gives `None` unless cm has this function of stdlib built in.
    pub(super) fn call_stdlib(&self, arguments: Arguments, api: Api) -> Option<Outcome> {
        let name = arguments.function;
        if let Some(function) = stdlib::function(name, api) {
            let Arguments { values, block, .. } = arguments;
            return Some(function.call(Call { context: self, arguments: values, block }));
        }
        if let Some((body, least, most)) = of_compile(name) {
            return Some(self.call_in_api(body, api, arguments, least, most));
        }
        let (reason, remedy) = refusal(name)?;
        let error = Diagnostic::error(format!("`{name}` is not supported, as {reason}"));
        Some(Err(error.hint(remedy).into()))
    }

    fn call_in_api(
        &self,
        body: Body,
        api: Api,
        arguments: Arguments,
        least: usize,
        most: usize,
    ) -> Outcome {
        arguments.check_count(least, most)?;
        match api {
            Api::Legacy => {
                let values: Vec<Value> =
                    arguments.values.iter().map(legacy_argument).collect::<Result<_, _>>()?;
                body(self, Arguments { values: &values, ..arguments }, api)
            }
            Api::Modern if arguments.block.is_some() => {
                Err(Diagnostic::error(format!("`{}` takes no block", arguments.function)).into())
            }
            Api::Modern => body(self, arguments, api),
        }
    }

    /// Whether Puppet itself or any module has a function of this name in the legacy API.
    pub(super) fn has_legacy_function(&self, name: &str) -> bool {
        modules::LEGACY_CORE.split(' ').any(|own| own == name)
            || self.evaluator.code.providers.all(name).any(|it| it.1 == Api::Legacy)
    }

    /// A hint for a function that some release of stdlib has, and the repo lacks.
    pub(super) fn missing_from_stdlib(&self, name: &str) -> Option<String> {
        let has = |api| stdlib::function(name, api).is_some();
        if !(has(Api::Legacy) || has(Api::Modern) || of_compile(name).is_some()) {
            return None;
        }
        self.evaluator.compilation.recorder.module(STDLIB);
        if self.evaluator.missing_module(STDLIB).is_some() {
            return Some("it comes with the module puppetlabs-stdlib, which the repo lacks".into());
        }
        let (major, minor) = self.stdlib_version();
        let was_removed = major >= 9 && !name.starts_with("stdlib::");
        Some(if was_removed {
            format!("stdlib 9 has removed it, and the repo has stdlib {major}.{minor}")
        } else {
            format!("the repo's stdlib, {major}.{minor}, does not have it yet")
        })
    }

    fn has_stdlib(&self, version: Version) -> bool {
        self.stdlib_version() >= version
    }
}
