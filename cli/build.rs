//! Lists the files that `cm init` and `cm module new` write, so that `cm` carries them.

use std::fmt::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// The parts of the sources' root that make up the starter repo.
const STARTER: [&str; 6] =
    ["hiera.yaml", "hieradata", "lab.yaml", "modules", "site.yaml", "templates"];

/// The files that using a checkout leaves in it. They are skipped, above all so that no key gets
/// into the program.
const LEFTOVERS: [&str; 2] = ["secrets", "__pycache__"];

fn main() -> io::Result<()> {
    let variable = |name| env::var_os(name).map(PathBuf::from).ok_or(io::ErrorKind::NotFound);
    let (here, out) = (variable("CARGO_MANIFEST_DIR")?, variable("OUT_DIR")?);
    fs::write(out.join("starter.rs"), list(&here.join(".."), &STARTER)?)?;
    fs::write(out.join("skeleton.rs"), list(&here.join("skeleton"), &[""])?)
}

/// Returns Rust code for a slice of `Embedded`, with one for each file.
fn list(root: &Path, parts: &[&str]) -> io::Result<String> {
    let mut files = Vec::new();
    for part in parts {
        println!("cargo::rerun-if-changed={}", root.join(part).display());
        collect(root, Path::new(part), &mut files)?;
    }
    files.sort();
    let mut code = String::from("&[\n");
    for name in files {
        let path = root.join(&name);
        let is_executable = path.metadata()?.permissions().mode() & 0o111 != 0;
        let fields = format!("name: {name:?}, text: include_str!({path:?})");
        writeln!(code, "Embedded {{ {fields}, is_executable: {is_executable} }},")
            .map_err(io::Error::other)?;
    }
    Ok(code + "]")
}

fn collect(root: &Path, name: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    if !root.join(name).is_dir() {
        files.push(name.to_owned());
        return Ok(());
    }
    for entry in fs::read_dir(root.join(name))? {
        let child = entry?.file_name();
        let text = child.to_string_lossy();
        if !text.starts_with('.') && !text.ends_with('~') && !LEFTOVERS.contains(&&*text) {
            collect(root, &name.join(&child), files)?;
        }
    }
    Ok(())
}
