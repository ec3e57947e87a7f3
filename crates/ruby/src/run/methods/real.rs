//! What real Ruby has beyond the built-in methods, in a process that has loaded Puppet's libraries.
//!
//! These lists tell a method that is not supported from one that does not exist. For a class that
//! is listed here, its tables and its list together have all of its public methods.

use super::has_word;
use crate::class::Class;
use crate::heap::{ClassId, builtins_among};

const OTHER_METHODS: &[(Class, &str)] = &[
    (
        Class::Object,
        "N_ Nn_ _ __id__ class_def daemonize display hash meta_def meta_eval meta_undef \
         methods n_ np_ ns_ object_id p_ private_methods protected_methods public_method \
         public_methods remove_instance_variable s_ singleton_class singleton_method \
         singleton_methods taint tainted? to_pson trust untaint untrust untrusted?",
    ),
    (Class::Comparable, ""),
    (Class::Enumerable, "chain each_entry lazy slice_after slice_before"),
    (Class::Nil, "rationalize to_c to_r"),
    (Class::True, ""),
    (Class::False, ""),
    (
        Class::Integer,
        "abs2 allbits? angle anybits? arg coerce conj conjugate denominator gcdlcm i imag \
         imaginary nobits? numerator phase polar prime? prime_division quo rationalize real \
         real? rect rectangular singleton_method_added to_bn to_c to_r",
    ),
    (
        Class::Float,
        "abs2 angle arg coerce conj conjugate denominator i imag imaginary next_float \
         numerator phase polar prev_float quo rationalize real real? rect rectangular \
         singleton_method_added to_c to_r",
    ),
    (
        Class::String,
        "_fast_gettext_old_format_m crypt each_grapheme_cluster encoding grapheme_clusters \
         setbyte to_c to_json_raw to_json_raw_object to_pson_raw to_pson_raw_object to_r \
         undump unicode_normalize unicode_normalize! unicode_normalized?",
    ),
    (Class::Symbol, "encoding"),
    (Class::Array, "bsearch bsearch_index deconstruct repeated_combination repeated_permutation"),
    (Class::Hash, "compare_by_identity compare_by_identity? deconstruct_keys rassoc rehash"),
    (Class::Range, "bsearch"),
    (
        Class::Set,
        "classify collect! compare_by_identity compare_by_identity? divide filter! flatten \
         flatten! map! pretty_print pretty_print_cycle reject! replace reset \
         select!",
    ),
    (Class::Regexp, "encoding fixed_encoding? named_captures ~"),
    (Class::MatchData, "match match_length"),
    (Class::Proc, "<< >> binding curry parameters ruby2_keywords source_location"),
    (Class::Enumerator, "+ feed next next_values peek peek_values rewind size"),
    (
        Class::Module,
        "ancestors attr autoload autoload? class_variable_defined? class_variable_get \
         class_variable_set class_variables const_missing const_source_location constants \
         deprecate_constant included_modules instance_method instance_methods \
         method_defined? prepend private_instance_methods private_method_defined? \
         protected_instance_methods protected_method_defined? public_class_method \
         public_constant public_instance_method public_instance_methods \
         public_method_defined? remove_class_variable remove_method singleton_class? \
         undef_method",
    ),
    (Class::Class, "allocate json_creatable? pson_creatable? subclasses"),
];

/// The private methods of all objects.
const OTHER_FUNCTIONS: &str = "Complex DelegateClass Digest JSON PSON Rational __callee__ \
    __method__ ` abort at_exit autoload autoload? binding caller caller_locations eval exec \
    exit exit! fork gem gem_original_require gets global_variables initialize_clone \
    initialize_copy initialize_dup iterator? j jj load load_dir local_variables \
    method_missing open printf putc readline readlines respond_to_missing? select \
    set_trace_func singleton_method_added singleton_method_removed \
    singleton_method_undefined sleep spawn syscall system test trace_var trap untrace_var";

