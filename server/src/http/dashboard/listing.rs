//! What the pages that list things share.

use serde::Deserialize;

pub const ROWS: u32 = 50;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ListingQuery {
    pub q: String,
    pub status: String,
    pub after: String,
}

/// Cuts a listing that was asked for one more than `rows`, and says whether there was more.
pub fn cut<T>(items: &mut Vec<T>, rows: u32) -> bool {
    let has_more = items.len() > rows as usize;
    items.truncate(rows as usize);
    has_more
}
