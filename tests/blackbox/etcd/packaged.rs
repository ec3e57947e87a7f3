//! Building the etcd cluster as somebody who has only cm's packages.

use std::process::Command;

use super::assert_one_cluster;
use crate::support::packages::build_debs;
use crate::support::{Run, Site, have_root};

#[test]
fn the_programs_of_the_debs_run_the_job_outside_the_checkout() {
    if !have_root() {
        return;
    }
    let root = tempfile::tempdir().unwrap();
    for deb in build_debs(root.path(), "") {
        Command::new("dpkg-deb").args(["--extract", &deb, "."]).current_dir(&root).run().succeeds();
    }
    let site = Site::init_with(&root.path().join("usr/bin")).unwrap();
    site.lab("up").succeeds();
    site.lab("run").succeeds();
    assert_one_cluster(&site);
    site.lab("run --detailed-exitcodes").exits(0);
}
