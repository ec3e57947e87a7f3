//! Which types have values that can be iterated over, and the type of their items.

use super::{Bounds, Field, Size, Type};

impl Type {
    pub(super) fn is_iterable(&self) -> bool {
        match self {
            Self::Collection(_) | Self::Array(_) | Self::Iterable(_) | Self::Iterator(_) => true,
            _ => self.item_type().is_some(),
        }
    }

    /// The type of one item, where Puppet knows it.
    pub(crate) fn item_type(&self) -> Option<Self> {
        let pair = |key, value| Self::tuple(vec![key, value], Some(Size::exactly(2)));
        Some(match self {
            Self::String(_) | Self::Literal(_) | Self::Enum(_) => {
                Self::String(Some(Size::exactly(1)))
            }
            Self::Integer(_) => Self::Integer(Bounds::OPEN),
            Self::Array(array) if array.item != Self::Any => array.item.clone(),
            Self::Tuple(tuple) => Self::variant(tuple.items.iter().cloned()),
            Self::Hash(hash) => match (&hash.key, &hash.value, hash.size) {
                (Self::Any, Self::Any, None) => pair(Self::Unit, Self::Unit),
                (key, value, _) => pair(key.clone(), value.clone()),
            },
            Self::Struct(fields) if fields.is_empty() => pair(Self::Unit, Self::Unit),
            Self::Struct(fields) => pair(
                Self::variant(fields.iter().map(key_type)),
                Self::variant(fields.iter().map(|field| field.value.clone())),
            ),
            Self::Iterable(Some(item)) | Self::Iterator(Some(item)) => (**item).clone(),
            Self::Type(Some(inner)) => match **inner {
                Self::Enum(_) | Self::Integer(Bounds { least: Some(_), most: Some(_) }) => {
                    (**inner).clone()
                }
                _ => return None,
            },
            _ => return None,
        })
    }
}

fn key_type(field: &Field) -> Type {
    let key = Type::Literal(field.key.clone());
    if field.is_required { key } else { Type::optional(key) }
}
