//! What becomes of a file that bears a repository's name. It may list other repositories too, as
//! `epel.repo` and `debian.sources` do.

/// This comment takes the place of a removed entry, so that no later run takes what is left for
/// cm's own.
pub const REMOVED: &str = "# cm has removed its entry from this file.\n";

#[derive(Debug, PartialEq)]
pub enum Edit {
    /// The file lists no other repository, so it is replaced or removed as a whole.
    Whole,
    /// The file is shared, and this is its new content.
    Part(Vec<u8>),
    /// The resource is absent, and nothing tells which of the file's entries it means.
    Unclear,
}

/// The lines of a file in any encoding, each with its ending.
pub fn lines(file: &[u8]) -> impl Iterator<Item = &[u8]> {
    file.split_inclusive(|byte| *byte == b'\n')
}
