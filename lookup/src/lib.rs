//! Hiera 5: the YAML reader, hierarchy, merges, interpolation and eyaml.
