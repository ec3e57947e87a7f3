//! What a value refers to, whether it is `File['/a']` or the text `File[/a]`.

use std::fmt;
use std::sync::Arc;

use cm_catalog::ResourceRef;
use cm_puppet_value::Type;
use cm_value::{REDACTED, Value};

/// The type's name is in lower case, and so is a class's title.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Reference {
    pub type_name: Arc<str>,
    pub title: Arc<str>,
}

impl Reference {
    pub fn new(type_name: &str, title: &str) -> Self {
        let plain = |name: &str| Arc::<str>::from(name.trim_start_matches("::").to_lowercase());
        let type_name = plain(type_name);
        let title = if &*type_name == "class" { plain(title) } else { title.into() };
        Self { type_name, title }
    }

    pub fn of(value: &Value) -> Option<Self> {
        match value.as_str() {
            Some(text) => {
                let (type_name, title) = text.strip_suffix(']')?.split_once('[')?;
                Some(Self::new(type_name, title))
            }
            None => Self::of_type(Type::of(value)?),
        }
    }

    pub fn of_type(r#type: &Type) -> Option<Self> {
        match r#type {
            Type::Class(Some(name)) => Some(Self::new("class", name)),
            Type::Resource { type_name: Some(type_name), title: Some(title) } => {
                Some(if &**type_name == "class" {
                    Self::new(type_name, title)
                } else {
                    Self { type_name: type_name.clone(), title: title.clone() }
                })
            }
            _ => None,
        }
    }

    pub fn to_value(&self) -> Value {
        let title = Some(self.title.clone());
        match &*self.type_name {
            "class" => Type::Class(title),
            _ => Type::Resource { type_name: Some(self.type_name.clone()), title },
        }
        .into()
    }

    /// The reference for a message. `source` is the value that it was read from.
    pub fn shown(&self, source: &Value) -> impl fmt::Display {
        let title = if source.has_secret() { REDACTED } else { &self.title };
        ResourceRef { type_name: &self.type_name, title }
    }
}
