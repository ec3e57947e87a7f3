//! The lookups of one node.
//!
//! A key is sought in the environment's hierarchy, then in that of the module that its name starts
//! with, and last in that module's `default_hierarchy`. Each is resolved to its files once,
//! and again whenever a manifest has changed a variable that was used.

pub(crate) mod convert;
mod explain;
mod interpolate;
mod leaves;
pub(crate) mod options;
mod reads;
mod reuse;

use std::rc::Rc;
use std::sync::Arc;

use cm_diagnostic::Diagnostic;
use cm_value::Value;
use convert::Conversion;
pub use explain::{Explanation, Finding, Step};
use foldhash::HashMap;
pub use leaves::Leaf;
use options::{LOOKUP_OPTIONS, Options};
pub use reads::{Consulted, KeyRead, Reads};
use reuse::{Recording, Written};

use crate::errors::{bad_name, not_diggable, odd_key, quoted};
use crate::hiera::Hiera;
use crate::hierarchy::{self, Backend, Level, Resolved, Source};
use crate::key::{Key, NotDiggable};
use crate::limits::LOOKUP_DEPTH;
use crate::merge::Merge;
use crate::scope::{CodeVariables, Scope};
use crate::variables::Variables;

type Answer = Result<Option<Value>, Diagnostic>;

pub struct Session {
    hiera: Hiera,
    variables: Variables,
    environment: Option<Arc<Layer>>,
    /// The layer of each module, or `None` for a name that is no module with data.
    modules: HashMap<Box<str>, Option<Arc<Layer>>>,
    module_defaults: HashMap<Box<str>, Arc<Layer>>,
    /// The answers that interpolation asked for, which it may do many times over.
    referred: HashMap<Box<str>, Option<Value>>,
    log: reads::Log,
    /// Where it looked before a variable changed the hierarchy.
    consulted_earlier: Consulted,
    /// What interpolation put at each position. It is kept only on request.
    insertions: Option<Vec<(cm_diagnostic::Position, Value)>>,
    inserted_secrets: Vec<Value>,
    /// What is being expanded, outermost first, and whether a secret named it.
    waiting: Vec<(Box<str>, bool)>,
    /// Whether the value being expanded is about to be converted to Sensitive.
    sensitive: bool,
    recording: Option<Recording>,
    /// A key whose value is secret, though the data does not say so.
    secret_key: Option<Box<str>>,
    nesting: u8,
    /// Roughly the bytes that interpolation made for the present lookup.
    work: usize,
    /// The session calls this before each merge and each large insertion, and its error ends the lookup.
    may_go_on: fn() -> Result<(), Diagnostic>,
}

/// A hierarchy as it is for this node.
struct Layer {
    levels: Vec<Resolved>,
    options: Options,
}

struct Search<'a> {
    /// The key as it was asked for, dots and all.
    name: &'a str,
    root: &'a str,
    merge: &'a Merge,
    in_secret: bool,
    explanation: Option<&'a mut Explanation>,
}

impl Hiera {
    pub fn session(&self, scope: &Scope) -> Session {
        Session::new(self.clone(), scope.clone())
    }
}

impl Session {
    fn new(hiera: Hiera, scope: Scope) -> Self {
        Self {
            hiera,
            variables: Variables::new(scope),
            environment: None,
            modules: HashMap::default(),
            module_defaults: HashMap::default(),
            referred: HashMap::default(),
            log: reads::Log::default(),
            consulted_earlier: Consulted::default(),
            insertions: None,
            inserted_secrets: Vec::new(),
            waiting: Vec::new(),
            sensitive: false,
            recording: None,
            secret_key: None,
            nesting: 0,
            work: 0,
            may_go_on: || Ok(()),
        }
    }

    /// A node's facts can make a level name thousands of files, so a compile must be able to stop it.
    pub fn stopped_by(self, may_go_on: fn() -> Result<(), Diagnostic>) -> Self {
        Self { may_go_on, ..self }
    }

