//! The repo's code in both languages, as validation sees it.
//!
//! Invariant: in a repo that is not Puppet's, Puppet code that nothing names has no findings. Such
//! a repo may keep its old modules.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use cm_compiler_core::signature::{DefinitionKind, Signature, module_of};
use cm_diagnostic::Diagnostic;
use cm_lang_puppet::Puppet;

use crate::driver::TIME;
use crate::snapshot::Repo;

pub struct Languages<'a> {
    pub repo: &'a Repo,
    /// A copy of the repo's own, so that the files that no node uses do not stay parsed.
    pub puppet: Puppet,
    own_module: Option<&'a str>,
    /// The modules that are Puppet's alone: no YAML manifest and no module.yaml is theirs.
    puppet_modules: BTreeSet<&'a str>,
    /// The modules whose Puppet code YAML, site.yaml or Hiera's `classes` has named.
    named: RefCell<BTreeSet<String>>,
}

impl<'a> Languages<'a> {
    pub fn new(repo: &'a Repo, own_module: Option<&'a str>) -> Self {
        let (in_yaml, in_puppet) =
            (BTreeSet::from_iter(repo.yaml.modules()), repo.puppet.modules());
        let tree = repo.hiera.tree();
        let is_puppets = |name: &&str| {
            let has = |file| {
                tree.file(&format!("{}/{file}", tree.module_dir(name))).is_ok_and(|it| it.is_some())
            };
            let looks_so =
                repo.puppet.has_main_manifest() || in_puppet.contains(name) || has("metadata.json");
            looks_so && !in_yaml.contains(name) && (in_puppet.contains(name) || !has("module.yaml"))
        };
        let puppet_modules = repo.modules.keys().map(String::as_str).filter(is_puppets).collect();
        let named = RefCell::new(
            own_module.into_iter().filter(|it| !in_yaml.contains(it)).map(str::to_owned).collect(),
        );
        Self { repo, puppet: repo.puppet.unparsed(), own_module, puppet_modules, named }
    }

    pub fn is_puppet_module(&self, module: &str) -> bool {
        self.puppet_modules.contains(module)
    }

    /// The Puppet module that a finding lies in.
    pub fn puppet_module_of<'f>(&self, finding: &'f Diagnostic) -> Option<&'f str> {
        let (module, _) = self.repo.hiera.tree().module_of(&finding.location.as_ref()?.file)?;
        Some(module).filter(|module| self.is_puppet_module(module))
    }

    /// Whether the finding is about another module than the Puppet module that is being tested. Such a
    /// test loads all modules of the repo.
    pub fn is_beside_own_module(&self, finding: &Diagnostic) -> bool {
        let Some(own) = self.own_module else { return false };
        let module =
            finding.location.as_ref().and_then(|at| self.repo.hiera.tree().module_of(&at.file));
        module.is_some_and(|(it, _)| {
            it != own && (self.is_puppet_module(own) || self.is_puppet_module(it))
        })
    }

    /// Gives `None` if YAML has the name, or if Puppet code has not.
    pub fn puppet_signature(
        &self,
        name: &str,
        kind: DefinitionKind,
    ) -> Option<Result<Arc<Signature>, Diagnostic>> {
        if self.repo.yaml.has_definition(name) { None } else { self.puppet.signature(name, kind) }
    }

    /// Gives what is wrong with a class or a define that the site uses. An error about the name has no position.
    pub fn errors_of_use(&self, name: &str, kind: DefinitionKind) -> Vec<Diagnostic> {
        match self.used_puppet_signature(name, kind) {
            Some(found) => Vec::from_iter(found.err()),
            None => self.repo.yaml.signature(name, kind).err().unwrap_or_default(),
        }
    }

    pub fn check_yaml(&self, findings: &mut Vec<Diagnostic>) {
        let (site_variables, mut found) =
            (&Vec::from_iter(self.repo.site.all_variables()), Vec::new());
        let other_signature = &|name: &str, kind| self.used_puppet_signature(name, kind);
        let files = &self.repo.files;
        self.repo.yaml.validate(
            &cm_lang_yaml::Surroundings { files, other_signature, site_variables, time: TIME },
            &mut found,
        );
        // A Puppet module's template is none of YAML's, whatever its name ends in.
        let is_template = |it: &Diagnostic| {
            it.location.as_ref().is_some_and(|at| at.file.contains("/templates/"))
        };
        found.retain(|finding| !is_template(finding) || self.puppet_module_of(finding).is_none());
        findings.extend(found);
    }

    /// Gives the keys that Puppet code looks up.
    pub fn check_puppet(&self, findings: &mut Vec<Diagnostic>) -> BTreeSet<String> {
        let (yaml, mut modules) = (&self.repo.yaml, self.named.take());
        if self.puppet.has_main_manifest() {
            modules.extend(self.repo.modules.keys().cloned().chain(["environment".to_owned()]));
        }
        let surroundings = cm_lang_puppet::Surroundings {
            is_yaml: &|name| yaml.has_definition(name),
            yaml_signature: &|name, kind| yaml.signature(name, kind).ok(),
            own_module: self.own_module,
            time: TIME,
        };
        let checked = self.puppet.validate(modules, &surroundings);
        findings.extend(checked.findings);
        checked.keys
    }

    fn used_puppet_signature(
        &self,
        name: &str,
        kind: DefinitionKind,
    ) -> Option<Result<Arc<Signature>, Diagnostic>> {
        let module = module_of(name.trim_start_matches("::"));
        self.puppet_signature(name, kind)
            .inspect(|_| _ = self.named.borrow_mut().insert(module.to_owned()))
    }
}
