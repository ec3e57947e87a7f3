//! What can be asked for, and which of its fields cm keeps.

use cm_diagnostic::{Diagnostic, did_you_mean};

use crate::Result;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Entity {
    Nodes,
    Inventory,
    Facts,
    FactContents,
    Resources,
}

const ENTITIES: [(&str, Entity); 5] = [
    ("nodes", Entity::Nodes),
    ("inventory", Entity::Inventory),
    ("facts", Entity::Facts),
    ("fact_contents", Entity::FactContents),
    ("resources", Entity::Resources),
];

impl Entity {
    pub fn named(name: &str) -> Result<Self> {
        let found = ENTITIES.iter().find(|(own, _)| *own == name.replace('-', "_"));
        found.map(|(_, entity)| *entity).ok_or_else(|| {
            Diagnostic::error(format!("cm cannot answer a query for `{name}`"))
                .hint("it answers for nodes, inventory, facts, fact_contents and resources")
        })
    }

    pub fn name(self) -> &'static str {
        ENTITIES.iter().find(|(_, entity)| *entity == self).map_or("", |(name, _)| name)
    }

    /// The fields that cm keeps. Of the resources, only exported ones have the last two.
    pub fn fields(self) -> &'static [&'static str] {
        match self {
            Self::Nodes => {
                &["certname", "deactivated", "expired", "catalog_environment", "facts_environment"]
            }
            Self::Inventory => &["certname", "environment", "facts", "trusted"],
            Self::Facts => &["certname", "environment", "name", "value"],
            Self::FactContents => &["certname", "environment", "name", "path", "value"],
            Self::Resources => {
                &["certname", "environment", "type", "title", "exported", "tags", "parameters"]
            }
        }
    }

    /// The other fields of a PuppetDB's rows.
    pub fn unknown_fields(self) -> &'static [&'static str] {
        match self {
            Self::Nodes => &[
                "cached_catalog_status",
                "catalog_timestamp",
                "facts_timestamp",
                "latest_report_corrective_change",
                "latest_report_hash",
                "latest_report_job_id",
                "latest_report_noop",
                "latest_report_noop_pending",
                "latest_report_status",
                "report_environment",
                "report_timestamp",
            ],
            Self::Inventory => &["timestamp"],
            Self::Facts | Self::FactContents => &[],
            Self::Resources => &["resource", "file", "line"],
        }
    }

    /// Fails for a field that the entity lacks, or that cm does not keep.
    pub fn field(self, name: &str) -> Result<&'static str> {
        self.fields().iter().copied().find(|own| *own == name).ok_or_else(|| {
            if self.unknown_fields().contains(&name) {
                return self.not_kept(name);
            }
            Diagnostic::error(format!("`{}` has no field `{name}`", self.name()))
                .maybe_hint(did_you_mean(name, self.fields()))
        })
    }

    pub fn not_kept(self, field: &str) -> Diagnostic {
        Diagnostic::error(format!("cm does not keep `{field}` of `{}`", self.name()))
            .note(format!("it keeps `{}`", self.fields().join("`, `")))
    }
}

pub fn not_kept_for_classes(field: &str) -> Diagnostic {
    Diagnostic::error(format!("cm does not keep `{field}` of a class"))
        .note("it keeps the parameters and tags of exported resources alone")
        .hint("export a resource with what other nodes need, or put that in Hiera")
}
