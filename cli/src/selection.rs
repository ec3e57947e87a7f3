//! The flags that select nodes, and those that select a part of a listing.

use std::num::NonZeroUsize;

use cm_api::{FactTest, NameGlob, NodeFilter, NodeStatus, ResourceName};
use cm_client::Paging;

#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "Which nodes (all that is given must hold)")]
pub struct Selection {
    /// Only nodes with one of these statuses: unchanged, changed, pending, failed, stale or new
    #[arg(long = "status", value_name = "A,B", value_delimiter = ',')]
    statuses: Vec<NodeStatus>,
    /// Only nodes in this environment
    #[arg(long, value_name = "NAME")]
    environment: Option<String>,
    /// Only nodes with this class; may be repeated
    #[arg(long = "class", value_name = "NAME")]
    classes: Vec<String>,
    /// Only nodes with such a fact: os.family=Debian, role!=db*, 'kernelrelease<6.1'; may be
    /// repeated
    #[arg(long = "fact", value_name = "TEST")]
    facts: Vec<FactTest>,
    /// Only nodes that enrolled with this label; may be repeated
    #[arg(long = "label", value_name = "K=V", value_parser = NodeFilter::label)]
    labels: Vec<(String, String)>,
    /// Only nodes with this resource in their catalogs; may be repeated
    #[arg(long = "resource", value_name = "TYPE[TITLE]")]
    resources: Vec<ResourceName>,
    /// Only nodes whose last real run failed with this text in its cause
    #[arg(long, value_name = "TEXT")]
    failure: Option<String>,
}

impl Selection {
    /// An empty list of `names` matches every name.
    pub fn filter(&self, names: Vec<NameGlob>) -> NodeFilter {
        let Self { statuses, environment, classes, facts, labels, resources, failure } =
            self.clone();
        NodeFilter {
            names,
            statuses,
            environment,
            classes,
            facts,
            labels,
            resources,
            failure,
            silent: false,
        }
    }
}

/// Which part of a listing is wanted.
#[derive(Debug, Default, clap::Args)]
pub struct PagingArgs {
    /// Print at most this many [default: all]
    #[arg(long, value_name = "N")]
    pub limit: Option<NonZeroUsize>,
    /// Start after this name, which is the last of the previous page
    #[arg(long, value_name = "NAME")]
    pub after: Option<String>,
}

impl PagingArgs {
    pub fn to_paging(&self) -> Paging {
        Paging { limit: self.limit, after: self.after.clone() }
    }
}
