//! What each of Puppet's types becomes: a file for each, and one line below.

mod files;
mod general;
mod reading;
mod schedule;
mod system;

use cm_diagnostic::Diagnostic;

use super::Lowering;

pub fn lower(lowering: &mut Lowering) -> Result<(), Diagnostic> {
    general::take_metaparameters(lowering)?;
    match lowering.type_name() {
        "anchor" | "filebucket" | "schedule" | "stage" => {
            lowering.ignore_the_rest();
            Ok(())
        }
        "cron" => system::cron::lower(lowering),
        "exec" => system::exec::lower(lowering),
        "group" => system::group::lower(lowering),
        "host" => system::host::lower(lowering),
        "mount" => system::mount::lower(lowering),
        "package" => system::package::lower(lowering),
        "service" => system::service::lower(lowering),
        "ssh_authorized_key" => system::ssh_authorized_key::lower(lowering),
        "user" => system::user::lower(lowering),
        "notify" => general::notify(lowering),
        "resources" => general::resources(lowering),
        "tidy" => Err(general::tidy(lowering)),
        "archive" => files::archive::lower(lowering),
        "concat_file" => files::concat::lower(lowering),
        "concat_fragment" => files::fragment::lower(lowering),
        "file" => files::file::lower(lowering),
        "file_line" => files::file_line::lower(lowering),
        "vcsrepo" => files::vcsrepo::lower(lowering),
        other => Err(Diagnostic::error(format!(
            "cm cannot apply {}, as the type `{other}` needs Ruby on the node",
            lowering.catalog.shown(lowering.id)
        ))),
    }
}
