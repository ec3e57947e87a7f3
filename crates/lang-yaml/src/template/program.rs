//! One template or expression, compiled.

use std::collections::BTreeMap;
use std::sync::Arc;

use cm_compiler_core::Stop;
use cm_compiler_core::limits::TAG_TOKENS;
use cm_diagnostic::{Diagnostic, FileName, Position};
use cm_value::Value;
use indexmap::IndexSet;
use minijinja::machinery::ast::Stmt;
use minijinja::machinery::{self, CodeGenerator, CompiledTemplate, Instructions, Span, Token};
use minijinja::{AutoEscape, Error, ErrorKind, Value as Jinja};

use super::rewrite::{Rewriter, Use};
use super::shortcut::Shortcut;
use super::trace::Trace;
use super::{Engine, Host, Render, error, guard, syntax};
use crate::kept::Kept;

/// Where a program's text was written.
#[derive(Clone, Copy)]
pub enum Origin {
    File(FileName),
    Scalar(Position),
    /// A block scalar, whose text starts on the line below its position.
    Block(Position),
}

pub struct Program {
    code: Bytecode,
    shortcut: Option<Shortcut>,
    is_expression: bool,
    pub(super) written: Written,
    /// The names that it takes from outside itself.
    pub uses: Vec<Use>,
    /// What it has given in the machine.
    pub kept: Kept<Value>,
}

pub(super) struct Written {
    /// `module:file`, or `module:` for a string of a manifest.
    pub name: String,
    pub text: Arc<str>,
    pub origin: Origin,
}

/// What a run took.
pub struct Usage {
    pub fuel: u64,
    /// The templates that it imported, included or extended.
    pub imports: IndexSet<String>,
    /// The secret texts that it read or made.
    pub secrets: IndexSet<Arc<str>>,
}

struct Sections<'a> {
    instructions: Instructions<'a>,
    blocks: BTreeMap<&'a str, Instructions<'a>>,
}

self_cell::self_cell!(
    /// The name and the rewritten source, with the instructions that borrow from them.
    struct Bytecode {
        owner: (String, String),
        #[covariant]
        dependent: Sections,
    }
);

impl Program {
    pub fn is_needed_for(text: &str) -> bool {
        ["{{", "{%", "{#"].iter().any(|start| text.contains(start))
    }

