//! The classes and modules of Puppet that Ruby code may name.

use cm_ruby::Constant;

pub const ERROR: &str = "Puppet::Error";
pub const PARSE_ERROR: &str = "Puppet::ParseError";
pub const LOOKUP_ERROR: &str = "Puppet::DataBinding::LookupError";
pub const LEGACY_FUNCTIONS: &str = "Puppet::Parser::Functions";
pub const PACKAGE: &str = "Puppet::Util::Package";
pub const RESOURCE: &str = "Puppet::Resource";
pub const SENSITIVE: &str = "Puppet::Pops::Types::PSensitiveType::Sensitive";
pub const TYPE: &str = "Puppet::Pops::Types::PAnyType";

pub fn constant(path: &str) -> Option<Constant> {
    Some(match path {
        "Facter"
        | "Puppet"
        | "Puppet::DataBinding"
        | "Puppet::Functions"
        | "Puppet::Parser"
        | "Puppet::Pops"
        | "Puppet::Pops::Types"
        | "Puppet::Util"
        | LEGACY_FUNCTIONS
        | PACKAGE => Constant::Module,
        "Puppet::Functions::Function"
        | "Puppet::Functions::InternalFunction"
        | "Puppet::Pops::Types::PSensitiveType"
        | RESOURCE
        | SENSITIVE
        | TYPE => Constant::Class { superclass: "Object" },
        ERROR => Constant::Class { superclass: "RuntimeError" },
        "Puppet::DevError" | PARSE_ERROR => Constant::Class { superclass: ERROR },
        LOOKUP_ERROR => Constant::Class { superclass: PARSE_ERROR },
        _ => return None,
    })
}
