//! Statements whose shape depends on the question. Only literals become SQL; all else is bound.

use sqlx::any::AnyArguments;
use sqlx::query::Query;
use sqlx::{Any, AssertSqlSafe};

/// SQLite's time to prepare a statement grows with the square of its parameters.
pub const ROWS_PER_STATEMENT: usize = 200;

#[derive(Default)]
pub struct Sql {
    text: String,
    values: Vec<Bound>,
}

pub enum Bound {
    Text(String),
    Number(i64),
}

impl From<&str> for Bound {
    fn from(text: &str) -> Self {
        // NUL is replaced as it is in stored text, since PostgreSQL refuses it.
        Self::Text(text.replace('\0', "\u{fffd}"))
    }
}

impl From<i64> for Bound {
    fn from(number: i64) -> Self {
        Self::Number(number)
    }
}

impl Sql {
    pub fn new(text: &'static str) -> Self {
        Self { text: text.to_owned(), values: Vec::new() }
    }

    pub fn push(&mut self, text: &'static str) -> &mut Self {
        self.text.push_str(text);
        self
    }

    pub fn bind(&mut self, value: impl Into<Bound>) -> &mut Self {
        self.values.push(value.into());
        self.text.push_str(&format!("${}", self.values.len()));
        self
    }

    /// Lets `write` add each item, with `separator` between them.
    pub fn each<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        separator: &'static str,
        write: impl Fn(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        for (index, item) in items.into_iter().enumerate() {
            write(self.push(if index == 0 { "" } else { separator }), item);
        }
        self
    }

    pub fn query(&mut self) -> Query<'static, Any, AnyArguments> {
        let Self { text, values } = std::mem::take(self);
        // The many shapes would push the statements of every run out of the cache, and PostgreSQL
        // should plan each for its values.
        let query = sqlx::query(AssertSqlSafe(text)).persistent(false);
        values.into_iter().fold(query, |query, value| match value {
            Bound::Text(text) => query.bind(text),
            Bound::Number(number) => query.bind(number),
        })
    }
}
