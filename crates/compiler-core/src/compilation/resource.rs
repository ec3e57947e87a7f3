//! Declares the resources of built-in types, in three steps: check the attributes against their
//! type, render the template if there is one, and add the resources to the draft.

use std::sync::Arc;

use cm_catalog::attribute::Input;
use cm_catalog::types::{Attributes, Kind};
use cm_catalog::{Resource, Schedule};
use cm_diagnostic::{Diagnostic, Position};
use cm_value::Value;
use smallvec::SmallVec;

use super::Compilation;
use crate::declaration::{
    Argument, Declaration, Placement, Within, no_secrets, set_attribute, several_commands, to_input,
};
use crate::link::{Member, Members};
use crate::provenance::AttributeReads;
use crate::{Stop, meter};

const CONTENT_KEYS: [&str; 3] = ["content", "template", "source"];

/// A declaration whose titles and attributes have been checked against their type.
#[derive(Clone)]
pub struct TypedResources {
    titles: SmallVec<[Title; 1]>,
    attributes: Attributes,
    pub tags: Vec<Arc<str>>,
    pub schedule: Option<Arc<Schedule>>,
    sensitive: Vec<&'static str>,
    /// Where `content` goes in `sensitive`, which is in written order although the template is
    /// rendered last.
    secrets_before_template: usize,
    /// About what the attributes take in a catalog.
    bytes: usize,
    reads: AttributeReads,
    /// The check has read a module's file, met a secret or given a warning.
    had_effects: bool,
}

#[derive(Clone)]
struct Title {
    title: Arc<str>,
    /// The written title of a resource that an attribute names.
    alias: Option<Arc<str>>,
}

impl TypedResources {
    /// About the memory that this holds, if it may stand in for the same declaration in any other
    /// compile of the same repo.
    pub fn size_if_reusable(&self) -> Option<usize> {
        let titles = self.titles.iter().map(|it| {
            size_of::<Title>() + it.title.len() + it.alias.as_deref().map_or(0, str::len)
        });
        if self.had_effects { None } else { Some(self.bytes + titles.sum::<usize>()) }
    }
}

impl Compilation {
    /// Checks a declaration. Its `template`, if it has one, is given back for [`Self::fill_content`].
    pub fn give_types(
        &self,
        kind: Kind,
        Declaration { titles, arguments }: Declaration,
        placement: Placement,
    ) -> Result<(TypedResources, Option<Argument>), Diagnostic> {
        only_one_content(&arguments)?;

        let mut typed = TypedResources {
            titles: SmallVec::new(),
            attributes: kind.no_attributes(),
            tags: Vec::new(),
            schedule: None,
            sensitive: Vec::new(),
            secrets_before_template: 0,
            bytes: 0,
            reads: AttributeReads::default(),
            had_effects: false,
        };
        let (mut name, mut template) = (None, None);
        for argument in &arguments {
            if &*argument.name == "template" && kind.spec("content").is_some() {
                (template, typed.secrets_before_template) =
                    (Some(argument.clone()), typed.sensitive.len());
                continue;
            }
            let frame = self.recorder.frame();
            let resolved = self.resolve(kind, argument, &placement.within.module)?;
            let (attribute, input) = (resolved.attribute, &resolved.input);
            typed.reads.add(attribute, &argument.value, frame);
            typed.bytes += size(input);
            typed.had_effects |= resolved.is_from_file;
            meter::check()?;
            if kind.named_by() == Some(attribute) {
                // The attribute is set on a copy only to check it: the title alone names the resource.
                set_attribute(&mut kind.no_attributes(), attribute, input, argument)?;
                if resolved.is_secret {
                    return Err(no_secrets(&format!("`{attribute}`")).at(argument.written_at));
                }
                name = argument.value.scalar_text().map(Arc::<str>::from);
                continue;
            }
            set_attribute(&mut typed.attributes, attribute, input, argument)?;
            if let Some(warning) = several_commands(kind, argument) {
                typed.had_effects = true;
                self.report(warning);
            }
            if resolved.is_secret {
                refuse_if_published(kind, attribute, argument)?;
                self.note_secrets(&argument.value);
                self.mark_secret(&mut typed, attribute, placement.position);
            }
        }
        for written in titles {
            meter::check()?;
            typed.titles.push(title(&typed.attributes, written, name.as_ref())?);
        }
        Ok((typed, template))
    }

    /// Makes the text that `render` gives the content of the resources.
    pub fn fill_content(
        &self,
        typed: &mut TypedResources,
        template: &Argument,
        placement: Placement,
        render: impl FnOnce() -> Result<Value, Stop>,
    ) -> Result<(), Stop> {
        let frame = self.recorder.frame();
        let text = render()?;
        typed.reads.add("content", &template.value, frame);
        let input = to_input(&text);
        typed.bytes += size(&input);
        set_attribute(&mut typed.attributes, "content", &input, template)?;
        if text.is_secret() {
            self.mark_secret(typed, "content", placement.position);
            typed.sensitive[typed.secrets_before_template..].rotate_right(1);
        }
        Ok(())
    }

    /// Lets one of the first `among` resources that goes by the written title of one of these merge
    /// with it, although an attribute names the resource.
    pub fn adopt_by_alias(&self, typed: &TypedResources, among: usize) -> Result<(), Diagnostic> {
        let kind = typed.attributes.kind();
        typed.titles.iter().try_for_each(|Title { title, alias }| {
            let Some(Ok(alias)) = alias.as_ref().map(|alias| kind.title(alias)) else {
                return Ok(());
            };
            let mut draft = self.draft.borrow_mut();
            let index = draft.written_with_title(kind, &alias).filter(|index| *index < among);
            index.map_or(Ok(()), |index| draft.retitle(index, title.clone()))
        })
    }

