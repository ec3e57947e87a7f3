//! One template or expression, compiled.

use std::collections::BTreeMap;
use std::sync::Arc;

use cm_diagnostic::{Diagnostic, FileName, Position};
use cm_value::Value;
use indexmap::IndexSet;
use minijinja::machinery::ast::Stmt;
use minijinja::machinery::{self, CodeGenerator, CompiledTemplate, Instructions, Span, Token};
use minijinja::{AutoEscape, Error, ErrorKind, Value as Jinja};

use super::data::to_result;
use super::rewrite::{Needs, Rewriter};
use super::shortcut::Shortcut;
use super::{Engine, error, guard, syntax, trace};
use crate::limits::TAG_TOKENS;

/// Where a program's text was written.
#[derive(Clone, Copy)]
pub enum Origin {
    File(FileName),
    Scalar(Position),
    /// A block scalar, whose text starts on the line below its position.
    Block(Position),
}

pub struct Program {
    code: Code,
    shortcut: Option<Shortcut>,
    is_expression: bool,
    pub(super) written: Written,
    pub needs: Needs,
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

struct Compiled<'a> {
    instructions: Instructions<'a>,
    blocks: BTreeMap<&'a str, Instructions<'a>>,
}

self_cell::self_cell!(
    /// The name and the rewritten source, with the instructions that borrow from them.
    struct Code {
        owner: (String, String),
        #[covariant]
        dependent: Compiled,
    }
);

impl Program {
    pub fn is_needed_for(text: &str) -> bool {
        ["{{", "{%", "{#"].iter().any(|start| text.contains(start))
    }

    /// A string of a manifest: exactly one `{{ … }}` keeps its value's type, all else is text.
    pub fn string(name: String, text: Arc<str>, origin: Origin) -> Result<Self, Diagnostic> {
        let inner = text.strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}"));
        let tokens = machinery::tokenize(&text, false, syntax());
        let ends = || tokens.map_while(Result::ok).filter(|t| matches!(t.0, Token::VariableEnd));
        match inner.filter(|_| ends().map(|(_, end)| end.end_offset as usize).eq([text.len()])) {
            Some(inner) => {
                let inner = inner.strip_prefix(['-', '+']).unwrap_or(inner);
                let inner = inner.strip_suffix(['-', '+']).unwrap_or(inner);
                Self::expression(name, inner.into(), origin, false)
            }
            None => Self::template(name, text, origin),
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
            let (source, needs) = rewriter.finish();
            let code = Code::try_new((name.clone(), source), |(name, source)| {
                let config = machinery::TemplateConfig {
                    syntax_config: syntax(),
                    default_auto_escape: Arc::new(|_| AutoEscape::None),
                };
                let CompiledTemplate { instructions, blocks, .. } =
                    CompiledTemplate::new(name, source, &config)?;
                Ok::<_, Error>(Compiled { instructions, blocks })
            })?;
            let Stmt::Template(template) = &tree else { return Ok((code, None, needs)) };
            Ok((code, Shortcut::of_text(&template.children), needs))
        };
        let (code, shortcut, needs) = compile().map_err(|e| error::syntax(&e, &written))?;
        Ok(Self { code, shortcut, is_expression: false, written, needs })
    }

    /// A bare expression. One that is `tested` may be missing.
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
            let (source, needs) = rewriter.finish();
            let code = Code::try_new((name.clone(), source), |(name, source)| {
                let mut generator = CodeGenerator::new(name, source);
                generator.compile_expr(&machinery::parse_expr(source)?);
                let (instructions, blocks) = generator.finish();
                Ok::<_, Error>(Compiled { instructions, blocks })
            })?;
            Ok((code, Some(Shortcut::of_expression(&tree)), needs))
        };
        let (code, shortcut, needs) = compile().map_err(|e| error::syntax(&e, &written))?;
        Ok(Self { code, shortcut, is_expression: true, written, needs })
    }

    /// `module:file`, or `module:` for a string of a manifest.
    pub fn name(&self) -> &str {
        &self.written.name
    }

    pub(super) fn source(&self) -> &str {
        &self.code.borrow_owner().1
    }

    /// Its text, at its position. A file has line 0.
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
        // A trace must see each value that is read.
        self.shortcut.as_ref().filter(|_| !crate::provenance::record::is_tracing())
    }

    /// The result, and what it took.
    pub fn run(&self, engine: &Engine, scope: Jinja) -> Result<(Value, Usage), Diagnostic> {
        self.run_with(engine, scope, |result| to_result(&result))
    }

    /// Whether an expression holds, and what it took.
    pub fn test(&self, engine: &Engine, scope: Jinja) -> Result<(bool, Usage), Diagnostic> {
        let (value, usage) = self.run_with(engine, scope, |result| Ok(result.is_true().into()))?;
        Ok((value.as_bool() == Some(true), usage))
    }

    fn run_with(
        &self,
        engine: &Engine,
        scope: Jinja,
        finish: impl FnOnce(Jinja) -> Result<Value, Error>,
    ) -> Result<(Value, Usage), Diagnostic> {
        let Compiled { instructions, blocks } = self.code.borrow_dependent();
        let (result, mut trace) = trace::record(&self.written.text, self.is_expression, || {
            let mut text = String::with_capacity(if self.is_expression { 0 } else { 512 });
            let (result, state) = machinery::eval(
                &engine.environment,
                instructions,
                scope.clone(),
                blocks,
                &mut machinery::make_string_output(&mut text),
                AutoEscape::None,
            )?;
            let value = match result.filter(|_| self.is_expression) {
                Some(result) => finish(result)?,
                None => text.into(),
            };
            Ok((value, state.fuel_levels().map_or(0, |(used, _)| used)))
        });
        guard::empty_namespaces(&engine.environment, std::mem::take(&mut trace.namespaces));
        match result {
            Ok((value, fuel)) => {
                let value = trace.label(value);
                Ok((value, Usage { fuel, imports: trace.imports, secrets: trace.secrets }))
            }
            Err(error) => Err(error::runtime(&error, &self.written, &trace, &scope, engine)),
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
