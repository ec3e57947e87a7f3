//! Tables of Puppet code, and what cm's types get for it.

mod accounts;
mod entries;
mod exec;
mod package;
mod service;

use serde_json::Value as Json;

use crate::tests::Repo;

/// Each row is code, and the attributes of its only resource besides those that all rows share.
#[track_caller]
fn lowers(shared: &Json, rows: &[(&str, Json)]) {
    for (code, own) in rows {
        let mut expected = shared.as_object().unwrap().clone();
        expected.extend(own.as_object().unwrap().clone());
        expected.retain(|_, value| !value.is_null());
        assert_eq!(Repo::puppet(code).attributes(), Json::Array(vec![expected.into()]), "{code}");
    }
}

#[track_caller]
fn refuses(rows: &[(&str, &str)]) {
    for (code, error) in rows {
        Repo::puppet(code).fails(&[error]);
    }
}
