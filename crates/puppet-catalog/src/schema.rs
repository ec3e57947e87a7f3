//! What a compile must know of a resource type that is not a define: its attributes and its keys.

use std::sync::{Arc, LazyLock};

use cm_diagnostic::Diagnostic;
use cm_ruby_library::regexp::Regexp;
use foldhash::HashMap;

use crate::Name;

pub struct Schema {
    /// The attributes besides the metaparameters. `None` lets any pass, if they cannot be known.
    pub attributes: Option<Vec<Name>>,
    /// The attributes that together name what is managed.
    pub keys: Vec<Name>,
    pub title_patterns: Vec<TitlePattern>,
    /// Whether two resources may have the same keys, as two `exec`s may have one command.
    pub allows_equal_keys: bool,
}

/// A way in which a title stands for attributes.
pub enum TitlePattern {
    Whole(Name),
    /// The title without its trailing slashes.
    Path(Name),
    /// Each group of the regular expression is the attribute in the same place.
    Groups(Regexp, Vec<Name>),
}

pub fn is_metaparameter(name: &str) -> bool {
    matches!(name, "before" | "notify" | "require" | "subscribe") || is_inherited(name)
}

/// Whether this is a metaparameter that a container can pass on to what it contains.
pub(crate) fn is_inherited(name: &str) -> bool {
    matches!(name, "alias" | "audit" | "loglevel" | "noop" | "schedule" | "stage" | "tag")
}

/// The types of Puppet itself, and of the modules that come with its packages, of which cm has its
/// own. The first attribute is the one that the title stands for.
const CORE_TYPES: [(&str, &str); 16] = [
    (
        "cron",
        "name provider ensure command special minute hour weekday month monthday environment user \
         target",
    ),
    (
        "exec",
        "command provider returns path user group cwd logoutput refresh environment umask timeout \
         tries try_sleep refreshonly creates unless onlyif",
    ),
    (
        "file",
        "path provider ensure content checksum_value target owner group mode type seluser selrole \
         seltype selrange ctime mtime backup recurse recurselimit max_files replace force ignore \
         links purge sourceselect show_diff staging_location validate_cmd validate_replacement \
         checksum source source_permissions selinux_ignore_defaults",
    ),
    ("filebucket", "name server port path"),
    (
        "group",
        "name provider ensure gid members attributes auth_membership allowdupe ia_load_module \
         attribute_membership system forcelocal",
    ),
    ("host", "name provider ensure ip host_aliases comment target"),
    (
        "mount",
        "name provider ensure device blockdevice fstype options pass atboot dump target remounts",
    ),
    ("notify", "name message withpath"),
    (
        "package",
        "name provider command ensure package_settings flavor mark source instance status \
         adminfile responsefile configfiles category platform root vendor description allowcdrom \
         enable_only install_only install_options uninstall_options allow_virtual \
         reinstall_on_refresh",
    ),
    ("resources", "name purge unless_system_user unless_uid"),
    ("schedule", "name range periodmatch period repeat weekday"),
    (
        "service",
        "name provider ensure enable logonaccount flags logonpassword binary hasstatus path \
         pattern restart start status stop control hasrestart manifest timeout",
    ),
    ("ssh_authorized_key", "name provider ensure type key user target options drop_privileges"),
    ("stage", "name"),
    ("tidy", "path recurse max_files matches backup age size type rmdirs"),
    (
        "user",
        "name provider ensure home uid gid comment shell password password_min_age \
         password_max_age password_warn_days groups expiry roles auths profiles keys project \
         attributes salt iterations loginclass membership system allowdupe managehome \
         role_membership auth_membership profile_membership key_membership ia_load_module \
         attribute_membership forcelocal purge_ssh_keys",
    ),
];

impl Schema {
    pub fn core(name: &str) -> Option<&'static Arc<Self>> {
        static ALL: LazyLock<HashMap<&str, Arc<Schema>>> = LazyLock::new(|| {
            CORE_TYPES
                .iter()
                .map(|(name, list)| (*name, Schema::of_core(name, list).into()))
                .collect()
        });
        ALL.get(name)
    }

    pub fn core_names() -> impl Iterator<Item = &'static str> {
        CORE_TYPES.iter().map(|(name, _)| *name)
    }

    fn of_core(name: &str, list: &str) -> Self {
        let attributes: Vec<Name> = list.split(' ').map(Name::new).collect();
        let keys = attributes.iter().take(if name == "package" { 3 } else { 1 }).cloned().collect();
        let pattern = if name == "file" { TitlePattern::Path } else { TitlePattern::Whole };
        Self {
            keys,
            title_patterns: attributes.first().cloned().map(pattern).into_iter().collect(),
            attributes: Some(attributes),
            allows_equal_keys: matches!(name, "exec" | "tidy"),
        }
    }

    /// `name` always passes, as it stands for the type's key.
    pub fn has_attribute(&self, name: &Name) -> bool {
        self.attributes.as_ref().is_none_or(|known| known.contains(name))
            || is_metaparameter(name)
            || &**name == "name"
    }

    /// Calls `visit` with each attribute that the title stands for, and its value.
    pub fn read_title<'a>(
        &'a self,
        title: &'a str,
        mut visit: impl FnMut(&'a Name, &'a str),
    ) -> Result<(), Diagnostic> {
        for pattern in &self.title_patterns {
            match pattern {
                TitlePattern::Whole(name) => visit(name, title),
                TitlePattern::Path(name) => visit(name, without_trailing_slashes(title)),
                TitlePattern::Groups(regexp, names) => {
                    let Some(found) = regexp.captures_at(title, 0)? else { continue };
                    for (index, name) in names.iter().enumerate() {
                        if let Some(text) = found.range(index + 1).and_then(|it| title.get(it)) {
                            visit(name, text);
                        }
                    }
                }
            }
            return Ok(());
        }
        Err(Diagnostic::error("the title has none of the forms that its type takes"))
    }
}

/// The roots `/` and `C:/` keep their slash.
fn without_trailing_slashes(path: &str) -> &str {
    let trimmed = path.trim_end_matches('/');
    let is_root = trimmed.is_empty() || trimmed.ends_with(':');
    if is_root { path.get(..=trimmed.len()).unwrap_or(path) } else { trimmed }
}
