//! Starts a push and shows its progress, for `cm run` and `cm deploy --run`.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use cm_api::{Period, Push, PushRequest, PushStatus, PushedNode, Share};
use cm_catalog::{NodeName, printable};
use cm_client::Admin;
use indicatif::ProgressBar;

use crate::failure::{Failure, Outcome};
use crate::listing;

/// A push goes on without `cm`, so `cm` waits this long for a server that restarts.
const LONGEST_OUTAGE: Duration = Duration::from_secs(120);

#[derive(Debug, clap::Args)]
#[group(id = "pace")]
#[command(next_help_heading = "How they run")]
pub struct PushArgs {
    /// Show what each node would change, and change nothing
    #[arg(long)]
    noop: bool,
    /// Run this many first, and the others only if all of these succeed
    #[arg(long, value_name = "N")]
    canary: Option<u32>,
    /// Run this many at a time, such as 10 or 25% [default: all]
    #[arg(long, value_name = "N|P%", value_parser = batch)]
    batch: Option<Share>,
    /// Start no further batch once more than this many have failed [default: 0]
    #[arg(long, value_name = "N|P%", requires = "batch")]
    max_failures: Option<Share>,
    /// How long a node's daemon has to answer before it counts as unreachable [default: 15s]
    #[arg(long, value_name = "TIME")]
    connect_timeout: Option<Period>,
}

fn batch(text: &str) -> Result<Share, String> {
    let share: Share = text.parse()?;
    if share.is_zero() { Err("a batch needs at least one node".into()) } else { Ok(share) }
}

impl PushArgs {
    pub fn is_noop(&self) -> bool {
        self.noop
    }

    fn request(&self, nodes: Vec<NodeName>) -> PushRequest {
        let usual = PushRequest::default();
        let seconds = |Period(time): Period| NonZeroU32::new(time.as_secs().try_into().ok()?);
        PushRequest {
            nodes,
            noop: self.noop,
            canary: self.canary.unwrap_or(usual.canary),
            batch: self.batch,
            max_failures: self.max_failures.unwrap_or(usual.max_failures),
            connect_timeout_seconds: (self.connect_timeout.and_then(seconds))
                .unwrap_or(usual.connect_timeout_seconds),
        }
    }

    /// Returns the push as it ended. Unless `quiet` is set, each result is printed as it comes.
    pub fn push(&self, admin: &Admin, nodes: Vec<NodeName>, quiet: bool) -> Outcome<Push> {
        let (interrupted, ended) = (cm_agent::options::stop_on_signals()?, AtomicBool::new(false));
        let terminated = Arc::<AtomicBool>::default();
        signal_hook::flag::register(signal_hook::consts::SIGTERM, terminated.clone())?;
        let push = admin.start_push(&self.request(nodes))?;
        let id = push.id;
        std::thread::scope(|scope| {
            let stopper = scope.spawn(|| {
                let mut is_stopped = false;
                while !ended.load(Ordering::Relaxed) {
                    if interrupted.load(Ordering::Relaxed)
                        && !std::mem::replace(&mut is_stopped, true)
                    {
                        say!("stopping: no further node starts, and runs under way go on");
                        if let Err(error) = admin.stop_push(id) {
                            Failure::from(error).report();
                        }
                    }
                    // Whoever sends SIGTERM, such as a time limit, does not want to wait for the
                    // runs.
                    if is_stopped && terminated.load(Ordering::Relaxed) {
                        std::process::exit(1);
                    }
                    std::thread::park_timeout(Duration::from_millis(100));
                }
            });
            let followed = follow(admin, push, quiet);
            ended.store(true, Ordering::Relaxed);
            stopper.thread().unpark();
            followed
        })
    }
}

/// Returns 0 if every node ran and none failed.
pub fn exit_code(push: &Push) -> ExitCode {
    let fell_short = |it: &PushedNode| it.status.is_failure() || it.status == PushStatus::Skipped;
    ExitCode::from(u8::from(push.nodes.iter().any(fell_short)))
}

fn follow(admin: &Admin, mut latest: Push, quiet: bool) -> Outcome<Push> {
    let mut nodes = BTreeMap::<NodeName, PushedNode>::new();
    let width = latest.nodes.iter().map(|node| node.name.as_str().len()).max().unwrap_or(0);
    let progress = if quiet { ProgressBar::hidden() } else { ProgressBar::new_spinner() };
    progress.enable_steady_tick(Duration::from_millis(120));
    loop {
        for node in std::mem::take(&mut latest.nodes) {
            let is_new = nodes.get(&node.name).is_none_or(|known| known.status != node.status);
            if is_new && node.status.has_ended() && !quiet {
                progress.suspend(|| listing::print(&describe(&node, width)))?;
            }
            nodes.insert(node.name.clone(), node);
        }
        if latest.ended {
            break;
        }
        progress.set_message(tally(nodes.values()));
        latest = wait_for_progress(admin, &latest)?;
    }
    progress.finish_and_clear();
    if !quiet {
        latest.stopped.iter().for_each(|why| say!("stopped, as {}", printable(why)));
        let noun = if nodes.len() == 1 { "node" } else { "nodes" };
        let noop = if latest.noop { " (noop)" } else { "" };
        say!("{} {noun}{noop}: {}", nodes.len(), tally(nodes.values()));
    }
    Ok(Push { nodes: nodes.into_values().collect(), ..latest })
}

fn wait_for_progress(admin: &Admin, last: &Push) -> Outcome<Push> {
    let mut outage_start = None;
    loop {
        match admin.push_progress(last.id, last.version) {
            Err(error @ cm_client::Error::Unreachable { .. })
                if outage_start.is_none_or(|since: Instant| since.elapsed() < LONGEST_OUTAGE) =>
            {
                if outage_start.is_none() {
                    say!("{error}; trying again for up to {} s", LONGEST_OUTAGE.as_secs());
                    outage_start = Some(Instant::now());
                }
                std::thread::sleep(Duration::from_millis(500));
            }
            Err(error) => {
                let hint = "the push goes on without this command; `cm nodes` shows how it went";
                return Err(Failure::all(error.into_diagnostics()).hint(hint));
            }
            Ok(latest) => return Ok(latest),
        }
    }
}

fn tally<'a>(nodes: impl Iterator<Item = &'a PushedNode>) -> String {
    let mut counts = BTreeMap::<PushStatus, usize>::new();
    nodes.for_each(|node| *counts.entry(node.status).or_default() += 1);
    counts.iter().map(|(status, count)| format!("{count} {status}")).collect::<Vec<_>>().join(", ")
}

fn describe(PushedNode { name, status, result, .. }: &PushedNode, width: usize) -> String {
    let summary = match (result, status) {
        (Some(result), _) => result.summary.as_str(),
        (None, PushStatus::Unreachable) => "no daemon took the order: is cm-agent.service running?",
        (None, PushStatus::Lost) => "its daemon fell silent or restarted during the run",
        (None, _) => "",
    };
    let noop = if result.as_ref().is_some_and(|result| result.noop) { " (noop)" } else { "" };
    let heading = format!("{:width$}  {:11}  {summary}", name.as_str(), format!("{status}{noop}"));
    let mut text = printable(heading.trim_end()) + "\n";
    for event in result.iter().flat_map(|result| &result.events).map(listing::event) {
        text.extend(event.lines().map(|line| format!("    {}\n", printable(line))));
    }
    text
}
