//! Reads module.yaml.

use cm_diagnostic::{Diagnostic, FileName, Position};
use cm_lookup::Tree;
use cm_value::yaml::{Fields, read_manifest, text};
use semver::{Version, VersionReq};

/// The version of the module language that this build reads.
const LANGUAGE: &str = "1";

/// A module's metadata, which is `None` if it has no module.yaml, as only publishing needs one.
pub struct Module(pub Result<Option<Metadata>, Diagnostic>);

pub struct Metadata {
    pub name: Option<String>,
    pub version: Option<Version>,
    pub summary: Option<String>,
    pub license: Option<String>,
    /// Where its code is kept.
    pub source: Option<String>,
    pub requires: Vec<Requirement>,
}

pub struct Requirement {
    pub module: String,
    pub versions: VersionReq,
    pub position: Position,
}

impl Module {
    pub fn read(tree: &Tree, name: &str) -> Self {
        Self(Metadata::read(tree, name))
    }
}

impl Metadata {
    /// Reads the metadata of a module, if it has a module.yaml.
    pub fn read(tree: &Tree, name: &str) -> Result<Option<Self>, Diagnostic> {
        let file = tree.file(&format!("{}/module.yaml", tree.module_dir(name)))?;
        file.map(|file| Self::parse(file.text()?, file.name(), Some(name))).transpose()
    }

    /// `known_as` is the name under which the module is used, if that is settled.
    pub fn parse(yaml: &str, file: FileName, known_as: Option<&str>) -> Result<Self, Diagnostic> {
        let root = read_manifest(yaml, file)?;
        let fields = Fields::of(&root, "module.yaml")?;
        // This is checked first, as a newer language may also bring new keys.
        if let Some(node) = fields.get("language").filter(|node| node.as_text() != Some(LANGUAGE)) {
            return Err(Diagnostic::error(format!("this cm reads only `language: {LANGUAGE}`"))
                .at(node.position)
                .hint("upgrade cm, or use an older version of the module"));
        }
        let fields = fields
            .only(&["name", "version", "summary", "requires", "language", "license", "source"])?;
        if let Some((node, name)) = fields.get("name").zip(known_as)
            && node.as_text() != Some(name)
        {
            let found = node.as_text().unwrap_or_default();
            let message =
                format!("this module must have the name `{name}`, but calls itself `{found}`");
            return Err(Diagnostic::error(message).at(node.position));
        }
        let version = fields.get("version").map(|node| {
            Version::parse(&text(node, "version")?).map_err(|_| {
                Diagnostic::error("`version` must be three numbers, as in 1.0.0").at(node.position)
            })
        });
        let mut requires = Vec::new();
        if let Some(node) = fields.get("requires") {
            for field in Fields::of(node, "`requires`")?.iter() {
                let versions =
                    version_range(&text(&field.value, &field.key)?).ok_or_else(|| {
                        Diagnostic::error("this is not a range of versions")
                            .at(field.value.position)
                            .hint("write one such as `^1.2`, `>=1.2, <3` or `*`, in quotes")
                    })?;
                let (module, position) = (field.key.to_string(), field.key_position);
                requires.push(Requirement { module, versions, position });
            }
        }
        let [name, summary, license, source] =
            ["name", "summary", "license", "source"].map(|key| {
                fields.get(key).map(|node| Ok::<_, Diagnostic>(text(node, key)?.to_string()))
            });
        Ok(Self {
            name: name.transpose()?,
            version: version.transpose()?,
            summary: summary.transpose()?,
            license: license.transpose()?,
            source: source.transpose()?,
            requires,
        })
    }
}

/// Reads a range in Cargo's form, or in Puppet's, which has no comma between its bounds. As in Puppet, a whole version
/// with no sign before it means that version alone.
pub fn version_range(text: &str) -> Option<VersionReq> {
    if let Ok(version) = Version::parse(text.trim()) {
        return VersionReq::parse(&format!("={version}")).ok();
    }
    VersionReq::parse(text).or_else(|_| VersionReq::parse(&text.replace(" <", ", <"))).ok()
}
