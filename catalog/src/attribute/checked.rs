//! Attributes that are text of a certain form.

/// Defines such an attribute, from what it must be and the test for that. Like a `Line`, it has no
/// line break.
macro_rules! checked_text {
    ($($(#[$meta:meta])* $name:ident: $expected:literal, $is_valid:expr;)+) => {$(
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, derive_more::Display)]
        pub struct $name($crate::attribute::Line);

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl $crate::attribute::Attribute for $name {
            fn expected() -> String {
                $expected.into()
            }

            fn parse(input: &$crate::attribute::Input) -> Result<Self, $crate::attribute::Rejected> {
                let is_valid: fn(&str) -> bool = $is_valid;
                let line = $crate::attribute::Line::parse(input)?;
                if is_valid(&line) { Ok(Self(line)) } else { Err(Default::default()) }
            }
        }
    )+};
}

pub(crate) use checked_text;
