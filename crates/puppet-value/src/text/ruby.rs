//! Values as Ruby prints them, for `join`, `sprintf` and the catalog. Callers see to the taint.

use std::any::Any;
use std::hash::Hasher;
use std::sync::Arc;

use cm_diagnostic::Diagnostic;
use cm_ruby_library::limits::make_room;
use cm_value::{Kind, Map, Rich, Secrets, Value};

use crate::object::Object;
use crate::types::{Type, capitalize_segments};

/// Ruby's `to_s`.
pub fn ruby_text(value: &Value) -> String {
    match value.kind() {
        Kind::Binary(_) | Kind::Rich(_) => value.to_text(Secrets::Show).into_owned(),
        _ => cm_ruby_library::value::to_text(&with_inspected_objects(value)),
    }
}

/// Ruby's `join`, which also joins the lists among the items.
pub fn ruby_join(items: &[Value], separator: &str) -> Result<String, Diagnostic> {
    fn append(items: &[Value], separator: &str, out: &mut String) -> Result<(), Diagnostic> {
        make_room(items.len().saturating_mul(separator.len()))?;
        for (index, item) in items.iter().enumerate() {
            out.push_str(if index == 0 { "" } else { separator });
            match item.kind() {
                Kind::Str(text) => out.push_str(text),
                Kind::Array(inner) => append(inner, separator, out)?,
                _ => out.push_str(&ruby_text(item)),
            }
        }
        Ok(())
    }
    let mut joined = String::new();
    append(items, separator, &mut joined)?;
    Ok(joined)
}

/// A reference as the catalog and Puppet's old functions have it: `File[/a]` or `Class[A::B]`.
pub fn reference_text(reference: &Type) -> Option<String> {
    let (type_name, title) = match reference {
        Type::Class(Some(name)) => ("class", &**name),
        Type::Resource { type_name: Some(name), title } => {
            (&**name, title.as_deref().unwrap_or_default())
        }
        _ => return None,
    };
    Some(match type_name {
        "class" => format!("Class[{}]", capitalize_segments(title.trim_start_matches("::"))),
        _ => format!("{}[{title}]", capitalize_segments(type_name)),
    })
}

/// The value with each object in it replaced by one whose text is what Ruby's `inspect` gives.
pub fn with_inspected_objects(value: &Value) -> Value {
    let inspected = match (value.kind(), Object::of(value)) {
        _ if !value.has_rich() => return value.clone(),
        (Kind::Array(items), _) => return items.iter().map(with_inspected_objects).collect(),
        (Kind::Hash(map), _) => {
            let entry = |(key, item)| (with_inspected_objects(key), with_inspected_objects(item));
            return map.iter().map(entry).collect::<Map>().into();
        }
        (_, Some(Object::Default)) => ":default".to_owned(),
        (_, Some(Object::Regexp(regexp))) => regexp.inspect(),
        (_, Some(Object::SemVerRange(range))) => range.inspect(),
        (_, Some(Object::Uri(uri))) => format!("#<{} {uri}>", uri.ruby_class()),
        (_, Some(own @ Object::Sensitive(_))) => format!("#<{}>", own.text(Secrets::Redact)),
        // For the others Ruby prints an address in its memory, on which nothing can rely.
        _ => return value.clone(),
    };
    Value::new(Kind::Rich(Arc::new(Inspected(inspected))))
}

struct Inspected(String);

impl Rich for Inspected {
    fn type_name(&self) -> &'static str {
        "value"
    }

    fn equals(&self, other: &dyn Rich) -> bool {
        (other as &dyn Any).downcast_ref().is_some_and(|other| std::ptr::eq::<Self>(self, other))
    }

    fn write_hash(&self, state: &mut dyn Hasher) {
        state.write(self.0.as_bytes());
    }

    fn text(&self, _: Secrets) -> String {
        self.0.clone()
    }

    fn members(&self) -> &[Value] {
        &[]
    }
}
