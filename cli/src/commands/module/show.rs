//! `cm module show`: one module of the registry.

use std::str::FromStr;

use cm_catalog::printable;
use cm_registry::api::{Release, latest};
use cm_registry::{Name, Package, RemoteRegistry, Version};

use crate::failure::{Failure, Outcome};
use crate::listing;
use crate::server::ServerArgs;

/// Show a module of the registry, and its versions
#[derive(clap::Args)]
pub struct Args {
    /// The module, by default at its latest version
    #[arg(value_name = "NAME[@VERSION]")]
    module: NameAndVersion,
    /// Print its README.md instead
    #[arg(long, conflicts_with = "json")]
    readme: bool,
    /// Print JSON: that release, with all of them under `versions`
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(Clone)]
pub struct NameAndVersion {
    pub name: Name,
    pub version: Option<Version>,
}

impl FromStr for NameAndVersion {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, version) = text.split_once('@').unzip();
        let version = version.map(str::parse).transpose();
        let version = version.map_err(|_| "a version is three numbers, as in 1.0.0")?;
        Ok(Self { name: name.unwrap_or(text).parse()?, version })
    }
}

pub fn run(args: Args) -> Outcome {
    let NameAndVersion { name, version } = &args.module;
    let admin = args.server.connect()?;
    let registry = RemoteRegistry::new(&admin);
    let releases = registry.releases(name)?;
    let newest = latest(&releases).ok_or_else(|| {
        Failure::new(format!("the registry has no module `{name}`"))
            .hint("`cm module search` lists what it has")
    })?;
    let version = version.as_ref().unwrap_or(&newest.about.version);
    let release = releases.iter().find(|it| it.about.version == *version).ok_or_else(|| {
        Failure::new(format!("the registry has no {name} {version}"))
            .hint(&format!("`cm module show {name}` lists its versions"))
    })?;
    if args.json {
        let mut json = serde_json::to_value(release)?;
        json["versions"] = serde_json::to_value(&releases)?;
        return listing::print_json(&json);
    }
    if args.readme {
        let package = Package::from_archive(&registry.archive(name, version)?)?;
        let readme = package
            .file("README.md")
            .ok_or_else(|| Failure::new(format!("{name} {version} has no README.md")))?;
        return listing::print(
            &String::from_utf8_lossy(readme)
                .lines()
                .map(|line| printable(line) + "\n")
                .collect::<String>(),
        );
    }
    let table = listing::table(["VERSION", "PUBLISHED", "BY", ""], releases.iter().rev().map(row));
    listing::print(&format!("{}\n{table}", describe(release)))
}

fn describe(Release { about, sha256, .. }: &Release) -> String {
    let requires: Vec<_> =
        about.requires.iter().map(|(name, range)| format!("{name} {range}")).collect();
    let lines = [
        Some(format!("{} {}: {}", about.name, about.version, about.summary)),
        if requires.is_empty() { None } else { Some(format!("requires: {}", requires.join("; "))) },
        about.license.as_ref().map(|license| format!("license:  {license}")),
        about.source.as_ref().map(|source| format!("source:   {source}")),
        Some(format!("checksum: {sha256}")),
    ];
    lines.into_iter().flatten().map(|line| printable(&line) + "\n").collect()
}

fn row(release: &Release) -> [String; 4] {
    let note = match release.yanked.as_deref() {
        None => String::new(),
        Some("") => "yanked".to_owned(),
        Some(reason) => format!("yanked: {reason}"),
    };
    let published = release.published.strftime("%F %R").to_string();
    [release.about.version.to_string(), published, release.publisher.clone(), note]
}
