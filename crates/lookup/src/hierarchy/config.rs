//! Reads and checks a hiera.yaml.

use std::sync::Arc;

use cm_diagnostic::{Diagnostic, did_you_mean};
use cm_value::{Map, Value};

use super::{Backend, Config, EyamlOptions, Level, Locations, Template};
use crate::tree::{Tree, path};

const TOP_KEYS: [&str; 5] =
    ["version", "defaults", "hierarchy", "default_hierarchy", "plan_hierarchy"];
const FUNCTION_KEYS: [&str; 4] = ["data_hash", "lookup_key", "data_dig", "hiera3_backend"];
const LOCATION_KEYS: [&str; 7] = ["path", "paths", "glob", "globs", "mapped_paths", "uri", "uris"];

type Checked<T> = Result<T, Diagnostic>;

impl Config {
    /// The hiera.yaml in the directory `home`, if there is one.
    pub fn load(tree: &Tree, home: &str) -> Checked<Option<Self>> {
        let Some(file) = tree.file(&path::child(home, "hiera.yaml"))? else { return Ok(None) };
        let root = &file.yaml()?.root;
        check_version(root)?;
        let top = hash(root, "hiera.yaml", &TOP_KEYS)?;
        let given = |key| top.get(key).filter(|value| !value.is_null());
        let built_in = Map::from_iter([("data_hash", "yaml_data".into())]);
        let defaults = match given("defaults") {
            Some(defaults) => {
                let keys = [&FUNCTION_KEYS[..3], &["datadir", "options"]].concat();
                hash(defaults, "`defaults`", &keys)?
            }
            None => &built_in,
        };
        let parser = LevelParser { home, defaults };
        parser.check_defaults()?;
        let common = Map::from_iter([("name", "Common".into()), ("path", "common.yaml".into())]);
        let hierarchy = parser.levels(given("hierarchy").unwrap_or(&vec![common.into()].into()))?;
        let default_hierarchy = match top.get_entry("default_hierarchy") {
            Some((key, _)) if home.is_empty() => {
                return Err(Diagnostic::error("only a module may have a `default_hierarchy`")
                    .at(key.position())
                    .hint("move its levels to the end of `hierarchy`"));
            }
            Some((_, levels)) => parser.levels(levels)?,
            None => Vec::new(),
        };
        Ok(Some(Self { hierarchy, default_hierarchy }))
    }
}

fn check_version(root: &Value) -> Checked<()> {
    let version = root.get("version").filter(|version| !version.is_null());
    let is_version_3 = ["backends", "hierarchy"].iter().any(|key| root.get(key).is_some());
    let error = match version.map(|version| (version.as_int(), version)) {
        Some((Some(5), _)) => return Ok(()),
        Some((Some(old @ (3 | 4)), _)) => format!("hiera.yaml is version {old}, and cm reads 5"),
        Some((_, other)) => format!("`version` must be the number 5, but is {}", other.describe()),
        None if is_version_3 => {
            "hiera.yaml has no `version: 5`, so it is version 3, which cm does not read".to_owned()
        }
        None => "hiera.yaml must be a hash with `version: 5`".to_owned(),
    };
    Err(Diagnostic::error(error).at(version.unwrap_or(root).position()).hint(
        "write `version: 5`, `defaults: { datadir: DIR, data_hash: yaml_data }` and a `hierarchy` \
         of levels like `{ name: common, path: common.yaml }`; the data files stay as they are",
    ))
}

struct LevelParser<'a> {
    home: &'a str,
    defaults: &'a Map,
}

impl LevelParser<'_> {
    fn check_defaults(&self) -> Checked<()> {
        for key in ["datadir"].iter().chain(&FUNCTION_KEYS) {
            self.defaults.get(key).map(|value| text(value, key)).transpose()?;
        }
        one_of(self.defaults, &FUNCTION_KEYS)?;
        eyaml_options(self.defaults.get("options")).map(drop)
    }

    fn levels(&self, list: &Value) -> Checked<Vec<Arc<Level>>> {
        let items =
            list.as_array().ok_or_else(|| wrong(list, "a hierarchy", "a list of levels"))?;
        let mut levels: Vec<Arc<Level>> = Vec::new();
        for item in items {
            let level = self.level(item)?;
            if let Some(first) = levels.iter().find(|other| other.name == level.name) {
                let first = first.position.map(|position| format!("the first is at {position}"));
                return Err(Diagnostic::error(format!("two levels are named `{}`", level.name))
                    .at(level.position)
                    .maybe_hint(first));
            }
            levels.push(Arc::new(level));
        }
        Ok(levels)
    }

    fn level(&self, item: &Value) -> Checked<Level> {
        let keys = [&["name", "datadir", "options"][..], &FUNCTION_KEYS, &LOCATION_KEYS].concat();
        let level = hash(item, "a level", &keys)?;
        let position = item.position();
        let lacks = |what: &str| Diagnostic::error(format!("this level needs {what}")).at(position);
        let name = text(level.get("name").ok_or_else(|| lacks("a `name`"))?, "name")?;
        let inherited = |key| level.get(key).or_else(|| self.defaults.get(key));
        let function = one_of(level, &FUNCTION_KEYS)?.or(one_of(self.defaults, &FUNCTION_KEYS)?);
        let (kind, function) = function.ok_or_else(|| {
            lacks("a backend").hint("add `data_hash: yaml_data` to it, or to `defaults`")
        })?;
        let backend = backend(kind, function)?;
        let locations = match (one_of(level, &LOCATION_KEYS)?, &backend) {
            (None | Some(("uri" | "uris", _)), Backend::Unsupported(error)) => {
                Locations::Unusable(error.clone())
            }
            (None | Some(("uri" | "uris", _)), _) => {
                return Err(lacks("one of `path`, `paths`, `glob`, `globs` and `mapped_paths`"));
            }
            (Some((key, value)), _) => locations(key, value)?,
        };
        Ok(Level {
            name: name.to_owned(),
            position,
            home: self.home.to_owned(),
            datadir: template(inherited("datadir").unwrap_or(&"data".into()), "datadir")?,
            backend,
            locations,
            eyaml: eyaml_options(inherited("options"))?,
        })
    }
}

