//! The content of a string, in the two encodings that are supported: UTF-8 and binary.

#[derive(Clone)]
pub enum Text {
    Utf8(String),
    /// Ruby's ASCII-8BIT.
    Binary(Vec<u8>),
    /// Bytes that are meant as UTF-8, and are not valid.
    Broken(Vec<u8>),
}

/// A borrowed [`Text`].
#[derive(Clone, Copy)]
pub enum View<'a> {
    Utf8(&'a str),
    Binary(&'a [u8]),
    Broken(&'a [u8]),
}

/// Both strings have bytes above 127, and only one of them is binary.
pub struct Incompatible;

impl Text {
    /// Takes bytes as UTF-8, valid or not.
    pub fn from_utf8(bytes: Vec<u8>) -> Self {
        String::from_utf8(bytes).map_or_else(|error| Self::Broken(error.into_bytes()), Self::Utf8)
    }

    pub fn view(&self) -> View<'_> {
        match self {
            Self::Utf8(text) => View::Utf8(text),
            Self::Binary(bytes) => View::Binary(bytes),
            Self::Broken(bytes) => View::Broken(bytes),
        }
    }

    #[inline]
    pub fn push(&mut self, more: View) -> Result<(), Incompatible> {
        if let (Self::Utf8(text), View::Utf8(more)) = (&mut *self, more) {
            text.push_str(more);
            return Ok(());
        }
        self.push_bytes(more)
    }

    fn push_bytes(&mut self, more: View) -> Result<(), Incompatible> {
        let own = self.view();
        let is_binary = if own.is_binary() == more.is_binary() || more.bytes().is_ascii() {
            own.is_binary()
        } else if own.bytes().is_ascii() {
            more.is_binary()
        } else {
            return Err(Incompatible);
        };
        let mut bytes = match std::mem::replace(self, Self::Utf8(String::new())) {
            Self::Utf8(text) => text.into_bytes(),
            Self::Binary(bytes) | Self::Broken(bytes) => bytes,
        };
        bytes.extend_from_slice(more.bytes());
        *self = if is_binary { Self::Binary(bytes) } else { Self::from_utf8(bytes) };
        Ok(())
    }
}

impl<'a> View<'a> {
    pub fn bytes(self) -> &'a [u8] {
        match self {
            Self::Utf8(text) => text.as_bytes(),
            Self::Binary(bytes) | Self::Broken(bytes) => bytes,
        }
    }

    pub fn is_binary(self) -> bool {
        matches!(self, Self::Binary(_))
    }

    /// The characters, if they are those of UTF-8.
    pub fn as_str(self) -> Option<&'a str> {
        match self {
            Self::Utf8(text) => Some(text),
            Self::Binary(bytes) if bytes.is_ascii() => std::str::from_utf8(bytes).ok(),
            Self::Binary(_) | Self::Broken(_) => None,
        }
    }

    pub fn to_text(self) -> Text {
        match self {
            Self::Utf8(text) => Text::Utf8(text.to_owned()),
            Self::Binary(bytes) => Text::Binary(bytes.to_vec()),
            Self::Broken(bytes) => Text::Broken(bytes.to_vec()),
        }
    }

    /// Other bytes in the same encoding.
    pub fn with_bytes(self, bytes: Vec<u8>) -> Text {
        if self.is_binary() { Text::Binary(bytes) } else { Text::from_utf8(bytes) }
    }
}

impl PartialEq for View<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.bytes() == other.bytes()
            && (self.is_binary() == other.is_binary() || self.bytes().is_ascii())
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self::Utf8(text)
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self::Utf8(text.to_owned())
    }
}
