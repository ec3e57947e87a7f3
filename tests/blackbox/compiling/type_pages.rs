use std::fs;

use crate::support::{Repo, Run, checkout, cm};

fn names() -> Vec<String> {
    let index = cm("types").run().succeeds().stdout;
    index.lines().map(|line| line.split(' ').next().unwrap().to_owned()).collect()
}

fn page(name: &str) -> String {
    cm(&format!("types {name}")).run().succeeds().stdout
}

#[test]
fn the_reference_pages_are_those_that_cm_prints() {
    let dir = checkout().join("docs/types");
    let mut pages: Vec<_> = names().iter().map(|name| (format!("{name}.md"), page(name))).collect();
    pages.push(("README.md".into(), page("--markdown")));
    assert_eq!(dir.read_dir().unwrap().count(), pages.len(), "run scripts/type-pages");
    for (file, text) in pages {
        assert!(
            fs::read_to_string(dir.join(&file)).unwrap() == text,
            "{file}: run scripts/type-pages"
        );
    }
}

#[test]
fn the_example_of_every_type_compiles() {
    for name in names() {
        let page = page(&name);
        let example = page.split("```").nth(1).unwrap_or_else(|| panic!("{name} has no example"));
        let repo = Repo::with(example.trim_start_matches("yaml"));
        repo.write("modules/site/templates/app.conf.j2", "").write(
            "modules/site/files/app.asc",
            "-----BEGIN PGP PUBLIC KEY BLOCK-----\n\nAAAA\n-----END PGP PUBLIC KEY BLOCK-----\n",
        );
        let compiled = repo.cm("compile web1").run().succeeds();
        assert!(
            example.contains(&format!("- {name}:")) && compiled.stderr.is_empty(),
            "{compiled}"
        );
    }
}
