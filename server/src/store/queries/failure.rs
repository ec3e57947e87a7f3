//! Why a run failed, in one line that is the same for all nodes with that trouble.

use cm_catalog::NodeName;
use cm_catalog::report::{Outcome, Report, Status};

use crate::store::{scrub, shortened};

const MAX_BYTES: usize = 200;

/// Describes the first failure, which the others most often follow from.
pub fn failure_of(node: &NodeName, report: &Report) -> Option<String> {
    if report.status != Status::Failed {
        return None;
    }
    let general = |text: &str| {
        let mut text = without_name(text, node.as_str());
        let host = node.as_str().split('.').next().unwrap_or_default();
        // A short name that is all letters, such as `db`, is likely a word in its own right.
        if host.contains(char::is_numeric) {
            text = without_name(&text, host);
        }
        shortened(&text, MAX_BYTES).to_owned()
    };
    let line = |text: &str| {
        let text = scrub::text(text);
        let first = text.lines().next().unwrap_or_default().trim_end_matches([':', ' ']);
        general(first)
    };
    let failed = report.events.iter().find(|event| event.outcome == Outcome::Failed);
    Some(match (report.errors.first(), failed) {
        (Some(error), _) => line(&error.message),
        (None, Some(event)) => {
            let resource = scrub::text(&event.resource);
            let message = line(event.message.as_deref().unwrap_or("it failed"));
            format!("{}: {message}", general(&resource))
        }
        (None, None) if report.interrupted => "the run was interrupted".to_owned(),
        (None, None) => {
            line(report.cached_catalog.as_deref().unwrap_or("the report gives no reason"))
        }
    })
}

fn without_name(text: &str, name: &str) -> String {
    let is_word = |c: char| c.is_alphanumeric();
    let (mut general, mut copied) = (String::new(), 0);
    for (at, _) in text.match_indices(name) {
        let end = at + name.len();
        // `db-2` is another node, and `db-backup` is this one's.
        let goes_on =
            text[end..].strip_prefix(['-', '_']).is_some_and(|it| it.starts_with(char::is_numeric));
        if !text[..at].ends_with(is_word) && !text[end..].starts_with(is_word) && !goes_on {
            general.extend([&text[copied..at], "NODE"]);
            copied = end;
        }
    }
    general + &text[copied..]
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_whole_name_is_taken_out() {
        let general = super::without_name("db: no dbus on db-2, in /etc/db.pem or db", "db");
        assert_eq!(general, "NODE: no dbus on db-2, in /etc/NODE.pem or NODE");
    }
}
