//! Turns a snapshot of a control repo and a node into a catalog.
