//! Which keys `cm secret` uses: those on the command line, else those that hiera.yaml names.

use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use cm_diagnostic::Diagnostic;
use cm_lookup::eyaml::{DEFAULT_PRIVATE_KEY, DEFAULT_PUBLIC_KEY, KeyPair, PrivateKey, PublicKey};
use cm_lookup::{Access, Hiera, SecretLevel, Tree};
use cm_system::{Error, fs};

use super::files;
use crate::failure::{Failure, Outcome};

#[derive(clap::Args)]
pub struct KeyArgs {
    /// The control repo, whose hiera.yaml names the keys
    #[arg(long, global = true, value_name = "DIR", default_value = ".")]
    repo: PathBuf,
    /// The level of hiera.yaml whose keys to use, where levels have different ones
    #[arg(long, global = true, value_name = "NAME")]
    level: Option<String>,
    /// Use this private key; given again, each is tried
    #[arg(long, global = true, value_name = "FILE", alias = "pkcs7-private-key")]
    private_key: Vec<PathBuf>,
    /// Use this public key
    #[arg(long, global = true, value_name = "FILE", alias = "pkcs7-public-key")]
    public_key: Option<PathBuf>,
}

pub struct Keys {
    args: KeyArgs,
    root: PathBuf,
    /// The eyaml levels. The error of a broken hiera.yaml is kept, so that it stops only what needs
    /// them.
    levels: Result<Vec<SecretLevel>, Diagnostic>,
}

impl Keys {
    pub fn new(args: KeyArgs) -> Outcome<Self> {
        let tree = Arc::new(Tree::lazy(&args.repo, &Access::local())?);
        let levels = Hiera::new(tree.clone()).secret_levels();
        Ok(Self { args, root: tree.root().to_owned(), levels })
    }

    /// Returns the level that `--level` names. Without that flag, it returns the levels that hold
    /// `file`, or else all.
    fn levels(&self, file: Option<&Path>) -> Outcome<Vec<&SecretLevel>> {
        let all = self.levels.as_ref().map_err(|e| Failure::from(e.clone()).in_repo(&self.root))?;
        if let Some(name) = &self.args.level {
            let level = all.iter().find(|level| level.name == *name).ok_or_else(|| {
                Diagnostic::error(format!("hiera.yaml has no eyaml level named `{name}`"))
                    .maybe_hint(cm_diagnostic::did_you_mean(name, all.iter().map(|l| &l.name)))
            })?;
            return Ok(vec![level]);
        }
        let real = file.and_then(|file| file.canonicalize().ok());
        let is_file = |known: &PathBuf| real.is_some() && known.canonicalize().ok() == real;
        let holders = all.iter().filter(|level| level.files.iter().flatten().any(is_file));
        let holders: Vec<_> = holders.collect();
        Ok(if holders.is_empty() { all.iter().collect() } else { holders })
    }

    fn named(
        &self,
        file: Option<&Path>,
        which: &str,
        default: &str,
        path_of: fn(&SecretLevel) -> &PathBuf,
    ) -> Outcome<PathBuf> {
        let levels = self.levels(file)?;
        let Some(path) = levels.first().map(|level| path_of(level)) else {
            return Ok(self.root.join(default));
        };
        if levels.iter().any(|level| path_of(level) != path) {
            let names: Vec<_> = levels.iter().map(|level| format!("`{}`", level.name)).collect();
            let error =
                Diagnostic::error(format!("the levels {} differ in their keys", names.join(", ")));
            return Err(error.hint(format!("choose with --level or --{which}-key")).into());
        }
        if path.to_string_lossy().contains("%{") {
            let error = format!("the {which} key {} depends on the node", path.display());
            return Err(Diagnostic::error(error)
                .hint(format!("name it with --{which}-key"))
                .into());
        }
        Ok(path.clone())
    }

    fn public_path(&self, file: Option<&Path>) -> Outcome<PathBuf> {
        let named = || self.named(file, "public", DEFAULT_PUBLIC_KEY, |level| &level.public_key);
        self.args.public_key.clone().map_or_else(named, Ok)
    }

    fn private_path(&self, file: Option<&Path>) -> Outcome<PathBuf> {
        let named = || self.named(file, "private", DEFAULT_PRIVATE_KEY, |level| &level.private_key);
        self.args.private_key.first().cloned().map_or_else(named, Ok)
    }

    pub fn public(&self, file: Option<&Path>) -> Outcome<PublicKey> {
        let path = self.public_path(file)?;
        let hint = "`cm secret keygen` makes a key, and --public-key names one that is elsewhere";
        Ok(PublicKey::read(&path).map_err(|e| if path.exists() { e } else { e.hint(hint) })?)
    }

    pub fn private(&self, file: Option<&Path>) -> Outcome<Vec<PrivateKey>> {
        if !self.args.private_key.is_empty() {
            return self.args.private_key.iter().map(|path| Ok(PrivateKey::read(path)?)).collect();
        }
        for name in self.levels(file)?.iter().filter_map(|level| level.private_key_env_var.as_ref())
        {
            if let Ok(pem) = std::env::var(name) {
                return Ok(vec![PrivateKey::from_pem(&pem, &format!("${name}"))?]);
            }
        }
        Ok(vec![PrivateKey::read(&self.private_path(file)?)?])
    }

    pub fn data_files(&self) -> Outcome<Vec<PathBuf>> {
        let files = self.levels(None)?.into_iter().flat_map(|level| level.files.clone());
        Ok(files.collect::<Result<_, _>>()?)
    }

    pub fn generate(&self) -> Outcome {
        let (private, public) = (self.private_path(None)?, self.public_path(None)?);
        if let Some(path) =
            [&private, &public].into_iter().find(|path| path.is_symlink() || path.exists())
        {
            let error = Diagnostic::error(format!("{} already exists", files::name(path)))
                .hint("for a second key, give both --private-key and --public-key");
            return Err(error.into());
        }
        let pair = KeyPair::generate()?;
        for dir in [&private, &public].into_iter().filter_map(|path| path.parent()) {
            let made = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(dir);
            made.map_err(|error| Error::new("create", dir, error))?;
        }
        fs::create(&private, pair.private_pem.as_bytes(), 0o600)?;
        fs::create(&public, pair.public_pem, 0o644).inspect_err(|_| drop(fs::remove(&private)))?;
        say!("Wrote {}: keep it safe, as nothing else can decrypt.", files::name(&private));
        say!("Wrote {}: share it, as it only encrypts.", files::name(&public));
        self.keep_out_of_git(&private.canonicalize()?)?;
        if self.levels.as_ref().is_ok_and(Vec::is_empty) {
            say!("Next, give a level of hiera.yaml `lookup_key: eyaml_lookup_key`.");
        }
        Ok(ExitCode::SUCCESS)
    }

    fn keep_out_of_git(&self, key: &Path) -> Outcome<()> {
        if !key.starts_with(&self.root) {
            return Ok(());
        }
        let Some(name) = key.file_name() else { return Ok(()) };
        let list = key.with_file_name(".gitignore");
        let mut text = if list.exists() { files::read(&list)? } else { String::new() };
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        files::stage(&list, &format!("{text}/{}\n", name.display()))?.commit()?;
        say!("Listed the private key in {}.", files::name(&list));
        Ok(())
    }
}
