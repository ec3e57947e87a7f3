//! The classes and modules that are built in. They are constants, so a run sets none of them up.

/// A set of built-in classes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ancestry(u128);

impl Ancestry {
    pub const NONE: Self = Self(0);

    pub const fn has(self, class: Class) -> bool {
        self.0 >> class as u8 & 1 == 1
    }

    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

struct Description {
    class: Class,
    name: &'static str,
    /// The superclass, and then the included modules. A module has none.
    parents: &'static [Class],
}

macro_rules! classes {
    ($($class:ident $name:literal $($parent:ident)*,)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[expect(clippy::enum_variant_names, reason = "Ruby has a class called `Class`")]
        pub enum Class { $($class),* }

        const ALL: &[Description] = &[
            $(Description { class: Class::$class, name: $name, parents: &[$(Class::$parent),*] }),*
        ];
    };
}

// A class comes after its parents.
classes! {
    Kernel "Kernel",
    Comparable "Comparable",
    Enumerable "Enumerable",
    Math "Math",
    Json "JSON",
    Yaml "Psych",
    Digest "Digest",
    OpenSsl "OpenSSL",
    Kdf "OpenSSL::KDF",
    Pkcs5 "OpenSSL::PKCS5",
    Base64 "Base64",
    Shellwords "Shellwords",
    Uri "URI",
    ErbUtil "ERB::Util",
    Gem "Gem",
    Zlib "Zlib",
    Marshal "Marshal",
    BasicObject "BasicObject",
    Object "Object" BasicObject Kernel,
    Module "Module" Object,
    Class "Class" Module,
    Nil "NilClass" Object,
    True "TrueClass" Object,
    False "FalseClass" Object,
    Numeric "Numeric" Object Comparable,
    Integer "Integer" Numeric,
    Float "Float" Numeric,
    String "String" Object Comparable,
    Symbol "Symbol" Object Comparable,
    Array "Array" Object Enumerable,
    Hash "Hash" Object Enumerable,
    Range "Range" Object Enumerable,
    Set "Set" Object Enumerable,
    Enumerator "Enumerator" Object Enumerable,
    Regexp "Regexp" Object,
    MatchData "MatchData" Object,
    Proc "Proc" Object,
    Method "Method" Object,
    Encoding "Encoding" Object,
    Time "Time" Object Comparable,
    Random "Random" Object,
    File "File" Object,
    Pathname "Pathname" Object,
    Socket "Socket" Object,
    IpAddr "IPAddr" Object Comparable,
    Version "Gem::Version" Object Comparable,
    Requirement "Gem::Requirement" Object,
    Erb "ERB" Object,
    Cgi "CGI" Object,
    Hmac "OpenSSL::HMAC" Object,
    DigestBase "Digest::Base" Object,
    Md5 "Digest::MD5" DigestBase,
    Sha1 "Digest::SHA1" DigestBase,
    Sha2 "Digest::SHA2" DigestBase,
    Sha256 "Digest::SHA256" DigestBase,
    Sha384 "Digest::SHA384" DigestBase,
    Sha512 "Digest::SHA512" DigestBase,
    SslDigest "OpenSSL::Digest" DigestBase,
    SslMd5 "OpenSSL::Digest::MD5" SslDigest,
    SslSha1 "OpenSSL::Digest::SHA1" SslDigest,
    SslSha256 "OpenSSL::Digest::SHA256" SslDigest,
    SslSha384 "OpenSSL::Digest::SHA384" SslDigest,
    SslSha512 "OpenSSL::Digest::SHA512" SslDigest,
    UriParser "URI::RFC2396_Parser" Object,
    UriGeneric "URI::Generic" Object Uri,
    UriHttp "URI::HTTP" UriGeneric,
    UriHttps "URI::HTTPS" UriHttp,
    UriLdap "URI::LDAP" UriGeneric,
    UriLdaps "URI::LDAPS" UriLdap,
    UriFtp "URI::FTP" UriGeneric,
    UriFile "URI::File" UriGeneric,
    Exception "Exception" Object,
    ScriptError "ScriptError" Exception,
    LoadError "LoadError" ScriptError,
    SyntaxError "SyntaxError" ScriptError,
    NotImplementedError "NotImplementedError" ScriptError,
    SecurityError "SecurityError" Exception,
    StandardError "StandardError" Exception,
    ArgumentError "ArgumentError" StandardError,
    UncaughtThrowError "UncaughtThrowError" ArgumentError,
    EncodingError "EncodingError" StandardError,
    CompatibilityError "Encoding::CompatibilityError" EncodingError,
    IoError "IOError" StandardError,
    IndexError "IndexError" StandardError,
    KeyError "KeyError" IndexError,
    StopIteration "StopIteration" IndexError,
    LocalJumpError "LocalJumpError" StandardError,
    NameError "NameError" StandardError,
    NoMethodError "NoMethodError" NameError,
    RangeError "RangeError" StandardError,
    FloatDomainError "FloatDomainError" RangeError,
    RegexpError "RegexpError" StandardError,
    RuntimeError "RuntimeError" StandardError,
    FrozenError "FrozenError" RuntimeError,
    TypeError "TypeError" StandardError,
    ZeroDivisionError "ZeroDivisionError" StandardError,
    SocketError "SocketError" StandardError,
    DomainError "Math::DomainError" StandardError,
    JsonError "JSON::JSONError" StandardError,
    JsonParserError "JSON::ParserError" JsonError,
    JsonNestingError "JSON::NestingError" JsonParserError,
    JsonGeneratorError "JSON::GeneratorError" JsonError,
    YamlError "Psych::Exception" RuntimeError,
    YamlSyntaxError "Psych::SyntaxError" YamlError,
    YamlBadAlias "Psych::BadAlias" YamlError,
    YamlDisallowed "Psych::DisallowedClass" YamlError,
    IpError "IPAddr::Error" ArgumentError,
    IpAddressError "IPAddr::InvalidAddressError" IpError,
    IpFamilyError "IPAddr::AddressFamilyError" IpError,
    IpPrefixError "IPAddr::InvalidPrefixError" IpAddressError,
    UriError "URI::Error" StandardError,
    UriInvalidError "URI::InvalidURIError" UriError,
}

const OTHER_NAMES: [(&str, Class); 4] = [
    ("YAML", Class::Yaml),
    ("Fixnum", Class::Integer),
    ("Bignum", Class::Integer),
    ("URI::Parser", Class::UriParser),
];

static ANCESTRIES: [Ancestry; ALL.len()] = {
    let mut ancestries = [Ancestry::NONE; ALL.len()];
    let mut index = 0;
    while index < ALL.len() {
        ancestries[index] = Ancestry(1 << index);
        let mut parents = ALL[index].parents;
        while let [parent, others @ ..] = parents {
            ancestries[index] = ancestries[index].and(ancestries[*parent as usize]);
            parents = others;
        }
        index += 1;
    }
    ancestries
};

impl Class {
    /// The class with this full name, such as `Digest::MD5`.
    pub(crate) fn named(name: &str) -> Option<Self> {
        let mut names = ALL.iter().map(|one| (one.name, one.class)).chain(OTHER_NAMES);
        names.find(|(own, _)| *own == name).map(|(_, class)| class)
    }

    pub(crate) fn name(self) -> &'static str {
        ALL[self as usize].name
    }

    pub(crate) fn superclass(self) -> Option<Self> {
        ALL[self as usize].parents.first().copied()
    }

    pub(crate) fn is_module(self) -> bool {
        !self.ancestry().has(Self::BasicObject)
    }

    /// This class, and all that it inherits from or includes.
    pub(crate) fn ancestry(self) -> Ancestry {
        ANCESTRIES[self as usize]
    }
}
