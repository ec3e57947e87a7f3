//! `collect(define, tag=, from_class=, at_least=)`.

use std::rc::Rc;
use std::sync::Arc;

use cm_api::Export;
use cm_catalog::NodeName;
use cm_diagnostic::Diagnostic;
use cm_value::{Map, Value};
use foldhash::HashSet;

use super::{Compilation, NODES_AND_COLLECT};
use crate::compilation::Definition;
use crate::link::container_name;
use crate::signature::{DefaultValue, DefinitionKind};
use crate::{Stop, meter};

pub struct Collection {
    pub define: Arc<str>,
    pub tag: Option<Arc<str>>,
    pub from_class: Option<Arc<str>>,
    pub at_least: usize,
}

/// A define, and the class whose exports count.
pub type Question = (Arc<str>, Option<Arc<str>>);

/// The instances of a define, sorted by title and then by node.
pub type Items = Rc<[Item]>;

pub struct Item {
    title: Arc<str>,
    node: NodeName,
    tags: Vec<Arc<str>>,
    /// An export that does not fit fails only the collectors that would take it.
    value: Result<Value, Diagnostic>,
}

type Parameters = Vec<(Arc<str>, Value)>;

impl Compilation {
    pub fn collect(&self, wanted: &Collection) -> Result<Value, Stop> {
        self.queue.await_the_rest()?;
        Ok(self.collect_now(wanted)?)
    }

    fn collect_now(&self, wanted: &Collection) -> Result<Value, Diagnostic> {
        let Collection { define, tag, from_class, at_least } = wanted;
        let definition = self.definition(define, DefinitionKind::Define)?;
        let signature = &definition.signature;
        let class = from_class.as_deref().map(|name| self.class_named(name)).transpose()?;
        let items = self.items(&definition, class)?;
        self.budget.burn(items.len() as u64)?;
        let found: Vec<&Item> =
            items.iter().filter(|item| tag.iter().all(|tag| item.tags.contains(tag))).collect();
        if let Some([one, other]) = found.array_windows().find(|[a, b]| a.title == b.title) {
            let name = container_name(&signature.name, &one.title);
            let message = format!("{name} is declared by both {} and {}", one.node, other.node);
            return Err(Diagnostic::error(message).hint(
                "give each its own title; if one replaced the other, `cm nodes retire` the old one",
            ));
        }
        if found.len() < *at_least {
            let count = found.len();
            let message = format!("`collect` found {count} of `{define}`, and needs {at_least}");
            return Err(Diagnostic::error(message).hint(match from_class {
                Some(_) if self.others.source.is_none() => {
                    "there is no server to ask about other nodes: set CM_CONFIG or --config".into()
                }
                Some(class) => {
                    format!("a node of `{class}` counts from its first run without --noop")
                }
                None => "other nodes' exports count only with `from_class`".into(),
            }));
        }
        self.read_from(found.iter().map(|item| item.node.clone()));
        found.iter().map(|item| item.value.clone()).collect()
    }

    /// An instance that came after its collectors would be missed by some of them.
    pub(in crate::compilation) fn refuse_late_instances(&self) {
        let collected = self.others.collected.take();
        let is_collected = |define: &str| collected.keys().any(|(name, _)| &**name == define);
        for instance in self.instances_where(|it| it.is_late && is_collected(&it.define)) {
            let name = container_name(&instance.define, &instance.title);
            let message = format!("{name} is declared too late to be collected");
            self.report(
                Diagnostic::error(message)
                    .at(instance.position)
                    .hint("an entry that calls `collect` may not add to what this node collects"),
            );
        }
    }

