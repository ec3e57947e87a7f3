//! The names of files in a tree. Nothing here touches the disk.

/// Whether this is relative, with no empty part, `.` or `..`.
pub fn is_normal(path: &str) -> bool {
    path.is_empty() || path.split('/').all(|part| !matches!(part, "" | "." | ".."))
}

pub(crate) fn child(dir: &str, name: &str) -> String {
    let slash = if dir.is_empty() || dir.ends_with('/') { "" } else { "/" };
    [dir, slash, name].concat()
}

/// The directory and the last part.
pub(crate) fn split(path: &str) -> (&str, &str) {
    match path.rsplit_once('/') {
        Some(("", name)) => ("/", name),
        Some(parts) => parts,
        None => ("", path),
    }
}

/// What follows `dir` in a path that is in it.
pub(crate) fn below<'a>(path: &'a str, dir: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(dir.trim_end_matches('/'))?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// `modules/<name>`, for a path that is inside one.
pub(crate) fn module_dir(path: &str) -> Option<&str> {
    let (name, _) = path.strip_prefix("modules/")?.split_once('/')?;
    Some(&path[.."modules/".len() + name.len()])
}

/// `roots` are the absolute names of the repo.
pub(super) fn join(roots: &[String; 2], base: &str, path: &str) -> String {
    let joined = if path.starts_with('/') { path.to_owned() } else { child(base, path) };
    if is_normal(&joined) {
        return joined;
    }
    let start = if joined.starts_with('/') { "" } else { &roots[0] };
    let mut parts = Vec::new();
    for part in start.split('/').chain(joined.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            name => parts.push(name),
        }
    }
    let absolute = format!("/{}", parts.join("/"));
    roots.iter().find_map(|root| below(&absolute, root)).unwrap_or(&absolute).to_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_file_has_one_name() {
        let roots = ["/srv/repo".to_owned(), "/link".to_owned()];
        for (base, path, name) in [
            ("data", "os//./a.yaml", "data/os/a.yaml"),
            ("data", "../../repo/a", "a"),
            ("", ".", ""),
            ("", "../repo2/a", "/srv/repo2/a"),
            ("data", "/link/a", "a"),
            ("/etc", "../../a", "/a"),
        ] {
            assert_eq!(super::join(&roots, base, path), name);
        }
    }
}
