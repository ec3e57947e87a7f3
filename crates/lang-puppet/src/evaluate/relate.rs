//! Chains of `->` and `~>`.

use std::rc::Rc;

use cm_diagnostic::{Diagnostic, Position};
use cm_puppet_catalog::{Reference, ScopeId};
use cm_puppet_functions::{Interrupt, Outcome};
use cm_puppet_value::{Type, flatten};
use cm_value::Value;
use indexmap::IndexSet;

use super::collect::CollectorId;
use super::{Evaluator, located};
use crate::program::{Arrow, Expression, Kind};

/// An arrow such as `->` or `~>`, with its two sides. `a -> b -> c` makes two.
pub struct Link {
    first: Rc<Side>,
    then: Rc<Side>,
    notifies: bool,
    position: Position,
}

#[derive(Default)]
struct Side {
    operands: IndexSet<Operand>,
    /// What stands in the place of a collector in the middle of a chain, if it finds nothing.
    before: Option<Rc<Side>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Operand {
    Reference(Value),
    Collector(CollectorId),
}

impl Evaluator {
    /// Evaluates a chain or a collector, and gives the references at its end.
    #[inline(never)]
    pub(super) fn chain(&self, expression: &Expression, scope: ScopeId) -> Outcome {
        let side = self.side(expression, scope)?;
        let reference = |operand: &Operand| {
            if let Operand::Reference(value) = operand { Some(value.clone()) } else { None }
        };
        Ok(side.operands.iter().filter_map(reference).collect())
    }

    /// Hands the arrows to the catalog, once the collectors have found all that they will.
    pub(super) fn add_arrows(&self) {
        let links = self.links.take();
        for Link { first, then, notifies, position } in links {
            let earlier = std::iter::successors(Some(&*first), |side| side.before.as_deref());
            let first = earlier.map(|side| self.references(side)).find(|all| !all.is_empty());
            let then = self.references(&then);
            self.catalog.borrow_mut().add_arrow(
                first.unwrap_or_default(),
                then,
                notifies,
                position,
            );
        }
    }

    fn references(&self, side: &Side) -> Vec<Value> {
        let (collections, mut all) = (self.collections.borrow(), Vec::new());
        for operand in &side.operands {
            match operand {
                Operand::Reference(value) => all.push(value.clone()),
                Operand::Collector(id) => {
                    all.extend(collections.collected(*id).map(|it| self.reference_to(it)))
                }
            }
        }
        all
    }

    fn side(&self, expression: &Expression, scope: ScopeId) -> Result<Rc<Side>, Interrupt> {
        let position = expression.position;
        let operands = match &expression.kind {
            Kind::Relationship { arrow, left, right } => {
                return self
                    .link(*arrow, [left, right], position, scope)
                    .map_err(|it| located(it, position));
            }
            Kind::Collect(collector) => {
                let id = self
                    .add_collector(collector, position, scope)
                    .map_err(|it| located(it, position))?;
                [Operand::Collector(id)].into()
            }
            Kind::Array(items) => {
                let mut operands = IndexSet::new();
                for item in items {
                    operands.extend(self.side(item, scope)?.operands.iter().cloned());
                }
                operands
            }
            _ => {
                let values = flatten(&[self.evaluate(expression, scope)?]).into_owned();
                values.into_iter().map(|value| self.operand(value)).collect::<Result<_, _>>()?
            }
        };
        Ok(Rc::new(Side { operands, before: None }))
    }

    /// Gives the side from which the chain goes on.
    fn link(
        &self,
        arrow: Arrow,
        [left, right]: [&Expression; 2],
        position: Position,
        scope: ScopeId,
    ) -> Result<Rc<Side>, Interrupt> {
        let (left, right) = (self.side(left, scope)?, self.side(right, scope)?);
        let (first, then) = match arrow {
            Arrow::Before | Arrow::Notify => (left.clone(), right.clone()),
            Arrow::Require | Arrow::Subscribe => (right.clone(), left.clone()),
        };
        let notifies = matches!(arrow, Arrow::Notify | Arrow::Subscribe);
        self.links.borrow_mut().push(Link { first, then, notifies, position });
        Ok(match (right.operands.first(), right.operands.len()) {
            (None, _) => left,
            (Some(Operand::Collector(_)), 1) => {
                Rc::new(Side { operands: right.operands.clone(), before: Some(left) })
            }
            _ => right,
        })
    }

    /// A string is read as a type, such as `File['/a']`.
    fn operand(&self, value: Value) -> Result<Operand, Diagnostic> {
        let reference = match value.as_str() {
            Some(text) => Value::from(Type::parse(text, &|name| self.type_named(name))?)
                .secret_if(value.has_secret()),
            None => value,
        };
        if Type::of(&reference).and_then(Reference::of_type).is_none() {
            return Err(Diagnostic::error(format!(
                "an arrow cannot point at {}",
                reference.describe()
            ))
            .hint("write a reference with a title, such as `File['/etc/motd']`, or a collector"));
        }
        Ok(Operand::Reference(reference))
    }
}
