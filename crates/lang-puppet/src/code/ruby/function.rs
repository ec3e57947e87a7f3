//! Runs the file of a Ruby function once, to learn what it defines through either of Puppet's APIs.

use std::sync::{Arc, OnceLock};

use cm_diagnostic::{Diagnostic, FileName};
use cm_lookup::File;
use cm_puppet_value::{Alias, Type};
use cm_ruby::{
    Arity, Constant, Heap, Host, HostCall, Object, Receiver, Required, Ruby, Script, Stop, Tag,
};
use cm_value::{Secrets, Value};

use super::{RubyFiles, constants};

const CLASS: Tag = Tag(100);
const DISPATCH: Tag = Tag(101);
const LOCAL_TYPES: Tag = Tag(102);

/// Puppet gives all code gettext's functions. No text is translated.
const PRELUDE: &str = "def _(text) = text\ndef n_(one, many, count) = count == 1 ? one : many";

pub struct Function {
    pub file: FileName,
    /// Each call runs in a copy of this heap, so that no node sees what another has left.
    pub heap: Heap,
    pub api: Api,
    /// The name and the block of each other `newfunction` in the file.
    pub helpers: Vec<(String, Object)>,
}

pub enum Api {
    /// `Puppet::Functions.create_function`.
    Modern {
        class: Object,
        dispatches: Vec<Dispatch>,
        /// The name and the text of each of `local_types`.
        local_types: Vec<(String, String)>,
        /// The aliases that `local_types` define. The first compile that calls the function resolves them.
        aliases: OnceLock<Vec<Arc<Alias>>>,
    },
    /// `newfunction`. A negative arity is one less than minus the least number of arguments.
    Legacy { block: Object, gives_value: bool, arity: i64 },
}

/// One `dispatch` of a Ruby function: the arguments that it accepts, and the method that gets them.
#[derive(Default)]
pub struct Dispatch {
    pub method: String,
    pub parameters: Vec<TypeText>,
    pub required: usize,
    /// The last parameter takes any number of arguments.
    pub repeats: bool,
    pub block: BlockUse,
    pub takes_scope: bool,
    pub return_type: Option<TypeText>,
    /// The method gives the message of an error.
    pub is_mismatch: bool,
}

#[derive(Default)]
pub enum BlockUse {
    #[default]
    Refused,
    Optional(TypeText),
    Required(TypeText),
}

/// A type as it is written, which only a compile can resolve.
pub struct TypeText {
    pub text: String,
    pub resolved: OnceLock<Type>,
}

impl From<&str> for TypeText {
    fn from(text: &str) -> Self {
        Self { text: text.to_owned(), resolved: OnceLock::new() }
    }
}

struct Loader<'a> {
    files: &'a RubyFiles,
    name: &'a str,
    api: Option<Api>,
    helpers: Vec<(String, Object)>,
    dispatches: Vec<Dispatch>,
    local_types: Vec<(String, String)>,
}

impl Function {
    pub fn load(name: &str, file: &File, files: &RubyFiles) -> Result<Self, Diagnostic> {
        let scripts =
            [Arc::new(Script::parse(PRELUDE, FileName::new("(prelude)"))?), files.script(file)?];
        let (helpers, dispatches, local_types) = Default::default();
        let mut loader = Loader { files, name, api: None, helpers, dispatches, local_types };
        let mut heap = Heap::new();
        let main = heap.host_object(Tag(u32::MAX));
        let mut ruby = Ruby::new(&mut heap, &mut loader);
        for script in scripts {
            ruby.run(&script, main).map_err(|stop| ruby.diagnostic(stop))?;
        }
        let lacking =
            || Diagnostic::error(format!("this file does not define the function `{name}`"));
        let api = loader.api.ok_or_else(|| lacking().at(file.name().at(1, 1)))?;
        Ok(Self { file: file.name(), heap, api, helpers: loader.helpers })
    }
}

impl Host for Loader<'_> {
    fn call(&mut self, heap: &mut Heap, call: &HostCall) -> Result<Option<Object>, Stop> {
        match (&call.receiver, call.name) {
            (Receiver::Constant(owner), "create_function") if &**owner == "Puppet::Functions" => {
                self.modern(heap, call)?
            }
            (Receiver::Constant(owner), "newfunction")
                if &**owner == constants::LEGACY_FUNCTIONS =>
            {
                self.legacy(heap, call)?
            }
            (Receiver::Tagged(CLASS), "dispatch" | "argument_mismatch") => {
                let method = self.word(heap, call, 0)?;
                self.dispatches.push(Dispatch {
                    method,
                    is_mismatch: call.name != "dispatch",
                    ..Dispatch::default()
                });
                self.run_block(heap, call, DISPATCH)?;
            }
            (Receiver::Tagged(CLASS), "local_types") => self.run_block(heap, call, LOCAL_TYPES)?,
            (Receiver::Tagged(LOCAL_TYPES), "type") => {
                let written = self.word(heap, call, 0)?;
                let (name, text) = written.split_once('=').unwrap_or((&written, ""));
                self.local_types.push((name.trim().to_owned(), text.trim().to_owned()));
            }
            (Receiver::Tagged(DISPATCH), _) => return self.add_to_dispatch(heap, call),
            _ => return Ok(None),
        }
        Ok(Some(Object::Nil))
    }

    fn constant(&mut self, path: &str) -> Option<Constant> {
        constants::constant(path)
    }

    fn require(&mut self, path: &str) -> Result<Option<Required>, Diagnostic> {
        self.files.require(path)
    }
}

