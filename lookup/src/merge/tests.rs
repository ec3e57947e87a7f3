//! Properties of the merges.