fn backend(kind: &str, function: &Value) -> Checked<Backend> {
    Ok(match (kind, text(function, kind)?) {
        ("data_hash", "yaml_data") => Backend::Yaml,
        ("data_hash", "json_data") => Backend::Json,
        ("lookup_key", "eyaml_lookup_key") => Backend::Eyaml,
        (_, name) => Backend::Unsupported(
            Diagnostic::error(format!("cm has no backend `{kind}: {name}`"))
                .at(function.position())
                .hint(
                    "it has `data_hash: yaml_data`, `data_hash: json_data` and \
                     `lookup_key: eyaml_lookup_key`",
                ),
        ),
    })
}

fn locations(key: &str, value: &Value) -> Checked<Locations> {
    let templates = || match value.as_array() {
        Some(items @ [_, ..]) => items.iter().map(|item| template(item, key)).collect(),
        _ => Err(wrong(value, &format!("`{key}`"), "a list of at least one path")),
    };
    Ok(match (key, value.as_array()) {
        ("path", _) => Locations::Paths(vec![template(value, key)?]),
        ("glob", _) => Locations::Globs(vec![template(value, key)?]),
        ("paths", _) => Locations::Paths(templates()?),
        ("globs", _) => Locations::Globs(templates()?),
        (_, Some([list, item, path])) => Locations::Mapped {
            list: text(list, key)?.to_owned(),
            item: text(item, key)?.to_owned(),
            path: template(path, key)?,
        },
        _ => {
            let wanted = "a list of three: a variable, a name for its items, and a path";
            return Err(wrong(value, "`mapped_paths`", wanted));
        }
    })
}

fn eyaml_options(options: Option<&Value>) -> Checked<EyamlOptions> {
    let Some(options) = options else { return Ok(EyamlOptions::default()) };
    let options = options.as_hash().ok_or_else(|| wrong(options, "`options`", "a hash"))?;
    if let Some((key, _)) = options.get_entry("path").or(options.get_entry("uri")) {
        let message = format!("{} belongs to the level, not in its `options`", key.describe_key());
        return Err(Diagnostic::error(message).at(key.position()));
    }
    let given = |key| options.get(key).filter(|value| !value.is_null());
    let option = |key| given(key).map(|value| template(value, key)).transpose();
    Ok(EyamlOptions {
        private_key: option("pkcs7_private_key")?,
        private_key_env_var: option("pkcs7_private_key_env_var")?,
        public_key: option("pkcs7_public_key")?,
    })
}

fn hash<'a>(value: &'a Value, what: &str, keys: &[&str]) -> Checked<&'a Map> {
    let map = value.as_hash().ok_or_else(|| wrong(value, what, "a hash"))?;
    let Some(key) = map.keys().find(|key| key.as_str().is_none_or(|key| !keys.contains(&key)))
    else {
        return Ok(map);
    };
    Err(Diagnostic::error(format!("{what} has no setting {}", key.describe_key()))
        .at(key.position())
        .hint(format!("it has {}", keys.join(", ")))
        .maybe_hint(did_you_mean(key.as_str().unwrap_or_default(), keys)))
}

fn one_of<'a>(map: &'a Map, keys: &[&'static str]) -> Checked<Option<(&'static str, &'a Value)>> {
    let mut given = keys.iter().filter_map(|key| Some((*key, map.get(key)?)));
    match (given.next(), given.next()) {
        (Some((first, _)), Some((second, value))) => {
            Err(Diagnostic::error(format!("`{first}` and `{second}` cannot be used together"))
                .at(value.position()))
        }
        (found, _) => Ok(found),
    }
}

fn text<'a>(value: &'a Value, key: &str) -> Checked<&'a str> {
    let text = value.as_str().filter(|text| !text.is_empty());
    text.ok_or_else(|| wrong(value, &format!("`{key}`"), "text that is not empty"))
}

fn template(value: &Value, key: &str) -> Checked<Template> {
    Template::parse(text(value, key)?, value.position())
}

fn wrong(value: &Value, what: &str, wanted: &str) -> Diagnostic {
    Diagnostic::error(format!("{what} must be {wanted}, but is {}", value.describe()))
        .at(value.position())
}