    pub fn resource_count(&self) -> usize {
        self.draft.borrow().len()
    }

    /// Makes `within` the owner of a resource that another language has declared before.
    pub fn take_over(&self, index: usize, within: &Within, tags: Vec<Arc<str>>) {
        let mut draft = self.draft.borrow_mut();
        let resource = draft.take_over(index, within.container, tags);
        (resource.class, resource.instance) = (within.class.clone(), within.instance.clone());
    }

    pub fn add_resources(
        &self,
        TypedResources { titles, attributes, tags, schedule, sensitive, bytes, reads, .. }: TypedResources,
        placement: Placement,
        members: &mut Members,
    ) -> Result<(), Diagnostic> {
        let copies = std::iter::repeat_n((attributes, tags), titles.len());
        for (Title { title, alias }, (attributes, tags)) in titles.into_iter().zip(copies) {
            let mut resource = self.new_resource(title, attributes, sensitive.clone(), placement);
            resource.tags = tags;
            resource.schedule.clone_from(&schedule);
            if let Some(title) = self.draft.borrow().title_beside_namesake(&resource) {
                resource.title = title;
            }
            let index = self.add_resource(resource, &reads, bytes, placement)?;
            if let Some(alias) = alias {
                self.draft.borrow_mut().alias(alias, index)?;
            }
            members.push(Member::Resource(index));
        }
        Ok(())
    }

    #[inline]
    pub fn new_resource(
        &self,
        title: Arc<str>,
        attributes: Attributes,
        sensitive: Vec<&'static str>,
        placement: Placement,
    ) -> Resource {
        Resource {
            title,
            attributes,
            sensitive,
            class: placement.within.class.clone(),
            instance: placement.within.instance.clone(),
            tags: Vec::new(),
            origins: self.origins(),
            noop: false,
            schedule: None,
            position: placement.position_text.clone(),
        }
    }

    /// Adds one resource with about `bytes` of attributes, and gives its index.
    pub fn add_resource(
        &self,
        resource: Resource,
        reads: &AttributeReads,
        bytes: usize,
        Placement { position, within, noop, .. }: Placement,
    ) -> Result<usize, Diagnostic> {
        self.recorder.declared(&resource, reads);
        let mut draft = self.draft.borrow_mut();
        let index = draft.declare(resource, noop, position, within.container)?;
        self.budget.count_resource(draft.len(), bytes)?;
        Ok(index)
    }

    fn mark_secret(&self, typed: &mut TypedResources, attribute: &'static str, at: Position) {
        typed.sensitive.push(attribute);
        typed.had_effects = true;
        if let Some(warning) = exposure(typed.attributes.kind(), attribute) {
            self.report(warning.at(at));
        }
    }
}

/// The title in its one spelling. `name` is the value of an attribute that names the resource.
fn title(
    attributes: &Attributes,
    written: Arc<str>,
    name: Option<&Arc<str>>,
) -> Result<Title, Diagnostic> {
    let drop_in = match attributes {
        Attributes::Unit(unit) => unit.overriding_title(&written),
        _ => None,
    };
    let (kind, title) = (attributes.kind(), drop_in.as_ref().or(name).unwrap_or(&written));
    let title = kind.title(title).map_err(|problem| {
        Diagnostic::error(format!("{kind}[{}] is not valid: {problem}", title.escape_debug()))
    })?;
    Ok(Title { title, alias: name.and(Some(written)) })
}

/// About the bytes of an attribute's JSON.
fn size(input: &Input) -> usize {
    16 + match input {
        Input::Text(text) => text.len(),
        Input::List(items) => items.iter().map(size).sum(),
        Input::Map(members) => members.iter().map(|(key, item)| key.len() + size(item)).sum(),
        _ => 0,
    }
}

fn only_one_content(arguments: &[Argument]) -> Result<(), Diagnostic> {
    let mut given = arguments.iter().filter(|it| CONTENT_KEYS.contains(&&*it.name));
    given.next().zip(given.next()).map_or(Ok(()), |(one, other)| {
        let message = format!("give `{}` or `{}`, not both", one.name, other.name);
        Err(Diagnostic::error(message).at(other.position).masked())
    })
}

/// The server lists a certificate's files and names, and a rollout's group and members.
fn refuse_if_published(kind: Kind, attribute: &str, argument: &Argument) -> Result<(), Diagnostic> {
    let is_secret = |key: &&str| argument.value.get(key).is_some_and(|it| it.has_secret());
    let published = match (kind, attribute) {
        (Kind::Certificate, "key" | "ca" | "ca_file" | "names") => Some(attribute),
        (Kind::Service, "rollout") => ["group", "members"].into_iter().find(is_secret),
        _ => None,
    };
    published.map_or(Ok(()), |name| Err(no_secrets(&format!("`{name}`")).at(argument.written_at)))
}

/// A warning for a secret in a place where every user of the node can read it.
#[cold]
fn exposure(kind: Kind, attribute: &str) -> Option<Diagnostic> {
    let (message, hint) = match (kind, attribute) {
        (Kind::Unit, "content") => (
            "this unit holds a secret, and systemd shows a unit's settings to every user",
            "put it in a file of mode 0600, for `EnvironmentFile=` or `LoadCredential=`",
        ),
        (_, "command" | "unless" | "onlyif" | "validate_cmd")
        | (Kind::Exec, "unless_any" | "onlyif_all" | "refresh")
        | (Kind::Service, "start" | "status" | "stop") => (
            "this command holds a secret, and every user can see the arguments of a process",
            "pass it by `stdin`, by `environment` or in a file of mode 0600",
        ),
        _ => return None,
    };
    Some(Diagnostic::warning(message).hint(hint))
}