impl Loader<'_> {
    fn modern(&mut self, heap: &mut Heap, call: &HostCall) -> Result<(), Stop> {
        let (Some(block), true) = (call.block, self.word(heap, call, 0)? == self.name) else {
            return Ok(());
        };
        let class = heap.host_class(CLASS);
        Ruby::new(heap, self).yield_as(class, block, &[])?;
        if self.dispatches.is_empty() {
            // Without a dispatch, the method that is named like the function takes any values.
            let method = self.name.rsplit("::").next().unwrap_or(self.name);
            let arity = Ruby::new(heap, self).method_arity(class, method);
            let lacking = || {
                Diagnostic::error(format!(
                    "the function has neither a `dispatch` nor a method `{method}`"
                ))
            };
            self.dispatches.push(plain_dispatch(method, arity.ok_or_else(lacking)?));
        }
        let (dispatches, local_types) =
            (std::mem::take(&mut self.dispatches), std::mem::take(&mut self.local_types));
        self.api = Some(Api::Modern { class, dispatches, local_types, aliases: OnceLock::new() });
        Ok(())
    }

    fn legacy(&mut self, heap: &mut Heap, call: &HostCall) -> Result<(), Stop> {
        let (Some(block), name) = (call.block, self.word(heap, call, 0)?) else { return Ok(()) };
        if name != self.name {
            self.helpers.push((name, block));
            return Ok(());
        }
        let options = self.argument(heap, call, 1)?;
        let gives_value = option(&options, "type").is_some_and(|it| word(it) == "rvalue");
        let arity = option(&options, "arity").and_then(Value::as_int).unwrap_or(-1);
        self.api = Some(Api::Legacy { block, gives_value, arity });
        Ok(())
    }

    fn add_to_dispatch(
        &mut self,
        heap: &mut Heap,
        call: &HostCall,
    ) -> Result<Option<Object>, Stop> {
        let first = self.argument(heap, call, 0)?;
        let Some(dispatch) = self.dispatches.last_mut() else { return Ok(None) };
        // The parameter of a block may have only its name, which is a symbol.
        let r#type = TypeText::from(first.as_str().unwrap_or("Callable"));
        match call.name {
            "param"
            | "required_param"
            | "optional_param"
            | "repeated_param"
            | "optional_repeated_param"
            | "required_repeated_param" => {
                dispatch.parameters.push(r#type);
                dispatch.required +=
                    usize::from(call.name == "param" || call.name.starts_with("required"));
                dispatch.repeats = call.name.contains("repeated");
            }
            "block_param" | "required_block_param" => dispatch.block = BlockUse::Required(r#type),
            "optional_block_param" => dispatch.block = BlockUse::Optional(r#type),
            "return_type" => dispatch.return_type = Some(r#type),
            "scope_param" if dispatch.parameters.is_empty() => dispatch.takes_scope = true,
            _ => return Ok(None),
        }
        Ok(Some(Object::Nil))
    }

    fn run_block(&mut self, heap: &mut Heap, call: &HostCall, tag: Tag) -> Result<(), Stop> {
        let this = heap.host_object(tag);
        call.block
            .map_or(Ok(()), |block| Ruby::new(heap, self).yield_as(this, block, &[]).map(drop))
    }

    fn argument(&mut self, heap: &mut Heap, call: &HostCall, index: usize) -> Result<Value, Stop> {
        call.arguments.get(index).map_or(Ok(Value::NULL), |it| Ruby::new(heap, self).export(*it))
    }

    fn word(&mut self, heap: &mut Heap, call: &HostCall, index: usize) -> Result<String, Stop> {
        Ok(word(&self.argument(heap, call, index)?))
    }
}

fn plain_dispatch(
    method: &str,
    Arity { required, optional, has_rest, has_block }: Arity,
) -> Dispatch {
    Dispatch {
        method: method.to_owned(),
        parameters: (0..required + optional + usize::from(has_rest))
            .map(|_| "Any".into())
            .collect(),
        required,
        repeats: has_rest,
        block: if has_block { BlockUse::Optional("Callable".into()) } else { BlockUse::Refused },
        ..Dispatch::default()
    }
}

/// The text of a string or a symbol.
pub fn word(value: &Value) -> String {
    value.to_text(Secrets::Redact).into_owned()
}

/// A member of a hash whose keys are symbols.
pub fn option<'a>(options: &'a Value, name: &str) -> Option<&'a Value> {
    options.as_hash()?.iter().find(|(key, _)| word(key) == name).map(|(_, value)| value)
}
