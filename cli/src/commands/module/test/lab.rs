//! Applies a case on a throwaway node: noop, a run, and a second run that must change nothing.

use std::io::Read;
use std::net::Ipv4Addr;
use std::process::Stdio;

use cm_catalog::Facts;
use cm_diagnostic::Diagnostic;
use cm_lab::{Images, Lab, Node, NodeSpec, Programs, System};

use super::Faults;
use super::case::{Case, LabSettings};
use crate::commands::module::local::Sandbox;
use crate::failure::Outcome;

const ADDRESS: Ipv4Addr = Ipv4Addr::new(192, 168, 100, 10);
const REPO: &str = "/var/lib/cm-test/repo";
const STATE: &str = "/var/lib/cm-test/state";

/// The time limit of `prepare` and `check`, in seconds. It makes a script that hangs fail.
const SCRIPT_LIMIT: &str = "600";

/// What the nodes of all cases start from.
pub struct LabRunner {
    images: Images,
    programs: Programs,
}

impl LabRunner {
    pub fn for_cases<'a>(cases: impl Iterator<Item = &'a Case>) -> Outcome<Self> {
        let settings: Vec<&LabSettings> = cases.filter_map(|case| case.test.lab.as_ref()).collect();
        if settings.is_empty() {
            let error = Diagnostic::error("no case is meant for the lab");
            return Err(error.hint("give one `lab: {}` under `test`").into());
        }
        let packages: Vec<_> = settings.iter().flat_map(|it| &it.packages.0).collect();
        let images = Images::new(System::default(), &packages)?;
        images.build(&[System::default()], &|step| say!("{step}"))?;
        Ok(Self { images, programs: Programs::beside_current_exe()? })
    }

    pub(super) fn run_case(&self, sandbox: &Sandbox, case: &Case) -> Outcome<Faults> {
        let lab = Lab::owned(&self.images, &self.programs)?;
        lab.boot(&[NodeSpec::new(case.node.clone(), ADDRESS)])?;
        let node = lab.node(case.node.as_str())?;
        install(&node, sandbox, case)?;

        let settings = case.test.lab.as_ref();
        let script = |text: &String| {
            ["timeout", SCRIPT_LIMIT, "bash", "-exc", text].map(String::from).to_vec()
        };
        let apply = apply_line(case);
        let noop = [&apply[..], &["--noop".into()]].concat();
        let (quiet, changed) = (&[0][..], &[0, 2][..]);
        let steps = [
            (settings.and_then(|it| it.prepare.as_ref()).map(script), quiet, "`prepare` failed"),
            (Some(noop), changed, "the noop run failed"),
            (Some(apply.clone()), changed, "the first run failed"),
            (Some(apply), quiet, "the second run must change nothing"),
            (settings.and_then(|it| it.check.as_ref()).map(script), quiet, "`check` failed"),
        ];
        for (line, accepted, complaint) in steps {
            let Some(line) = line else { continue };
            let (code, output) = run(&node, &line)?;
            if !accepted.contains(&code) {
                return Ok(Faults::one(format!("{complaint}:\n{output}")));
            }
        }
        Ok(Faults::default())
    }
}

/// Gives the node the case's site, and the facts that it could not find out itself.
fn install(node: &Node, sandbox: &Sandbox, case: &Case) -> Outcome<()> {
    case.set_up(sandbox)?;
    for file in ["hiera.yaml", "site.yaml"] {
        node.copy_in(&sandbox.path().join(file), &format!("{REPO}/{file}"))?;
    }
    for (name, dir) in &sandbox.modules {
        node.copy_in(dir, &format!("{REPO}/modules/{name}"))?;
    }
    let custom: Facts = case.custom_facts(&cm_agent::facts::builtin());
    if !custom.is_empty() {
        sandbox.write("facts.json", &serde_json::to_string(&custom)?)?;
        node.copy_in(&sandbox.path().join("facts.json"), "/etc/cm/facts.d/case.json")?;
    }
    Ok(())
}

fn apply_line(case: &Case) -> Vec<String> {
    let fixed = ["cm", "apply", "--detailed-exitcodes", "--repo", REPO, "--state-dir", STATE];
    let mut line: Vec<String> = fixed.map(String::from).into();
    line.push(format!("--node={}", case.node));
    line.extend(case.test.labels.iter().map(|(key, value)| format!("--label={key}={value}")));
    line.extend(case.test.environment.iter().map(|name| format!("--environment={name}")));
    line
}

/// Returns the exit code, and both streams in the order that they were written. They go to a file,
/// because a process that a script leaves running would hold a pipe open.
fn run(node: &Node, line: &[String]) -> Outcome<(i32, String)> {
    let log = tempfile::NamedTempFile::new()?;
    let mut command = node.command(line)?;
    command.stdin(Stdio::null()).stdout(log.as_file().try_clone()?);
    let status = command.stderr(log.as_file().try_clone()?).status()?;
    let mut output = Vec::new();
    log.reopen()?.read_to_end(&mut output)?;
    Ok((status.code().unwrap_or(-1), String::from_utf8_lossy(&output).into_owned()))
}
