//! Reads variables, and assigns to them.

use std::sync::Arc;

use super::Ruby;
use super::evaluate::Values;
use super::invocation::{Invocation, Style};
use crate::class::Class;
use crate::heap::{Cell, ClassId, Content, Object, Role};
use crate::stop::{Result, Stop};
use crate::tree::{Call, Global, Name, Node, Operator, Place, Several, Update};

impl Ruby<'_> {
    pub(super) fn own_variable(&mut self, name: &str) -> Result {
        let this = self.heap.frames.current().this;
        Ok(self.variable(this, name)?.unwrap_or(Object::Nil))
    }

    /// An instance variable, by its name with the `@`.
    pub(super) fn variable(&mut self, owner: Object, name: &str) -> Result<Option<Object>> {
        let instance = match (owner, self.heap.content(owner)) {
            (_, Content::Instance(instance)) => instance,
            (Object::Class(class), _) => {
                return Ok(self
                    .heap
                    .modules
                    .get(class)
                    .and_then(|own| own.variables.get(name))
                    .copied());
            }
            (Object::Rich(_), _) | (_, Content::Library(_) | Content::Set(_)) => {
                return Err(Stop::unsupported(format_args!(
                    "the variables of {}",
                    self.describe(owner)
                )));
            }
            _ => return Ok(None),
        };
        match (instance.variables.get(name), instance.tag, name.strip_prefix('@')) {
            (None, Some(tag), Some(name)) => {
                Ok(self.host.variable(tag, name)?.map(|given| self.import(given)))
            }
            (own, ..) => Ok(own.copied()),
        }
    }

    pub(super) fn set_variable(
        &mut self,
        owner: Object,
        name: Arc<str>,
        value: Object,
    ) -> Result<()> {
        let refusal = |ruby: &Self| {
            Stop::unsupported(format_args!("setting a variable of {}", ruby.describe(owner)))
        };
        let variables = match owner {
            Object::Class(class) => self.heap.modules.get_mut(class).map(|own| &mut own.variables),
            Object::Instance(_) => {
                let id = self.change(owner)?;
                match self.heap.cell_mut(id) {
                    Some(Cell { content: Content::Instance(own), .. }) => Some(&mut own.variables),
                    _ => None,
                }
            }
            _ => None,
        };
        variables.map(|variables| variables.set(name, value)).ok_or_else(|| refusal(self))
    }

    /// The class whose class variables the running code sees.
    fn class_variable_scope(&self) -> ClassId {
        let modules = &self.heap.modules;
        let mut surrounding = modules.surrounding(self.heap.frames.current().nesting);
        let is_ordinary = |class: &ClassId| !matches!(modules.role(*class), Role::Singleton(_));
        surrounding.find(is_ordinary).unwrap_or(ClassId::OBJECT)
    }

    /// A class variable, and the class that has it.
    pub(super) fn find_class_variable(&self, name: &str) -> Option<(ClassId, Object)> {
        let ancestors = self.heap.modules.ancestors(self.class_variable_scope());
        let find = |class| Some((class, *self.heap.modules.get(class)?.variables.get(name)?));
        ancestors.into_iter().find_map(find)
    }

    pub(super) fn class_variable(&mut self, name: &str) -> Result {
        let missing =
            || Stop::error(Class::NameError, format!("uninitialized class variable {name}"));
        self.find_class_variable(name).map(|(_, value)| value).ok_or_else(missing)
    }

    pub(super) fn global(&mut self, global: Global) -> Result {
        let found = self.heap.frames.last_match();
        match global {
            Global::LastMatch => Ok(found),
            Global::Exception => Ok(self.heap.handled_exception.unwrap_or(Object::Nil)),
            // Code adds its own folder to this. The host finds libraries without it.
            Global::LoadPath => Ok(self.array(Vec::new())),
            Global::LineSeparator => Ok(self.string("\n")),
            Global::Unset => Ok(Object::Nil),
            _ if found.is_nil() => Ok(found),
            Global::Group(group) => self.tracking(|ruby| ruby.group(found, group)),
            Global::BeforeMatch => self.send_public(found, "pre_match", &[]),
            Global::AfterMatch => self.send_public(found, "post_match", &[]),
        }
    }

    pub(super) fn assignment(&mut self, place: &Place, value: &Node) -> Result {
        let Place::Attribute(attribute) = place else {
            let value = self.evaluate(value)?;
            self.assign(place, value)?;
            return Ok(value);
        };
        // The receiver and the index come before the value.
        let Some(mut target) = self.target(&attribute.0)? else { return Ok(Object::Nil) };
        let value = self.evaluate(value)?;
        self.set_attribute(&mut target, &attribute.1, value)
    }

    pub(super) fn assign(&mut self, place: &Place, value: Object) -> Result<()> {
        match place {
            Place::Local(local) => self.heap.frames.set_local(*local, value),
            Place::InstanceVariable(name) => {
                self.set_variable(self.heap.frames.current().this, name.clone(), value)?;
            }
            Place::ClassVariable(name) => {
                let found = self.find_class_variable(name);
                let class = found.map_or_else(|| self.class_variable_scope(), |(class, _)| class);
                self.set_variable(Object::Class(class), name.clone(), value)?;
            }
            Place::Constant(constant) => {
                let owner = self.constant_owner(constant)?;
                self.set_constant(owner, constant.name.clone(), value)?;
            }
            Place::Attribute(attribute) => {
                if let Some(mut target) = self.target(&attribute.0)? {
                    self.set_attribute(&mut target, &attribute.1, value)?;
                }
            }
            Place::Several(several) => {
                let values = self.spread(value)?;
                self.assign_several(several, &values)?;
            }
            Place::Nowhere => {}
            Place::Unsupported(error) => return Err(error.clone().into()),
        }
        Ok(())
    }

    /// The items of an array, or else the object alone.
    pub(super) fn spread(&mut self, value: Object) -> Result<Values> {
        Ok(Values::from_slice(match value {
            Object::Array(_) => self.items(value)?,
            _ => std::slice::from_ref(&value),
        }))
    }

    pub(super) fn assign_several(&mut self, several: &Several, values: &[Object]) -> Result<()> {
        let (before, others) = values.split_at(several.before.len().min(values.len()));
        let rest_length = others.len().saturating_sub(several.after.len());
        let (rest, after) = others.split_at(if several.rest.is_some() { rest_length } else { 0 });
        self.assign_each(&several.before, before)?;
        if let Some(place) = &several.rest {
            let rest = self.array(rest);
            self.assign(place, rest)?;
        }
        self.assign_each(&several.after, after)
    }

    fn assign_each(&mut self, places: &[Place], values: &[Object]) -> Result<()> {
        for (index, place) in places.iter().enumerate() {
            self.assign(place, values.get(index).copied().unwrap_or(Object::Nil))?;
        }
        Ok(())
    }

    /// Evaluates the receiver and the indexes of an attribute. `&.` skips a receiver that is nil.
    fn target<'c>(&mut self, getter: &'c Call) -> Result<Option<Target<'c>>> {
        let this = self.evaluate(getter.receiver.as_ref().unwrap_or(&Node::This))?;
        if getter.skips_nil && this.is_nil() {
            return Ok(None);
        }
        let mut arguments = Values::new();
        self.values(&getter.arguments.nodes, &mut arguments)?;
        Ok(Some(Target { getter, this, arguments }))
    }

    fn call_attribute(&mut self, target: &Target, name: &Name) -> Result {
        let mut call = Invocation::new(target.this, &name.text, name.id, &target.arguments);
        if let Some(Node::This) = target.getter.receiver {
            call.style = Style::Private;
        }
        call.position = Some(&target.getter.position);
        self.dispatch(&call)
    }

    fn set_attribute(&mut self, target: &mut Target, setter: &Name, value: Object) -> Result {
        target.arguments.push(value);
        self.call_attribute(target, setter).map(|_| value)
    }

    pub(super) fn update(&mut self, Update { place, operator, value }: &Update) -> Result {
        let (mut attribute, is_or) = (None, matches!(operator, Operator::Or));
        let old = match place {
            Place::Local(local) => self.heap.frames.local(*local),
            Place::InstanceVariable(name) => self.own_variable(name)?,
            Place::ClassVariable(name) if is_or && self.find_class_variable(name).is_none() => {
                Object::Nil
            }
            Place::ClassVariable(name) => self.class_variable(name)?,
            Place::Constant(constant) if is_or && !self.is_constant_defined(constant)? => {
                Object::Nil
            }
            Place::Constant(constant) => self.constant_value(constant)?,
            Place::Attribute(parts) => {
                let Some(target) = self.target(&parts.0)? else { return Ok(Object::Nil) };
                let old = self.call_attribute(&target, &parts.0.name)?;
                attribute = Some((target, &parts.1));
                old
            }
            Place::Unsupported(error) => return Err(error.clone().into()),
            Place::Several(_) | Place::Nowhere => Object::Nil,
        };
        let new = match operator {
            Operator::And | Operator::Or if old.is_true() == is_or => return Ok(old),
            Operator::And | Operator::Or => self.evaluate(value)?,
            Operator::Method(name) => {
                let operand = [self.evaluate(value)?];
                self.dispatch(&Invocation::new(old, &name.text, name.id, &operand))?
            }
        };
        match attribute {
            Some((mut target, setter)) => self.set_attribute(&mut target, setter, new),
            None => self.assign(place, new).map(|()| new),
        }
    }
}

struct Target<'a> {
    getter: &'a Call,
    this: Object,
    arguments: Values,
}
