//! Compiles catalogs and serves them to enrolled nodes.
