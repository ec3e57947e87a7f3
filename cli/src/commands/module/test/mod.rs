//! `cm module test`: compiles the cases in a module's tests/, and on request applies them.

mod case;
mod expect;
mod lab;
mod view;

use std::process::ExitCode;

use cm_catalog::printable;
use cm_diagnostic::{Diagnostic, did_you_mean};

use self::case::Case;
use self::expect::Checked;
use super::local::{LocalModules, Sandbox};
use crate::failure::Outcome;
use crate::listing::print;
use crate::target::RepoArgs;

/// Check a module, and compile the cases in its tests/
///
/// Exits with 1 if a case fails, and with 2 if the tests cannot be run.
#[derive(clap::Args)]
pub struct Args {
    /// The modules [default: all in the repo, or the one that --repo is]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    #[command(flatten)]
    repo: RepoArgs,
    /// Only this case: the name of its file, without .yaml
    #[arg(long = "case", value_name = "CASE")]
    cases: Vec<String>,
    /// Rewrite the snapshots with what the cases give now
    #[arg(long)]
    update: bool,
    /// Also apply each case that has `lab` twice, on a throwaway node (needs root)
    #[arg(long)]
    lab: bool,
}

/// Why a case did not pass.
#[derive(Default)]
struct Faults {
    /// The messages, each of which may have several lines.
    findings: Vec<String>,
    diagnostics: Vec<Diagnostic>,
}

#[derive(Default)]
struct TestCounts {
    passed: usize,
    failed: usize,
    updated: usize,
}

pub fn run(args: Args) -> Outcome {
    let modules = LocalModules::find(&args.repo.dir)?;
    let wanted = if args.names.is_empty() { modules.with_cases() } else { args.names.clone() };
    let sandboxes = if wanted.is_empty() && !modules.is_empty() {
        Vec::new()
    } else {
        modules.sandboxes(&wanted)?
    };
    let (mut counts, mut for_the_lab) = (TestCounts::default(), Vec::new());
    let names = sandboxes.iter().map(case::names).collect::<Outcome<Vec<_>>>()?;
    let all = names.concat();
    if let Some(unknown) = args.cases.iter().find(|wanted| !all.contains(wanted)) {
        let error = Diagnostic::error(format!("there is no case `{unknown}`"));
        return Err(error.maybe_hint(did_you_mean(unknown, &all)).into());
    }
    for (sandbox, mut names) in sandboxes.iter().zip(names) {
        names.retain(|name| args.cases.is_empty() || args.cases.contains(name));
        if sandbox.validated().is_none() {
            counts.record(sandbox, "", &Faults::one("the module is not valid"))?;
            continue;
        }
        if names.is_empty() && args.cases.is_empty() {
            say!("{} has no cases in tests/", sandbox.name);
        }
        for name in names {
            let case = compile(sandbox, &name, args.update, &mut counts)?;
            for_the_lab.extend(case.filter(|it| it.test.lab.is_some()).map(|it| (sandbox, it)));
        }
    }
    if counts.passed + counts.failed == 0 {
        let error = Diagnostic::error("there is no case to run");
        return Err(error.hint("a case is a file tests/CASE.yaml in the module").into());
    }
    if args.lab && (counts.failed == 0 || !for_the_lab.is_empty()) {
        let lab = lab::LabRunner::for_cases(for_the_lab.iter().map(|(_, case)| case))?;
        for (sandbox, case) in &for_the_lab {
            counts.record(
                sandbox,
                &format!("{} (lab)", case.name),
                &lab.run_case(sandbox, case)?,
            )?;
        }
    }
    let TestCounts { passed, failed, updated } = counts;
    let updated = if args.update { format!(", {updated} updated") } else { String::new() };
    say!("{passed} passed, {failed} failed{updated}");
    Ok(ExitCode::from(u8::from(failed > 0)))
}

/// Compiles and checks a case, and returns it if it passed.
fn compile(
    sandbox: &Sandbox,
    name: &str,
    update: bool,
    counts: &mut TestCounts,
) -> Outcome<Option<Case>> {
    let case = match Case::read(sandbox, name) {
        Ok(case) => case,
        Err(error) => return counts.record(sandbox, name, &vec![error].into()).map(|()| None),
    };
    let Checked { faults, updated } = expect::check(sandbox, &case, update)?;
    counts.updated += usize::from(updated);
    counts.record(sandbox, name, &faults)?;
    Ok(if faults.is_empty() { Some(case) } else { None })
}

impl Faults {
    fn one(finding: impl Into<String>) -> Self {
        Self { findings: vec![finding.into()], ..Self::default() }
    }

    fn is_empty(&self) -> bool {
        self.findings.is_empty() && self.diagnostics.is_empty()
    }
}

impl From<Vec<Diagnostic>> for Faults {
    fn from(diagnostics: Vec<Diagnostic>) -> Self {
        Self { diagnostics, ..Self::default() }
    }
}

impl TestCounts {
    fn record(&mut self, sandbox: &Sandbox, case: &str, faults: &Faults) -> Outcome<()> {
        let (word, count) =
            if faults.is_empty() { ("ok  ", &mut self.passed) } else { ("FAIL", &mut self.failed) };
        *count += 1;
        let title = format!("{word} {} {case}", sandbox.name);
        let lines = faults.findings.iter().flat_map(|finding| finding.lines());
        let details: String = lines.map(|line| format!("     {}\n", printable(line))).collect();
        print(&format!("{}\n{details}", title.trim_end()))?;
        sandbox.show(&faults.diagnostics);
        Ok(())
    }
}
