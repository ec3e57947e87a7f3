//! Lowers variables, constants and assignments, and numbers the locals.

use foldhash::HashMap;
use lib_ruby_parser::{Node as Syntax, nodes};

use super::erb::OUTPUT;
use super::lower::Lowering;
use crate::class::Class;
use crate::tree::{
    Constant, ConstantScope, Global, Local, Name, Node, Operator, Place, Several, Update,
};

/// Ruby's own globals that start with a lower-case letter.
const STREAMS: [&str; 3] = ["$stdin", "$stdout", "$stderr"];

/// The locals of a file, a class's body, a method or a block.
#[derive(Default)]
pub struct Scope<'a> {
    locals: HashMap<String, Declared>,
    pub slots: u32,
    /// A block sees the locals around it.
    pub is_block: bool,
    pub is_in_loop: bool,
    /// The name and the parameters of the method that this is.
    pub method: Option<(&'a str, &'a [Syntax])>,
}

#[derive(Clone, Copy)]
struct Declared {
    slot: u32,
    /// The parser takes the name of such a local for a call.
    is_unknown_to_parser: bool,
}

impl<'a> Scope<'a> {
    pub fn of_block() -> Self {
        Self { is_block: true, ..Self::default() }
    }

    pub fn of_method(name: &'a str, parameters: &'a [Syntax]) -> Self {
        Self { method: Some((name, parameters)), ..Self::default() }
    }
}

impl<'a> Lowering<'a> {
    fn find_local(&self, name: &str) -> Option<(Local, Declared)> {
        for (depth, scope) in (0..).zip(self.scopes.iter().rev()) {
            if let Some(declared) = scope.locals.get(name) {
                return Some((Local { depth, slot: declared.slot }, *declared));
            }
            if !scope.is_block {
                break;
            }
        }
        None
    }

    /// Gives a new local of the innermost scope. Of two parameters called `_`, the first counts.
    pub fn declare(&mut self, name: &str) -> Local {
        let Some(scope) = self.scopes.last_mut() else { return Local { depth: 0, slot: 0 } };
        let slot = scope.slots;
        scope.slots += 1;
        scope
            .locals
            .entry(name.to_owned())
            .or_insert(Declared { slot, is_unknown_to_parser: false });
        Local { depth: 0, slot }
    }

    /// The local with this name, which is declared if need be.
    pub fn local(&mut self, name: &str) -> Local {
        self.find_local(name).map_or_else(|| self.declare(name), |(local, _)| local)
    }

    /// As [`Self::local`], for one that the host or a named group declares.
    pub fn declare_unknown_to_parser(&mut self, name: &str) -> Local {
        if let Some((local, _)) = self.find_local(name) {
            return local;
        }
        let local = self.declare(name);
        if let Some(declared) = self.scopes.last_mut().and_then(|scope| scope.locals.get_mut(name))
        {
            declared.is_unknown_to_parser = true;
        }
        local
    }

    pub fn local_unknown_to_parser(&self, name: &str) -> Option<Local> {
        let found = self.find_local(name).filter(|(_, declared)| declared.is_unknown_to_parser);
        found.map(|(local, _)| local)
    }

    pub fn variable_or_assignment(&mut self, syntax: &'a Syntax) -> Option<Node> {
        use Syntax as S;
        Some(match syntax {
            S::Self_(_) => Node::This,
            S::Lvar(variable) => Node::Local(self.local(&variable.name)),
            S::Ivar(variable) => Node::InstanceVariable(variable.name.as_str().into()),
            S::Cvar(variable) => Node::ClassVariable(variable.name.as_str().into()),
            S::Gvar(nodes::Gvar { name, .. }) | S::BackRef(nodes::BackRef { name, .. }) => {
                self.global(name, syntax)
            }
            S::NthRef(group) => {
                Node::Global(Global::Group(group.name.parse().unwrap_or(usize::MAX)))
            }
            S::Const(constant) => {
                self.note_constant(syntax);
                Node::Constant(Box::new(self.constant(&constant.scope, &constant.name, syntax)))
            }
            // The translation of a template starts with this.
            S::Lvasgn(variable) if variable.name == OUTPUT && syntax.expression().begin == 0 => {
                let texts = self.source.translation().map(|translation| &translation.texts);
                let Some(texts) = texts else { return Some(self.assign(syntax, &variable.value)) };
                let room = texts.iter().map(|(_, text)| text.len() + 32).sum();
                Node::Assign(Box::new((self.place(syntax), Node::Buffer(room))))
            }
            S::Lvasgn(nodes::Lvasgn { value, .. })
            | S::Ivasgn(nodes::Ivasgn { value, .. })
            | S::Cvasgn(nodes::Cvasgn { value, .. })
            | S::Gvasgn(nodes::Gvasgn { value, .. })
            | S::Casgn(nodes::Casgn { value, .. })
            | S::IndexAsgn(nodes::IndexAsgn { value, .. }) => self.assign(syntax, value),
            S::Masgn(several) => {
                Node::Assign(Box::new((self.place(&several.lhs), self.lower(&several.rhs))))
            }
            S::OpAsgn(own) => {
                self.update(&own.recv, Operator::Method(Name::new(&own.operator)), &own.value)
            }
            S::AndAsgn(own) => self.update(&own.recv, Operator::And, &own.value),
            S::OrAsgn(own) => self.update(&own.recv, Operator::Or, &own.value),
            _ => return None,
        })
    }