    /// Gives `None` if no level has the key; null is a value. Without `merge`, `lookup_options` decide.
    pub fn lookup(&mut self, key: &str, merge: Option<&Merge>) -> Answer {
        self.work = 0;
        if self.variables.forget_if_changed() {
            self.consulted_earlier = self.consulted();
            self.environment = None;
            self.modules.clear();
            self.module_defaults.clear();
            self.referred.clear();
        }
        self.lookup_key(key, merge, false, None)
    }

    /// Lets the variables of a manifest drive the hierarchy and the data, from the next lookup on.
    pub fn ask_for_variables(&mut self, code: Rc<dyn CodeVariables>) {
        self.variables.ask(code);
    }

    /// Makes secret whatever is found for `root`, a key without dots.
    pub fn keep_secret(&mut self, root: &str) {
        self.secret_key = Some(root.into());
    }

    /// Warnings for what Puppet passes over in silence, such as a variable that is not set inside a value.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        self.variables.warnings.iter().cloned().collect()
    }

    /// The warnings that are about a value which was handed on still encrypted.
    pub fn left_encrypted(&self) -> Vec<Diagnostic> {
        let indexes = self.variables.left_encrypted.iter();
        indexes.filter_map(|index| self.variables.warnings.get_index(*index)).cloned().collect()
    }

    fn lookup_once(&mut self, key: &str, in_secret: bool) -> Answer {
        self.spoil_recording();
        if let Some(answer) = self.referred.get(key) {
            return Ok(answer.clone());
        }
        let answer = self.lookup_key(key, None, in_secret, None)?;
        self.referred.insert(key.into(), answer.clone());
        Ok(answer)
    }

    fn lookup_key(
        &mut self,
        name: &str,
        merge: Option<&Merge>,
        in_secret: bool,
        mut explanation: Option<&mut Explanation>,
    ) -> Answer {
        let key = Key::parse(name).ok_or_else(|| bad_name("key", name, in_secret))?;
        if key.root == LOOKUP_OPTIONS {
            return Ok(None);
        }
        let environment = self.environment()?;
        let module = key.module().map(|name| self.module(name)).transpose()?.flatten();
        let entry = environment.options.entry(module.as_ref().map(|m| &m.options), key.root)?;
        let merge = match merge {
            Some(merge) => merge,
            None => &options::merge_of(entry)?,
        };
        if let Some(explanation) = &mut explanation {
            explanation.merge = merge.clone();
            explanation.options = entry.and_then(Value::position);
        }
        let conversion = Conversion::of(entry);
        let kept_secret = self.secret_key.as_deref() == Some(key.root);
        let sensitive = kept_secret || conversion.as_ref().is_some_and(Conversion::is_sensitive);
        let outer = std::mem::replace(&mut self.sensitive, sensitive);
        let search = Search { name, root: key.root, merge, in_secret, explanation };
        let found = self.search(search, &key, [Some(&environment), module.as_deref()]);
        self.sensitive = outer;
        let found = found.map(|found| found.map(|value| value.secret_if(kept_secret)));
        match (found.map_err(|error| if sensitive { error.masked() } else { error })?, conversion) {
            (Some(value), Some(conversion)) => conversion.apply(value).map(Some),
            (found, _) => Ok(found),
        }
    }

    fn search(&mut self, mut search: Search, key: &Key, layers: [Option<&Layer>; 2]) -> Answer {
        let (name, in_secret) = (search.name, search.in_secret);
        let dig = |found: Option<Value>| match found {
            Some(value) if !key.rest.is_empty() => match key.dig(&value) {
                Ok(member) => Ok(member.cloned()),
                Err(NotDiggable(value)) => Err(not_diggable(name, in_secret, value)),
            },
            found => Ok(found),
        };
        let mut found = dig(self.search_layers(&mut search, layers)?)?;
        if let (None, Some(_), Some(module)) = (&found, layers[1], key.module()) {
            let defaults = self.module_defaults(module)?;
            let merge = &options::merge_of(defaults.options.entry(None, key.root)?)?;
            let explanation = search.explanation.as_deref_mut();
            let mut search = Search { name, root: key.root, merge, in_secret, explanation };
            found = dig(self.search_levels(&mut search, &defaults.levels)?)?;
        }
        match &found {
            Some(value) => interpolate::check_size(value).map_err(|e| e.at(value.position()))?,
            None if in_secret => {}
            None => self.log.record(key.root, None),
        }
        Ok(found)
    }

    fn search_layers(&mut self, search: &mut Search, layers: [Option<&Layer>; 2]) -> Answer {
        let (root, merge) = (search.root, search.merge);
        let is_merged =
            matches!(merge, Merge::Hash | Merge::Deep(_)) && search.explanation.is_none();
        let written = if is_merged { reuse::written_in(layers, root) } else { Vec::new() };
        let mut search_all = |session: &mut Self| {
            session.fold(merge, layers.into_iter(), |session, layer| match layer {
                Some(layer) => session.search_levels(search, &layer.levels),
                None => Ok(None),
            })
        };
        if written.len() < 2 || !self.may_reuse(&written) {
            return search_all(self);
        }
        let mut was_searched = false;
        let found = self.reusing(&written, merge, |session| {
            was_searched = true;
            search_all(session)
        });
        if !was_searched {
            written.iter().for_each(|it| self.log.record(root, it.key.position()));
        }
        found
    }

    fn search_levels(&mut self, search: &mut Search, levels: &[Resolved]) -> Answer {
        let merge = search.merge;
        self.fold(merge, levels.iter(), |session, Resolved { level, sources, .. }| {
            if sources.is_empty() {
                for template in level.templates() {
                    search.note(level, &template.text, || Finding::NoFile);
                }
            }
            session.fold(merge, sources.iter(), |it, source| it.search_file(search, level, source))
        })
    }

    fn search_file(&mut self, search: &mut Search, level: &Level, source: &Source) -> Answer {
        let Some(data) = &source.data else {
            search.note(level, &source.path, || Finding::NoFile);
            return Ok(None);
        };
        let Some((key, written)) = data.get_entry(search.root) else {
            search.note(level, &source.path, || Finding::NoKey);
            return Ok(None);
        };
        self.log.record(search.root, key.position());
        if written.has_odd_key() {
            return Err(odd_key(written));
        }
        let eyaml = if matches!(level.backend, Backend::Eyaml) { Some(level) } else { None };
        if eyaml.is_none()
            && written.has_ciphertext()
            && let Some(warning) = crate::eyaml::left_encrypted(written)
        {
            self.variables.left_encrypted.insert(self.variables.warnings.insert_full(warning).0);
        }
        let value = if eyaml.is_some() && written.has_ciphertext() {
            self.guarded(search.name, search.in_secret, |session| session.expand(written, eyaml))?
        } else if written.has_token() {
            let file = [Written { key, value: written, level: (0, 0) }];
            let expand = |session: &mut Self| session.expand(written, None).map(Some);
            let expanded = self.guarded(search.name, search.in_secret, |session| {
                if session.may_reuse(&file) {
                    session.reusing(&file, &Merge::First, expand)
                } else {
                    expand(session)
                }
            });
            expanded?.unwrap_or(Value::NULL)
        } else {
            written.clone()
        };
        let shown = || Finding::Found(key.position(), value.clone().secret_if(self.sensitive));
        search.note(level, &source.path, shown);
        Ok(Some(value))
    }

    /// Asks each of `places` in turn, and merges downwards in pairs. Hiera does this for the files
    /// of a level, then for the levels, then for the layers, and the grouping shows in the answer.
    fn fold<T>(
        &mut self,
        merge: &Merge,
        places: impl ExactSizeIterator<Item = T>,
        mut find: impl FnMut(&mut Self, T) -> Answer,
    ) -> Answer {
        let alone = places.len() == 1;
        let mut merged: Option<Value> = None;
        for place in places {
            let Some(low) = find(self, place)? else { continue };
            merged = Some(match merged {
                None if matches!(merge, Merge::First) => return Ok(Some(low)),
                None => merge.start(low, alone),
                Some(high) => {
                    (self.may_go_on)()?;
                    merge.pair(&high, &low)?
                }
            });
        }
        Ok(merged)
    }

    /// Refuses to expand `name` while it is being expanded, or under too many others.
    fn guarded<T>(
        &mut self,
        name: &str,
        in_secret: bool,
        expand: impl FnOnce(&mut Self) -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostic> {
        if let Some(start) = self.waiting.iter().position(|(waiting, _)| **waiting == *name) {
            let chain = self.waiting[start..].iter().map(|(name, secret)| quoted(name, *secret));
            let chain: Vec<_> = chain.chain([quoted(name, in_secret)]).collect();
            return Err(Diagnostic::error(format!("lookups form a loop: {}", chain.join(" -> ")))
                .hint("a value cannot refer to itself, nor a hash to one of its own members"));
        }
        if self.waiting.len() == LOOKUP_DEPTH {
            let message = format!("lookups refer to one another more than {LOOKUP_DEPTH} deep");
            return Err(Diagnostic::error(message));
        }
        self.waiting.push((name.into(), in_secret));
        let expanded = expand(self);
        self.waiting.pop();
        expanded
    }

    fn environment(&mut self) -> Result<Arc<Layer>, Diagnostic> {
        if let Some(layer) = &self.environment {
            return Ok(layer.clone());
        }
        let hiera = self.hiera.clone();
        let levels = hiera.config(None)?.map_or(&[][..], |config| &config.hierarchy);
        if levels.is_empty() {
            self.variables.warnings.extend(hierarchy::misnamed_config(hiera.tree(), ""));
        }
        let layer = self.layer(levels, None)?;
        Ok(self.environment.insert(layer).clone())
    }

    fn module(&mut self, name: &str) -> Result<Option<Arc<Layer>>, Diagnostic> {
        if let Some(layer) = self.modules.get(name) {
            return Ok(layer.clone());
        }
        let hiera = self.hiera.clone();
        let config = hiera.config(Some(name))?;
        let layer = config.map(|config| self.layer(&config.hierarchy, Some(name))).transpose()?;
        self.modules.insert(name.into(), layer.clone());
        Ok(layer)
    }

    fn module_defaults(&mut self, name: &str) -> Result<Arc<Layer>, Diagnostic> {
        if let Some(layer) = self.module_defaults.get(name) {
            return Ok(layer.clone());
        }
        let hiera = self.hiera.clone();
        let levels = hiera.config(Some(name))?.map_or(&[][..], |config| &config.default_hierarchy);
        let layer = self.layer(levels, Some(name))?;
        self.module_defaults.insert(name.into(), layer.clone());
        Ok(layer)
    }

    fn layer(
        &mut self,
        levels: &[Arc<Level>],
        module: Option<&str>,
    ) -> Result<Arc<Layer>, Diagnostic> {
        let tree = self.hiera.tree();
        let levels = levels.iter().map(|level| level.resolve(tree, &mut self.variables));
        let levels = levels.collect::<Result<Vec<_>, _>>()?;
        self.variables.warnings.extend(hierarchy::misnamed_sources(tree, &levels));
        let (name, merge) = (LOOKUP_OPTIONS, &Merge::Hash);
        let mut search = Search { name, root: name, merge, in_secret: false, explanation: None };
        let options = match self.search_levels(&mut search, &levels)? {
            Some(options) => Options::new(&self.hiera, &options, module)?,
            None => Options::default(),
        };
        Ok(Arc::new(Layer { levels, options }))
    }
}
