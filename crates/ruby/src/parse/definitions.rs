//! Lowers the code that has locals of its own: blocks, methods, classes and modules.

use std::sync::Arc;

use lib_ruby_parser::{Node as Syntax, nodes};

use super::calls::UNNAMED_BLOCK;
use super::lower::Lowering;
use super::variables::Scope;
use crate::run::methods::is_hook;
use crate::tree::{Body, MethodDefinition, ModuleDefinition, Node, Parameters, Place};

impl<'a> Lowering<'a> {
    pub fn block(&mut self, syntax: &'a Syntax) -> Arc<Body> {
        self.scopes.push(Scope::of_block());
        let (parameters, code) = match syntax {
            Syntax::Block(block) => (self.parameters(listed(&block.args)), self.maybe(&block.body)),
            Syntax::Numblock(block) => {
                let mut parameters = Parameters { is_simple: true, ..Parameters::default() };
                for number in 1..=block.numargs {
                    parameters
                        .positional
                        .before
                        .push(Place::Local(self.declare(&format!("_{number}"))));
                }
                parameters.spreads = block.numargs > 1;
                (parameters, self.lower(&block.body))
            }
            _ => (Parameters::default(), Node::Nil),
        };
        Arc::new(self.close_scope(parameters, code, self.position(syntax)))
    }

    fn parameters(&mut self, list: &'a [Syntax]) -> Parameters {
        use Syntax as S;
        let mut all = Parameters::default();
        for parameter in list {
            let mut declare = |name: &str| Place::Local(self.declare(name));
            match parameter {
                S::Optarg(own) => all.optional.push((declare(&own.name), self.lower(&own.default))),
                S::Kwarg(own) => {
                    all.keywords.push((own.name.as_str().into(), declare(&own.name), None))
                }
                S::Kwoptarg(own) => {
                    let place = declare(&own.name);
                    all.keywords.push((
                        own.name.as_str().into(),
                        place,
                        Some(self.lower(&own.default)),
                    ));
                }
                S::Kwrestarg(own) => {
                    all.other_keywords = Some(declare(own.name.as_deref().unwrap_or("**")))
                }
                S::Blockarg(own) => {
                    all.block = Some(declare(own.name.as_deref().unwrap_or(UNNAMED_BLOCK)))
                }
                S::Shadowarg(own) => drop(declare(&own.name)),
                S::Procarg0(nodes::Procarg0 { args, begin_l: None, .. }) => {
                    all.positional.before.extend(args.iter().map(|only| self.place(only)));
                }
                S::ForwardArg(_) | S::Kwnilarg(_) => {
                    let error = self.outside_subset("the parameters `...` and `**nil`", parameter);
                    all.positional.rest = Some(Place::Unsupported(error));
                }
                S::Arg(_) | S::Mlhs(_) if !all.optional.is_empty() => {
                    all.positional.after.push(self.place(parameter));
                }
                _ => self.add_to_several(&mut all.positional, parameter),
            }
        }
        let has_only_required =
            all.optional.is_empty() && all.positional.rest.is_none() && !all.takes_keywords();
        let takes_one = has_only_required && all.required() == 1 && !self.has_last_comma(list);
        all.spreads = (all.required() > 0 || all.optional.len() > 1) && !takes_one;
        all.is_simple = has_only_required
            && all.block.is_none()
            && all.positional.before.iter().all(|place| matches!(place, Place::Local(_)));
        all
    }

    /// Whether the parameters are written as `|a,|`.
    fn has_last_comma(&self, list: &[Syntax]) -> bool {
        let after =
            |last: &Syntax| self.source.bytes(last.expression().end..self.source.code().len());
        list.last().is_some_and(|last| after(last).trim_ascii_start().starts_with(b","))
    }

    pub fn definition(&mut self, syntax: &'a Syntax) -> Node {
        use Syntax as S;
        match syntax {
            S::Def(own) => self.method(None, &own.name, &own.args, &own.body, syntax),
            S::Defs(own) => {
                self.method(Some(&own.definee), &own.name, &own.args, &own.body, syntax)
            }
            S::Class(own) => self.module(&own.name, own.superclass.as_deref(), &own.body, syntax),
            S::Module(own) => self.module(&own.name, None, &own.body, syntax),
            S::SClass(own) => Node::Singleton(Box::new((
                self.lower(&own.expr),
                self.module_body(&own.body, syntax),
            ))),
            S::Alias(alias) => match (&*alias.to, &*alias.from) {
                (S::Sym(new), S::Sym(old)) => {
                    self.findings.note_definition(&new.name.to_string_lossy());
                    Node::Alias(Box::new([new, old].map(|one| one.name.to_string_lossy().into())))
                }
                _ => self.unsupported("this `alias`", syntax),
            },
            _ => self.unsupported("this definition", syntax),
        }
    }

    fn method(
        &mut self,
        owner: Option<&'a Syntax>,
        name: &'a str,
        parameters: &'a Option<Box<Syntax>>,
        body: &'a Option<Box<Syntax>>,
        syntax: &Syntax,
    ) -> Node {
        if is_hook(name) {
            return self.unsupported(format_args!("defining `{name}`"), syntax);
        }
        self.findings.note_definition(name);
        let owner = owner.map(|owner| self.lower(owner));
        self.scopes.push(Scope::of_method(name, listed(parameters)));
        let (parameters, code) = (self.parameters(listed(parameters)), self.maybe(body));
        let body = Arc::new(self.close_scope(parameters, code, self.position(syntax)));
        Node::Method(Box::new(MethodDefinition { owner, name: name.into(), body }))
    }

    fn module(
        &mut self,
        name: &'a Syntax,
        superclass: Option<&'a Syntax>,
        body: &'a Option<Box<Syntax>>,
        syntax: &Syntax,
    ) -> Node {
        let Syntax::Const(constant) = name else { return self.unsupported("this name", name) };
        let name = self.constant(&constant.scope, &constant.name, name);
        if let (None, 1, Some(class)) = (&name.scope, self.scopes.len(), name.builtin) {
            self.outside_subset(format_args!("changing `{}`", class.name()), syntax);
        }
        self.findings.note_definition(&name.name);
        let superclass = superclass.map(|superclass| self.lower(superclass));
        let (is_class, body) = (matches!(syntax, Syntax::Class(_)), self.module_body(body, syntax));
        Node::Module(Box::new(ModuleDefinition { name, is_class, superclass, body }))
    }

    fn module_body(&mut self, body: &'a Option<Box<Syntax>>, syntax: &Syntax) -> Body {
        self.scopes.push(Scope::default());
        let code = self.maybe(body);
        self.close_scope(Parameters::default(), code, self.position(syntax))
    }
}

fn listed(parameters: &Option<Box<Syntax>>) -> &[Syntax] {
    match parameters.as_deref() {
        Some(Syntax::Args(list)) => &list.args,
        Some(only) => std::slice::from_ref(only),
        None => &[],
    }
}
