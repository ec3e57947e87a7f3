use std::sync::Arc;

use indexmap::IndexMap;

use super::{Implied, Kind, ResourceType};
use crate::attribute::{
    AbsolutePath, Account, Attribute, CommandLine, Input, Line, List, Mode, Rejected, Seconds,
    Text, attributes, keywords,
};

attributes! {
    /// A command, run when its guards say that it is needed. Guards also run under noop.
    pub struct Exec {
        /// What to run. Defaults to the title, as text for `/bin/sh`.
        command: CommandLine,
        /// Text for the command's standard input: the safe way to pass it a secret.
        stdin: Text,
        /// Do not run the command if any of these paths exists.
        creates: List<AbsolutePath>,
        /// Do not run it if this command succeeds.
        unless: CommandLine,
        /// Run it only if this command succeeds.
        onlyif: CommandLine,
        /// Do not run it if any of these commands succeeds. They are asked in order.
        unless_any: List<CommandLine>,
        /// Run it only if all of these commands succeed. They are asked in order.
        onlyif_all: List<CommandLine>,
        /// Run it only when another resource refreshes it.
        refreshonly: bool,
        /// Without `refreshonly`, whether a refresh runs it a second time, if its guards still allow
        /// that after the first. Defaults to `false`, or to `true` if `refresh` is given.
        rerun: bool,
        /// What a refresh runs in place of `command`. It is tried once, and its failure is only a
        /// warning.
        refresh: CommandLine,
        /// How long it, and each guard, may take. Defaults to 5 minutes; 0 is no limit.
        timeout: Seconds,
        /// The user to run it and its guards as.
        user: Account,
        /// The group to run it and its guards as.
        group: Account,
        /// The directory to run it and its guards in.
        cwd: AbsolutePath,
        /// The directories in which programs are looked for. Defaults to the system's `bin` and
        /// `sbin` directories.
        path: List<Line>,
        /// Variables for it and its guards, besides `PATH`, `LANG`, `HOME`, `USER` and `LOGNAME`.
        environment: Environment,
        /// Whether it and its guards get the agent's own variables, such as `http_proxy`, but not
        /// `HOME`, `USER`, `LOGNAME` or any `CM_*`. `PATH` stays fixed, and `DEBIAN_FRONTEND` is
        /// `noninteractive`. Defaults to `false`.
        inherit_environment: bool,
        /// Whether it fails if its command or a guard starts with a program that cannot be run, also where
        /// the rest of the line would hide that, as `| grep` does. Defaults to `false`.
        check_programs: bool,
        /// The umask for it and its guards. Defaults to `022`.
        umask: Mode,
        /// The exit statuses that mean success. Defaults to 0.
        returns: List<u8>,
        /// How often to try it before it counts as failed. Defaults to once.
        tries: u32,
        /// How long to wait between tries.
        try_sleep: Seconds,
        /// When the end of its output is shown and reported. Defaults to `on_failure`. The output
        /// of a command that has a secret never is.
        logoutput: LogOutput,
        /// Accepted as in Puppet, and without effect: text always runs in `/bin/sh`, and a list
        /// never does.
        provider: ExecProvider,
    }
}

keywords! {
    pub enum LogOutput {
        Always = "true",
        Never = "false",
        OnFailure = "on_failure",
    }
}

keywords! {
    pub enum ExecProvider {
        Posix = "posix",
        Shell = "shell",
    }
}

#[derive(Debug, Clone, PartialEq, serde::Serialize)]
pub struct Environment(pub IndexMap<Arc<str>, Text>);

impl Attribute for Environment {
    fn expected() -> String {
        "a hash of variables, or a list of `NAME=value`".into()
    }

    fn parse(input: &Input) -> Result<Self, Rejected> {
        let split = |pair: &Text| pair.split_once('=').map(|(name, to)| (name.into(), to.into()));
        let variables: IndexMap<Arc<str>, Text> = match input {
            Input::Map(_) => IndexMap::parse(input)?,
            _ => (List::<Text>::parse(input)?.iter().map(split).collect::<Option<_>>())
                .ok_or_else(Rejected::default)?,
        };
        let is_valid = |(name, value): (&Arc<str>, &Text)| {
            !name.is_empty() && !name.contains(['=', '\0']) && !value.contains('\0')
        };
        if variables.iter().all(is_valid) { Ok(Self(variables)) } else { Err(Rejected::default()) }
    }
}

impl Exec {
    /// The commands of `unless` and `unless_any`.
    pub fn unless(&self) -> impl Iterator<Item = &CommandLine> {
        self.unless.iter().chain(self.unless_any.as_deref().unwrap_or_default())
    }

    /// The commands of `onlyif` and `onlyif_all`.
    pub fn onlyif(&self) -> impl Iterator<Item = &CommandLine> {
        self.onlyif.iter().chain(self.onlyif_all.as_deref().unwrap_or_default())
    }
}

impl ResourceType for Exec {
    fn check(&self, _title: &str) -> Result<(), String> {
        match (&self.umask, self.tries) {
            (Some(Mode::Symbolic(_)), _) => Err("`umask` must be octal, such as `027`".into()),
            (_, Some(0)) => Err("`tries` must be at least 1".into()),
            _ => Ok(()),
        }
    }

    fn implied(&self, _title: &Arc<str>, edges: &mut Vec<Implied>) {
        edges.extend(Implied::accounts(self.user.as_ref(), self.group.as_ref()));
        // As in Puppet, the command comes after its directory, and after the programs that it names
        // by their path.
        let lines = self.command.iter().chain(self.unless()).chain(self.onlyif());
        let programs = lines.filter_map(|line| match line {
            CommandLine::Shell(script) => script.split_whitespace().next(),
            CommandLine::Arguments(words) => words.first().map(|word| &**word),
        });
        let paths = programs.chain(self.cwd.as_deref()).filter(|path| path.starts_with('/'));
        edges.extend(paths.map(|path| Implied::Resource(Kind::File, path.into())));
    }
}
