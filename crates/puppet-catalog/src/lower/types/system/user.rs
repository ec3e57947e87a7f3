//! Puppet's `user`.

use cm_catalog::attribute::{Attribute, Input};
use cm_catalog::types::{Kind, PasswordHash};
use cm_diagnostic::Diagnostic;
use cm_value::Value;

use crate::lower::lowering::{Given, Lowering};
use crate::lower::types::reading::{
    derive, has_any, imply, keep_flag, keep_presence, keep_properties, list, property, provider,
    refusal, texts, title_for, truth,
};

/// The properties that cm's type has with the same name and meaning.
const FIELDS: [&str; 8] = [
    "comment",
    "expiry",
    "home",
    "password_max_age",
    "password_min_age",
    "password_warn_days",
    "shell",
    "uid",
];
/// The attributes of other systems, which Puppet passes over on Linux.
const FOREIGN: [&str; 15] = [
    "attribute_membership",
    "attributes",
    "auth_membership",
    "auths",
    "ia_load_module",
    "iterations",
    "key_membership",
    "keys",
    "loginclass",
    "profile_membership",
    "profiles",
    "project",
    "role_membership",
    "roles",
    "salt",
];
const USUAL_KEY_FILE: &str = ".ssh/authorized_keys";

pub fn lower(lowering: &mut Lowering) -> Result<(), Diagnostic> {
    provider(lowering, &["useradd"])?;
    lowering.ignore(&FOREIGN);
    let name = lowering.take("name");
    let user = name.as_ref().map_or_else(|| lowering.resource.title_value(), |it| it.value.clone());
    let home = property(lowering, "home")?;
    let home_path = home.as_ref().map(|home| home.value.clone());

    // Any property makes `present` the default. Without one, the account is not looked at.
    if has_any(lowering, &FIELDS) || has_any(lowering, &["ensure", "gid", "groups", "password"]) {
        account(lowering, home)?;
        let title = title_for(lowering, name)?;
        lowering.declare(Kind::User, title)?;
    }
    lowering.ignore(&["allowdupe", "forcelocal", "managehome", "membership", "system"]);
    purge_keys(lowering, &user, home_path.as_ref())
}

fn account(lowering: &mut Lowering, home: Option<Given>) -> Result<(), Diagnostic> {
    let is_absent = keep_presence(lowering)?;
    let manages_home = keep_flag(lowering, "managehome")? == Some(true);
    keep_flag(lowering, "forcelocal")?;
    if is_absent {
        lowering.ignore(&FIELDS);
        lowering.ignore(&["gid", "groups", "password"]);
        return Ok(());
    }
    if manages_home {
        imply(lowering, "update_home", false);
    }
    if let Some(Given { value, position, .. }) = home {
        lowering.set("home", value, position);
    }
    keep_properties(lowering, &FIELDS)?;
    keep_properties(lowering, &["gid"])?;
    keep_flag(lowering, "allowdupe")?;
    keep_flag(lowering, "system")?;
    if let Some(groups) = lowering.take("groups") {
        let names = list(texts(lowering, &groups)?);
        derive(lowering, "groups", &groups, names);
        lowering.keep(&["membership"]);
    }
    if let Some(Given { value, position, .. }) = property(lowering, "password")? {
        let is_hash =
            value.as_str().is_some_and(|it| PasswordHash::parse(&Input::from(it)).is_ok());
        lowering.set(if is_hash { "password" } else { "raw_password" }, value, position);
    }
    Ok(())
}

/// Declares a resource for each file from which `purge_ssh_keys` takes the undeclared keys.
fn purge_keys(
    lowering: &mut Lowering,
    user: &Value,
    home: Option<&Value>,
) -> Result<(), Diagnostic> {
    let Some(given) = lowering.take("purge_ssh_keys") else { return Ok(()) };
    let files = match truth(&given.value) {
        Some(true) => vec![None],
        Some(false) => Vec::new(),
        None => {
            let paths = texts(lowering, &given)?.into_iter();
            paths.map(|path| key_file(lowering, &given, path, home)).collect::<Result<_, _>>()?
        }
    };
    for (index, file) in files.into_iter().enumerate() {
        derive(lowering, "ensure", &given, "absent");
        derive(lowering, "purge", &given, true);
        lowering.set("user", user.clone(), given.position);
        if let Some(file) = file {
            derive(lowering, "target", &given, file);
        }
        let number = if index == 0 { String::new() } else { format!(" ({})", index + 1) };
        let title = format!("undeclared keys of {}{number}", lowering.label());
        lowering.declare(Kind::SshAuthorizedKey, title.into())?;
    }
    Ok(())
}

/// The whole path of a file, or `None` for the usual file in the user's home.
fn key_file(
    lowering: &Lowering,
    given: &Given,
    path: &str,
    home: Option<&Value>,
) -> Result<Option<Value>, Diagnostic> {
    let in_home = path.strip_prefix("~/").or_else(|| path.strip_prefix("%h/"));
    match (in_home, home.and_then(Value::as_str)) {
        (None, _) => Ok(Some(path.into())),
        (Some(USUAL_KEY_FILE), _) => Ok(None),
        (Some(rest), Some(directory)) => {
            let is_secret = home.is_some_and(Value::has_secret);
            Ok(Some(Value::from(format!("{directory}/{rest}")).secret_if(is_secret)))
        }
        (Some(_), None) => {
            Err(refusal(lowering, given, "names a file in a home that is not given")
                .hint("give the user's `home`, or the file's whole path"))
        }
    }
}
