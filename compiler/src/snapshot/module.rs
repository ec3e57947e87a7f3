//! module.yaml.

use cm_diagnostic::{Diagnostic, Position};
use cm_lookup::Tree;
use cm_lookup::yaml::{Node, read_manifest};
use semver::{Version, VersionReq};

use crate::manifest::{Fields, text};

/// The version of the module language that this build reads.
const LANGUAGE: &str = "1";

/// None if the module has no module.yaml, which only publishing needs.
pub struct Module(pub Result<Option<Metadata>, Diagnostic>);

pub struct Metadata {
    pub version: Option<Version>,
    pub requires: Vec<Requirement>,
}

pub struct Requirement {
    pub module: String,
    pub versions: VersionReq,
    pub position: Position,
}

impl Module {
    pub fn read(tree: &Tree, name: &str) -> Self {
        let read = || {
            let Some(file) = tree.file(&format!("modules/{name}/module.yaml"))? else {
                return Ok(None);
            };
            Metadata::read(&read_manifest(file.text()?, file.name())?, name).map(Some)
        };
        Self(read())
    }
}

impl Metadata {
    fn read(root: &Node, name: &str) -> Result<Self, Diagnostic> {
        let fields = Fields::of(root, "module.yaml")?;
        // First, as a newer language may also bring new keys.
        if let Some(node) = fields.get("language").filter(|node| node.as_text() != Some(LANGUAGE)) {
            return Err(Diagnostic::error(format!("this cm reads only `language: {LANGUAGE}`"))
                .at(node.position)
                .hint("upgrade cm, or use an older version of the module"));
        }
        let fields = fields
            .only(&["name", "version", "summary", "requires", "language", "license", "source"])?;
        if let Some(node) = fields.get("name").filter(|node| node.as_text() != Some(name)) {
            let message = format!("the module in modules/{name} must have the name `{name}`");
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
        Ok(Self { version: version.transpose()?, requires })
    }
}

/// Cargo's form, or Puppet's, which has no comma between its bounds.
fn version_range(text: &str) -> Option<VersionReq> {
    VersionReq::parse(text).or_else(|_| VersionReq::parse(&text.replace(" <", ", <"))).ok()
}