    fn items(&self, definition: &Definition, class: Option<Arc<str>>) -> Result<Items, Diagnostic> {
        let signature = &*definition.signature;
        let key = (signature.name.clone(), class);
        if let Some(known) = self.others.collected.borrow().get(&key) {
            return Ok(known.clone());
        }
        let clash = signature.parameters.iter().find(|it| matches!(&*it.name, "title" | "node"));
        if let Some(parameter) = clash {
            let message =
                format!("a define with a parameter `{}` cannot be collected", parameter.name);
            return Err(Diagnostic::error(message)
                .at(parameter.position)
                .hint("rename it: `collect` adds `title` and `node` to each instance"));
        }
        let mut items = self.own_items(definition)?;
        if let Some(class) = &key.1 {
            let exports = meter::for_free(|| {
                self.ask(NODES_AND_COLLECT, |source, within| {
                    source.exports(within, &signature.name, Some(class))
                })
            })?;
            items.extend(exports.into_iter().filter(|it| it.node != self.node).map(|export| {
                let (parameters, tags) = (checked(definition, &export), tags_of(&export));
                Item::new(export.title.into(), export.node, tags, parameters)
            }));
        }
        items.sort_by(|a, b| (&a.title, &a.node).cmp(&(&b.title, &b.node)));
        let items: Items = items.into();
        self.others.collected.borrow_mut().insert(key, items.clone());
        Ok(items)
    }

    fn own_items(&self, definition: &Definition) -> Result<Vec<Item>, Diagnostic> {
        let define = &definition.signature.name;
        let (mut items, mut held) = (Vec::new(), HashSet::default());
        let mut add = |title: Arc<str>, tags, parameters| {
            let parameters = Ok(completed(definition, &title, parameters)?);
            items.push(Item::new(title, self.node.clone(), tags, parameters));
            meter::check()
        };
        for language in self.languages() {
            for own in language.held_instances(define)? {
                held.insert(own.title.clone());
                if !own.is_collected {
                    let parameters = self.parameters_for(define, &own.title, &own.arguments)?;
                    add(own.title, own.tags, parameters)?;
                }
            }
        }
        let mut tags = self.draft.borrow().container_tags();
        for own in self
            .instances_where(|it| it.define == *define && !it.is_late && !held.contains(&it.title))
        {
            let parameters = self.parameters_of(&own)?;
            add(own.title, tags.remove(&own.container).unwrap_or_default(), parameters)?;
        }
        Ok(items)
    }
}

impl Item {
    fn new(
        title: Arc<str>,
        node: NodeName,
        tags: Vec<Arc<str>>,
        parameters: Result<Parameters, Diagnostic>,
    ) -> Self {
        let own = [("title".into(), title.clone().into()), ("node".into(), node.as_str().into())];
        let value = parameters.map(|all| all.into_iter().chain(own).collect::<Map>().into());
        Self { title, node, tags, value }
    }
}

/// An export may be from an earlier revision, in which the define had other parameters.
fn checked(definition: &Definition, export: &Export) -> Result<Parameters, Diagnostic> {
    let parameters = definition.signature.parameters.iter().map(|parameter| {
        let given = export.parameters.get(&*parameter.name).map(Value::from);
        let default = || match &parameter.default {
            Some(DefaultValue::Literal(value)) => value.clone(),
            Some(DefaultValue::Computed) | None => Value::NULL,
        };
        let value = parameter.conform(given.unwrap_or_else(default));
        Ok((parameter.name.clone(), value?))
    });
    let parameters = parameters.collect::<Result<_, Diagnostic>>();
    parameters.and_then(|all| completed(definition, &export.title.as_str().into(), all)).map_err(
        |error| {
            let Export { node, define, title, .. } = export;
            error
                .note(format!("{} is exported by {node}", container_name(define, title)))
                .hint(format!("if the define has changed, run {node} first, or retire it"))
        },
    )
}

fn completed(
    Definition { language, signature }: &Definition,
    title: &Arc<str>,
    parameters: Parameters,
) -> Result<Parameters, Diagnostic> {
    let (names, values): (Vec<_>, _) = parameters.into_iter().unzip();
    let values = language.clone().collected_values(signature, title, values)?;
    Ok(names.into_iter().zip(values).collect())
}

/// Puppet code publishes its tags in lower case, and as they were written only in a parameter.
fn tags_of(export: &Export) -> Vec<Arc<str>> {
    let written = export.parameters.get("tag").into_iter();
    let written =
        written.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
    let tags = export.tags.iter().map(String::as_str);
    tags.chain(written.filter_map(|it| it.as_str())).map(Arc::from).collect()
}