const OTHER_PRIVATE_METHODS_OF_MODULES: &str = "append_features extend_object extended \
    included method_added method_removed method_undefined prepend_features prepended refine \
    remove_const ruby2_keywords using";

/// All constants at the top level, built in or not, beside the host's own.
const CONSTANTS: &str = "ARGF ARGV Addrinfo ArgumentError Array Base64 BasicObject \
    BasicSocket Benchmark Bignum Binding CGI CROSS_COMPILING Class ClosedQueueError \
    Comparable Complex Concurrent ConditionVariable Date DateTime DeepMerge Delegator \
    DidYouMean Digest Dir ENV EOFError ERB Encoding EncodingError Enumerable Enumerator \
    Errno ErrorHighlight Etc Exception FalseClass FastGettext Fiber FiberError File FileTest \
    FileUtils Find Fixnum Float FloatDomainError Forwardable FrozenError GC Gem GetoptLong \
    Hash Hocon IO IOError IPAddr IPSocket IndexError Integer Interrupt JSON Kernel KeyError \
    LoadError LocalJumpError Locale Logger Marshal MatchData Math Method Module Monitor \
    MonitorMixin Mutex NameError Net NilClass NoMatchingPatternError \
    NoMatchingPatternKeyError NoMemoryError NoMethodError NotImplementedError Numeric Object \
    ObjectSpace Open3 OpenSSL OpenStruct OptParse OptionParser PSON ParseError Pathname \
    Prime Proc Process Psych Queue RDoc RUBYGEMS_ACTIVATION_MONITOR RUBY_COPYRIGHT \
    RUBY_DESCRIPTION RUBY_ENGINE RUBY_ENGINE_VERSION RUBY_PATCHLEVEL RUBY_PLATFORM \
    RUBY_RELEASE_DATE RUBY_REVISION RUBY_VERSION Racc Ractor Random Range RangeError \
    Rational RbConfig Refinement Regexp RegexpError Resolv Ripper RubyVM RuntimeError STDERR \
    STDIN STDOUT ScanError ScriptError SecureRandom SecurityError SemanticPuppet Set \
    Shellwords Signal SignalException SimpleDelegator SingleForwardable Singleton SizedQueue \
    Socket SocketError SortedSet StandardError StopIteration String StringIO StringScanner \
    Struct Symbol SyntaxError Syslog SystemCallError SystemExit SystemStackError TCPServer \
    TCPSocket TOPLEVEL_BINDING TSort Thread ThreadError ThreadGroup Time Timeout TracePoint \
    TrueClass TypeError UDPSocket UNIXServer UNIXSocket URI UnboundMethod UncaughtThrowError \
    UnicodeNormalize Warning YAML ZeroDivisionError Zlib";

/// Whether an object with these ancestors has a method that is not built in, if that is known.
pub fn has_method(ancestors: &[ClassId], name: &str, is_private: bool) -> Option<bool> {
    let ancestry = builtins_among(ancestors);
    let is_public =
        OTHER_METHODS.iter().any(|(class, names)| ancestry.has(*class) && has_word(names, name));
    let is_modules =
        ancestry.has(Class::Module) && has_word(OTHER_PRIVATE_METHODS_OF_MODULES, name);
    if is_public || is_private && (is_modules || has_function(name)) {
        return Some(true);
    }
    let is_listed = |class: &ClassId| match class {
        ClassId::Builtin(Class::BasicObject | Class::Numeric | Class::Kernel)
        | ClassId::Defined(_) => true,
        ClassId::Builtin(class) => OTHER_METHODS.iter().any(|(own, _)| own == class),
    };
    if ancestors.iter().all(is_listed) { Some(false) } else { None }
}

pub fn has_function(name: &str) -> bool {
    has_word(OTHER_FUNCTIONS, name)
}

pub fn has_constant(name: &str) -> bool {
    has_word(CONSTANTS, name)
}
