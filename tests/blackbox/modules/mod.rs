//! Packing, the registry, and modules from elsewhere, against a real server and real git.

mod credentials;
mod from_git;
mod from_path;
mod from_registry;
mod publishing;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::environments::Origin;
use crate::support::{Output, Repo, Run, Server};

/// A module in a directory of its own, whose class writes "NAME VERSION" to /srv/NAME.
fn module(name: &str, version: &str, requires: &str) -> Repo {
    let module = Repo::empty();
    write_module(&module, name, version, requires);
    module
}

fn write_module(dir: &Repo, name: &str, version: &str, requires: &str) {
    let about = format!("name: {name}\nversion: {version}\nsummary: All about {name}.");
    let class = format!(
        "params: {{text: {{type: String}}}}\nresources:\n  - {{ file: /srv/{name}, content: '{{{{ text }}}}' }}"
    );
    dir.write("module.yaml", format!("{about}\nrequires: {{{requires}}}\n"))
        .write("manifests/init.yaml", class)
        .write("hiera.yaml", "version: 5\nhierarchy: [{name: all, path: common.yaml}]")
        .write("data/common.yaml", format!("{name}::text: {name} {version}"));
}

#[track_caller]
fn publish(server: &Server, name: &str, version: &str, requires: &str) {
    cm(&module(name, version, requires), Some(server), "module publish").run().succeeds();
}

/// A control repo that gives every node the class `web`, and does not have it.
fn site() -> Repo {
    let site = Repo::with("[]");
    site.write("hieradata/common.yaml", "classes: [web]\n").write("facts.json", "{}");
    site
}

/// `cm` in `dir`, with a cache of its own.
fn cm(dir: &Repo, server: Option<&Server>, arguments: &str) -> Command {
    let mut command = server.map_or_else(|| dir.cm(arguments), |server| server.cm(arguments));
    command
        .current_dir(dir.path())
        .env("CM_CACHE_DIR", cache(dir))
        .env("XDG_CONFIG_HOME", dir.root());
    command
}

fn cache(dir: &Repo) -> PathBuf {
    dir.state().with_file_name("cache")
}

fn compile(site: &Repo) -> Output {
    cm(site, None, "compile web1 --facts facts.json").run()
}

/// What the class `web` writes.
#[track_caller]
fn compiled(site: &Repo) -> String {
    content(&compile(site).succeeds().json())
}

#[track_caller]
fn content(catalog: &serde_json::Value) -> String {
    let content = catalog["resources"][0]["attributes"]["content"].as_str();
    content.unwrap_or_else(|| panic!("{catalog}")).to_owned()
}

fn read(dir: &Repo, file: &str) -> String {
    fs::read_to_string(dir.path().join(file)).unwrap()
}

/// What a colleague gets from git: the two files, and nothing installed or cached.
fn clone_of(other: &Repo) -> Repo {
    let clone = site();
    for file in ["modules.yaml", "modules.lock"] {
        clone.write(file, read(other, file));
    }
    clone
}

/// The directory in `parent` whose name starts with `start`.
fn entry(parent: &Path, start: &str) -> PathBuf {
    let mut names = fs::read_dir(parent).unwrap().map(|entry| entry.unwrap().file_name());
    parent.join(names.find(|name| name.to_str().unwrap().starts_with(start)).unwrap())
}

/// Replaces a file that is read-only.
fn overwrite(path: PathBuf, text: &str) {
    fs::remove_file(&path).unwrap();
    fs::write(path, text).unwrap();
}

/// The module `web` in git, with the tags v1 and v2.
fn tagged() -> Origin {
    let origin = Origin::of(module("web", "1.0.0", ""));
    origin.git("tag v1");
    write_module(&origin.0, "web", "2.0.0", "");
    origin.commit();
    origin.git("tag --annotate --message=v2 v2");
    origin
}
