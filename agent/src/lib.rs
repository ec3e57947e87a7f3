//! Brings a host to the state that its catalog declares.
