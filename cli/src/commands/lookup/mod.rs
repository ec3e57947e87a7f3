//! `cm lookup`: one key, as a node would get it. Of the data, it reads only that node's hierarchy,
//! unless Puppet's main manifest must be evaluated for its variables.

mod explain;

use std::io::IsTerminal;
use std::rc::Rc;
use std::sync::Arc;

use cm_catalog::{NodeName, printable_lines};
use cm_compiler::Site;
use cm_diagnostic::Diagnostic;
use cm_lookup::{Access, Deep, Hiera, Merge, Session, Tree};
use cm_value::yaml::to_yaml;
use cm_value::{Secrets, Value};

use crate::failure::{Failure, Outcome};
use crate::listing::print;
use crate::server::ServerArgs;
use crate::snippet;
use crate::target::{NodeArgs, RepoArgs};

/// Look a key up in the Hiera data, for one node
///
/// Exits 0 if it is found, 1 if it is not, and 2 on an error.
#[derive(clap::Args)]
pub struct Args {
    /// The key; dots lead into its value, as in users.deploy.uid
    key: String,
    /// The node's certificate name [default: the name in the facts]
    #[arg(long = "node", value_name = "NAME")]
    name: Option<NodeName>,
    #[command(flatten)]
    repo: RepoArgs,
    #[command(flatten)]
    node: NodeArgs,
    /// How to print the value; `s` is plain text
    #[arg(long, value_name = "FORMAT", default_value = "yaml")]
    render_as: Format,
    /// How to merge the levels, in place of what lookup_options say
    #[arg(long, value_name = "STRATEGY")]
    merge: Option<Strategy>,
    /// With --merge deep: a list item that starts with this removes the lower one that it names
    #[arg(long, value_name = "PREFIX", allow_hyphen_values = true, alias = "knockout-prefix")]
    knock_out_prefix: Option<String>,
    /// With --merge deep: sort merged lists
    #[arg(long)]
    sort_merged_arrays: bool,
    /// With --merge deep: merge lists of hashes item by item
    #[arg(long)]
    merge_hash_arrays: bool,
    /// The text to print if the key is not found
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    default: Option<String>,
    /// Show each level that was tried, and where each part of the value comes from
    #[arg(long)]
    explain: bool,
    /// Print secrets, not [redacted]
    #[arg(long)]
    show_secrets: bool,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Yaml,
    Json,
    S,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Strategy {
    First,
    Unique,
    Hash,
    Deep,
}

pub fn run(args: Args) -> Outcome {
    let repo = &args.repo.dir;
    look_up(&args).map_err(|failure| failure.in_repo(repo))
}

fn look_up(args: &Args) -> Outcome {
    let merge = args.merge()?;
    let repo = &args.repo.dir;
    let tree =
        Arc::new(Tree::lazy(repo, &Access::local())?.mounting(crate::modules::installed(repo)?));
    let target = args.node.target(args.name.clone(), &args.repo, Some(&args.server))?;
    let scope = Site::read(&tree)?.scope(&target.node());
    let mut session = Hiera::new(tree.clone()).session(&scope);
    if cm_compiler::has_main_manifest(&tree) {
        let (variables, warnings) = args.repo.load()?.main_variables(&target.node());
        snippet::print(&warnings, Some(repo));
        session.ask_for_variables(Rc::new(variables));
    }
    let root = args.key.split('.').next().unwrap_or_default();
    if cm_compiler::is_for_secret_parameter(&tree, root) {
        session.keep_secret(root);
    }
    let answer = if args.explain {
        args.explained(&mut session, merge.as_ref())?
    } else {
        session.lookup(&args.key, merge.as_ref())
    };
    snippet::print(&session.warnings(), Some(repo));
    let Some(value) = answer?.or_else(|| args.default.as_deref().map(Value::from)) else {
        let hint = match tree.file("hiera.yaml") {
            Ok(None) => {
                Some(format!("{} has no hiera.yaml: --repo names the repo", repo.display()))
            }
            _ if args.explain => None,
            _ => Some("--explain shows each level that was tried".to_owned()),
        };
        let hint = session.near_key(&args.key).or(hint);
        let missing = Diagnostic::error(format!("`{}` is not found", args.key)).maybe_hint(hint);
        return Err(Failure::from(missing).exit_code(1));
    };
    let secrets = args.secrets();
    let text = match args.render_as {
        Format::Yaml => to_yaml(&value, secrets),
        Format::Json => format!("{}\n", value.to_json(secrets)),
        Format::S => {
            let text = value.to_text(secrets);
            format!("{}\n", text.strip_suffix('\n').unwrap_or(&text))
        }
    };
    // A program gets the exact value. It may hold a node's fact, which must not act on a terminal.
    print(&if std::io::stdout().is_terminal() { printable_lines(&text) } else { text })
}

impl Args {
    fn secrets(&self) -> Secrets {
        if self.show_secrets { Secrets::Show } else { Secrets::Redact }
    }

    fn merge(&self) -> Outcome<Option<Merge>> {
        let options = Deep {
            knockout_prefix: self.knock_out_prefix.as_deref().map(Arc::from),
            sort_merged_arrays: self.sort_merged_arrays,
            merge_hash_arrays: self.merge_hash_arrays,
        };
        Ok(match self.merge {
            Some(Strategy::Deep) => Some(Merge::Deep(options)),
            _ if options != Deep::default() => {
                return Err(Failure::new(
                    "--knock-out-prefix, --sort-merged-arrays and --merge-hash-arrays need \
                     --merge deep",
                ));
            }
            Some(Strategy::First) => Some(Merge::First),
            Some(Strategy::Unique) => Some(Merge::Unique),
            Some(Strategy::Hash) => Some(Merge::Hash),
            None => None,
        })
    }

    /// Prints the explanation, and returns the answer. With JSON output it goes to stderr, so that
    /// stdout stays JSON.
    fn explained(
        &self,
        session: &mut Session,
        merge: Option<&Merge>,
    ) -> Outcome<Result<Option<Value>, Diagnostic>> {
        let explanation = session.explain(&self.key, merge);
        let text = explain::draw(&explanation, &session.reads(), self.secrets());
        if self.render_as == Format::Json {
            say!("{text}");
        } else {
            print(&(printable_lines(&text) + "\n"))?;
        }
        Ok(explanation.answer)
    }
}