    /// Compiles a string of a manifest: exactly one `{{ … }}` keeps its value's type, all else is text.
    pub fn string(name: String, text: Arc<str>, origin: Origin) -> Result<Self, Diagnostic> {
        let inner = text.strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}"));
        let is_one_tag = || {
            let tokens = machinery::tokenize(&text, false, syntax()).map_while(Result::ok);
            let ends = tokens.filter(|(token, _)| matches!(token, Token::VariableEnd));
            ends.map(|(_, end)| end.end_offset as usize).eq([text.len()])
        };
        match inner {
            Some(inner) if is_one_tag() => {
                let inner = inner.strip_prefix(['-', '+']).unwrap_or(inner);
                let inner = inner.strip_suffix(['-', '+']).unwrap_or(inner);
                Self::expression(name, inner.into(), origin, false)
            }
            _ => Self::template(name, text, origin),
        }
    }

    pub fn template(name: String, text: Arc<str>, origin: Origin) -> Result<Self, Diagnostic> {
        let written = Written { name, text, origin };
        let Written { name, text, .. } = &written;
        let compile = || {
            let tokens = tokenize(text, false)?;
            let tree = machinery::parse(text, name, syntax())?;
            let mut rewriter = Rewriter::new(text, &tokens);
            rewriter.statements(std::slice::from_ref(&tree));
            let (source, uses) = rewriter.finish();
            let code = Bytecode::try_new((name.clone(), source), |(name, source)| {
                let config = machinery::TemplateConfig {
                    syntax_config: syntax(),
                    default_auto_escape: Arc::new(|_| AutoEscape::None),
                };
                let CompiledTemplate { instructions, blocks, .. } =
                    CompiledTemplate::new(name, source, &config)?;
                Ok::<_, Error>(Sections { instructions, blocks })
            })?;
            let Stmt::Template(template) = &tree else { return Ok((code, None, uses)) };
            Ok((code, Shortcut::of_text(&template.children), uses))
        };
        let (code, shortcut, uses) = compile().map_err(|e| error::syntax(&e, &written))?;
        Ok(Self { code, shortcut, is_expression: false, written, uses, kept: Kept::default() })
    }

    /// Compiles a bare expression. One that is `tested` may be missing.
    pub fn expression(
        name: String,
        text: Arc<str>,
        origin: Origin,
        tested: bool,
    ) -> Result<Self, Diagnostic> {
        let written = Written { name, text, origin };
        let Written { name, text, .. } = &written;
        let compile = || {
            let tokens = tokenize(text, true)?;
            let tree = machinery::parse_expr(text)?;
            let mut rewriter = Rewriter::new(text, &tokens);
            rewriter.root(&tree, tested);
            let (source, uses) = rewriter.finish();
            let code = Bytecode::try_new((name.clone(), source), |(name, source)| {
                let mut generator = CodeGenerator::new(name, source);
                generator.compile_expr(&machinery::parse_expr(source)?);
                let (instructions, blocks) = generator.finish();
                Ok::<_, Error>(Sections { instructions, blocks })
            })?;
            Ok((code, Some(Shortcut::of_expression(&tree)), uses))
        };
        let (code, shortcut, uses) = compile().map_err(|e| error::syntax(&e, &written))?;
        Ok(Self { code, shortcut, is_expression: true, written, uses, kept: Kept::default() })
    }

    /// `module:file`, or `module:` for a string of a manifest.
    pub fn name(&self) -> &str {
        &self.written.name
    }

    pub(super) fn source(&self) -> &str {
        &self.code.borrow_owner().1
    }

    /// The program's text, at its position. A file has line 0.
    pub fn as_written(&self) -> Value {
        Value::from(self.written.text.clone()).at(match self.written.origin {
            Origin::File(file) => file.at(0, 0),
            Origin::Scalar(position) | Origin::Block(position) => position,
        })
    }

    /// Where `name` is on a line of this program.
    pub fn position(&self, line: usize, name: &str) -> Position {
        self.written.position(line, name)
    }

    pub fn shortcut(&self) -> Option<&Shortcut> {
        self.shortcut.as_ref()
    }

    /// Runs the program in minijinja's machine. Gives the result, and what the run took.
    pub fn run(&self, engine: &Engine, host: Box<dyn Host>) -> Result<(Value, Usage), Stop> {
        self.run_with(engine, host, Render::to_result)
    }

    /// Runs an expression as a condition. Gives whether it is true, and what the run took.
    pub fn test(&self, engine: &Engine, host: Box<dyn Host>) -> Result<(Value, Usage), Stop> {
        self.run_with(engine, host, |_, result| Ok(result.is_true().into()))
    }

    fn run_with(
        &self,
        engine: &Engine,
        host: Box<dyn Host>,
        convert: fn(&Render, &Jinja) -> Result<Value, Error>,
    ) -> Result<(Value, Usage), Stop> {
        let Sections { instructions, blocks } = self.code.borrow_dependent();
        let trace = Trace::new(&self.written.text, self.is_expression);
        let render = Render::new(host, trace, engine.patterns.clone());
        let evaluate = || {
            let mut text = String::with_capacity(if self.is_expression { 0 } else { 512 });
            let (result, state) = machinery::eval(
                &engine.environment,
                instructions,
                render.variables(),
                blocks,
                &mut machinery::make_string_output(&mut text),
                AutoEscape::None,
            )?;
            let value = match result {
                Some(result) if self.is_expression => convert(&render, &result)?,
                _ => text.into(),
            };
            Ok((value, state.fuel_levels().map_or(0, |(used, _)| used)))
        };
        let result = evaluate();
        // The trace's namespaces can hold the render, so the render must let go of the trace.
        let mut trace = std::mem::take(&mut *render.trace());
        guard::empty_namespaces(&engine.environment, std::mem::take(&mut trace.namespaces));
        if let Some(stop) = trace.stop.take() {
            return Err(stop);
        }
        match result {
            Ok((value, fuel)) => {
                let value = trace.label(value);
                Ok((value, Usage { fuel, imports: trace.imports, secrets: trace.secrets }))
            }
            Err(error) => Err(error::runtime(&error, &self.written, &trace, render.host(), engine)),
        }
    }
}

impl Written {
    /// `line` counts from 1 within the text.
    pub fn position(&self, line: usize, subject: &str) -> Position {
        let text = self.text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
        let tag = ["{{", "{%"].iter().filter_map(|start| text.find(start)).min().unwrap_or(0);
        let start = tag + text[tag..].find(subject).unwrap_or(0);
        let column = text[..start].chars().count() + 1;
        match self.origin {
            Origin::File(file) => file.at(line.max(1) as u32, column as u32),
            Origin::Scalar(position) => position,
            // YAML has taken the indentation away, so only the line is known.
            Origin::Block(position) => position.file.at(position.line + line.max(1) as u32, 1),
        }
    }
}

fn tokenize(text: &str, is_expression: bool) -> Result<Vec<(Token<'_>, Span)>, Error> {
    let tokens: Vec<_> =
        machinery::tokenize(text, is_expression, syntax()).collect::<Result<_, _>>()?;
    let mut tags = tokens.split(|(token, _)| matches!(token, Token::VariableEnd | Token::BlockEnd));
    if tags.any(|tag| tag.len() > TAG_TOKENS) {
        let detail = format!("an expression has more than {TAG_TOKENS} parts");
        return Err(Error::new(ErrorKind::SyntaxError, detail));
    }
    Ok(tokens)
}