    fn assign(&mut self, place: &'a Syntax, value: &'a Option<Box<Syntax>>) -> Node {
        Node::Assign(Box::new((self.place(place), self.maybe(value))))
    }

    fn update(&mut self, place: &'a Syntax, operator: Operator, value: &'a Syntax) -> Node {
        let place = self.place(place);
        Node::Update(Box::new(Update { place, operator, value: self.lower(value) }))
    }

    fn global(&mut self, name: &str, syntax: &Syntax) -> Node {
        let is_users = name.chars().nth(1).is_some_and(|first| first.is_lowercase());
        Node::Global(match name {
            "$~" | "$LAST_MATCH_INFO" => Global::LastMatch,
            "$&" => Global::Group(0),
            "$`" => Global::BeforeMatch,
            "$'" => Global::AfterMatch,
            "$!" | "$ERROR_INFO" => Global::Exception,
            "$:" | "$LOAD_PATH" => Global::LoadPath,
            "$/" => Global::LineSeparator,
            _ if is_users && !STREAMS.contains(&name) => Global::Unset,
            _ => return self.unsupported(format_args!("`{name}`"), syntax),
        })
    }

    pub fn constant(
        &mut self,
        scope: &'a Option<Box<Syntax>>,
        name: &str,
        at: &Syntax,
    ) -> Constant {
        let scope = scope.as_deref().map(|scope| match scope {
            Syntax::Cbase(_) => ConstantScope::Top,
            // Only the whole path is noted as a finding.
            Syntax::Const(outer) => {
                let outer =
                    self.deeper(scope, |this| this.constant(&outer.scope, &outer.name, scope));
                ConstantScope::Within(outer.map_or(Node::Nil, |one| Node::Constant(Box::new(one))))
            }
            _ => ConstantScope::Within(self.lower(scope)),
        });
        Constant {
            scope,
            name: name.into(),
            builtin: Class::named(name),
            position: self.position(at),
        }
    }

    pub fn place(&mut self, syntax: &'a Syntax) -> Place {
        use Syntax as S;
        match syntax {
            S::Lvasgn(variable) => Place::Local(self.local(&variable.name)),
            S::Arg(parameter) => Place::Local(self.declare(&parameter.name)),
            S::Ivasgn(variable) => Place::InstanceVariable(variable.name.as_str().into()),
            S::Cvasgn(variable) => Place::ClassVariable(variable.name.as_str().into()),
            S::Casgn(constant) => {
                self.findings.note_definition(&constant.name);
                Place::Constant(Box::new(self.constant(&constant.scope, &constant.name, syntax)))
            }
            S::Mlhs(nodes::Mlhs { items, .. })
            | S::Procarg0(nodes::Procarg0 { args: items, .. }) => {
                let several = self.deeper(syntax, |this| this.several(items));
                Place::Several(Box::new(several.unwrap_or_default()))
            }
            S::IndexAsgn(index) => self.attribute(&index.recv, "[]", &index.indexes, syntax),
            S::Send(nodes::Send { recv: Some(recv), method_name, .. })
            | S::CSend(nodes::CSend { recv, method_name, .. }) => {
                self.attribute(recv, method_name.trim_end_matches('='), &[], syntax)
            }
            // In Puppet a global outlives the compile, and so would change other nodes' results.
            S::Gvasgn(variable) => {
                let what = format!("setting the global variable `{}`", variable.name);
                Place::Unsupported(self.outside_subset(what, syntax))
            }
            _ => Place::Unsupported(self.outside_subset("this assignment", syntax)),
        }
    }

    fn several(&mut self, items: &'a [Syntax]) -> Several {
        let mut several = Several::default();
        for item in items {
            self.add_to_several(&mut several, item);
        }
        several
    }

    pub fn add_to_several(&mut self, several: &mut Several, item: &'a Syntax) {
        match item {
            Syntax::Splat(rest) => {
                several.rest =
                    Some(rest.value.as_deref().map_or(Place::Nowhere, |p| self.place(p)));
            }
            Syntax::Restarg(rest) => {
                several.rest =
                    Some(Place::Local(self.declare(rest.name.as_deref().unwrap_or("*"))));
            }
            _ if several.rest.is_some() => several.after.push(self.place(item)),
            _ => several.before.push(self.place(item)),
        }
    }
}
