//! Black-box tests of the real binaries. One test binary, so that lab nodes can be shared.
