//! The methods of all objects, and those of modules, procs, exceptions and numbers.

mod arithmetic;
mod conversion;
mod exception;
mod kernel;
mod module;
mod number;
mod object;
mod proc;
mod require;
mod rounding;

pub use number::step;
pub use require::{is_builtin_library, is_builtin_value};

use super::Group;
use super::Kind::{Function, Instance, OnClass, Private};
use crate::class::Class;

pub const GROUPS: &[Group] = &[
    (Class::Integer, Instance, arithmetic::INTEGER),
    (Class::Integer, Instance, number::INTEGER),
    (Class::Integer, OnClass, number::INTEGER_CLASS),
    (Class::Float, Instance, number::FLOAT),
    (Class::Numeric, Instance, arithmetic::NUMERIC),
    (Class::Numeric, Instance, number::NUMERIC),
    (Class::Numeric, Instance, rounding::NUMERIC),
    (Class::Math, Function, number::MATH),
    (Class::Nil, Instance, object::NIL),
    (Class::Nil, Instance, object::LOGIC),
    (Class::True, Instance, object::LOGIC),
    (Class::False, Instance, object::LOGIC),
    (Class::Proc, OnClass, proc::PROC_CLASS),
    (Class::Proc, Instance, proc::PROC),
    (Class::Method, Instance, proc::METHOD),
    (Class::Exception, Instance, exception::EXCEPTION),
    (Class::Exception, Private, exception::PRIVATE),
    (Class::Class, Instance, module::CLASS),
    (Class::Module, Instance, module::MODULE),
    (Class::Module, Private, module::PRIVATE),
    (Class::Comparable, Instance, object::COMPARABLE),
    (Class::Object, Instance, object::OBJECT),
    (Class::Object, Private, object::PRIVATE),
    (Class::Kernel, Function, kernel::KERNEL),
    (Class::Kernel, Function, conversion::KERNEL),
    (Class::Kernel, Function, exception::KERNEL),
    (Class::Kernel, Function, require::KERNEL),
];
