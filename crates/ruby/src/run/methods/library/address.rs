//! `IPAddr`.

use cm_ruby_library::ip::{Family, IpAddr};
use num_traits::ToPrimitive;

use crate::class::Class;
use crate::heap::{Library, Object, Range, Text};
use crate::run::Ruby;
use crate::run::invocation::Invocation;
use crate::run::methods::{Builtin, boolean, method, sign};
use crate::stop::{Result, Signal, Stop};

pub const ADDRESS_CLASS: &[Builtin] = &[method("new", 0, 2, |ruby, call| {
    let number = ruby.integer_or(call.optional(1), 0)?;
    let family = [Family::V4, Family::V6].into_iter().find(|family| family.number() == number);
    let address = match (call.optional(0), family) {
        (None, _) => IpAddr::parse("::")?,
        (Some(text @ Object::String(_)), _) if number == 0 => IpAddr::parse(ruby.text(text)?)?,
        (Some(text @ Object::String(_)), Some(family)) => match IpAddr::parse(ruby.text(text)?) {
            Ok(address) if address.family() == family => address,
            _ => return Err(Stop::refusal("text that is no address of the given family")),
        },
        (Some(number), Some(family)) => from_number(ruby, number, family)?,
        (Some(_), None) => {
            return Err(Stop::error(Class::IpFamilyError, "address family must be specified"));
        }
    };
    Ok(make(ruby, address))
})];

pub const ADDRESS: &[Builtin] = &[
    method("to_s", 0, 0, |ruby, call| text(ruby, call, IpAddr::to_string)),
    method("to_string", 0, 0, |ruby, call| text(ruby, call, IpAddr::to_full_text)),
    method("inspect", 0, 0, |ruby, call| text(ruby, call, IpAddr::inspect)),
    method("netmask", 0, 0, |ruby, call| text(ruby, call, IpAddr::netmask)),
    method("reverse", 0, 0, |ruby, call| text(ruby, call, IpAddr::reverse)),
    method("hton", 0, 0, |ruby, call| Ok(ruby.string(Text::Binary(own(ruby, call)?.to_bytes())))),
    method("to_i", 0, 0, |ruby, call| ruby.make_integer(own(ruby, call)?.to_integer().into())),
    method("family", 0, 0, |ruby, call| Ok(Object::Int(own(ruby, call)?.family().number()))),
    method("prefix", 0, 0, |ruby, call| Ok(Object::Int(own(ruby, call)?.prefix().into()))),
    method("prefix=", 1, 1, |ruby, call| {
        let address = own(ruby, call)?.with_prefix(ruby.integer(call.first())?)?;
        *ruby.library_mut(call.this)? = Library::Address(address);
        Ok(call.first())
    }),
    method("ipv4?", 0, 0, |ruby, call| boolean(own(ruby, call)?.family() == Family::V4)),
    method("ipv6?", 0, 0, |ruby, call| boolean(own(ruby, call)?.family() == Family::V6)),
    method("private?", 0, 0, |ruby, call| boolean(own(ruby, call)?.is_private())),
    method("loopback?", 0, 0, |ruby, call| boolean(own(ruby, call)?.is_loopback())),
    method("link_local?", 0, 0, |ruby, call| boolean(own(ruby, call)?.is_link_local())),
    method("ipv4_mapped?", 0, 0, |ruby, call| boolean(own(ruby, call)?.is_ipv4_mapped())),
    method("ipv4_compat?", 0, 0, |ruby, call| boolean(own(ruby, call)?.is_ipv4_compatible())),
    method("ipv4_mapped", 0, 0, |ruby, call| {
        derived(ruby, call, |address| Ok(address.ipv4_mapped()?))
    }),
    method("native", 0, 0, |ruby, call| derived(ruby, call, |address| Ok(address.native()))),
    method("succ", 0, 0, |ruby, call| derived(ruby, call, |address| Ok(address.succ()?))),
    method("~", 0, 0, |ruby, call| derived(ruby, call, |address| Ok(address.inverted()))),
    method("mask", 1, 1, |ruby, call| {
        let masked = match call.first() {
            mask @ Object::String(_) => own(ruby, call)?.with_mask(ruby.text(mask)?)?,
            length => own(ruby, call)?.with_prefix(ruby.integer(length)?)?,
        };
        Ok(make(ruby, masked))
    }),
    method("& |", 1, 1, |ruby, call| {
        let (address, other) = (own(ruby, call)?, operand(ruby, call)?.to_integer());
        let bits = if call.name == "&" {
            address.to_integer() & other
        } else {
            address.to_integer() | other
        };
        Ok(make(ruby, address.with_address(bits)?))
    }),
    method("<< >>", 1, 1, |ruby, call| {
        let (address, places) = (own(ruby, call)?, ruby.integer(call.first())?);
        if places < 0 {
            return Err(Stop::refusal("a negative count"));
        }
        Ok(make(ruby, address.shifted_left(if call.name == "<<" { places } else { -places })))
    }),
    method("include? ===", 1, 1, |ruby, call| {
        boolean(own(ruby, call)?.includes(&operand(ruby, call)?))
    }),
    method("<=>", 1, 1, |ruby, call| match operand(ruby, call) {
        Err(stop) if matches!(*stop.0, Signal::Raise(_)) => Ok(Object::Nil),
        other => sign(own(ruby, call)?.partial_cmp(&other?)),
    }),
    method("to_range", 0, 0, |ruby, call| {
        let address = own(ruby, call)?;
        let (start, end) = (make(ruby, address.first()), make(ruby, address.last()));
        ruby.make_range(Range { start, end, is_exclusive: false })
    }),
    // This is how code reads the mask, for which older versions of Ruby had no method.
    method("instance_variable_get", 1, 1, |ruby, call| {
        let address = own(ruby, call)?;
        match &*ruby.name(call.first())? {
            "@addr" => ruby.make_integer(address.to_integer().into()),
            "@mask_addr" => {
                ruby.make_integer(IpAddr::parse(&address.netmask())?.to_integer().into())
            }
            _ => Err(Stop::refusal("this variable of an address")),
        }
    }),
];

fn make(ruby: &mut Ruby, address: IpAddr) -> Object {
    ruby.library_object(Library::Address(address))
}

fn own(ruby: &Ruby, call: &Invocation) -> Result<IpAddr> {
    if let Some(Library::Address(address)) = ruby.library(call.this) {
        Ok(address.clone())
    } else {
        Err(Stop::foreign_object())
    }
}

fn text(ruby: &mut Ruby, call: &Invocation, write: fn(&IpAddr) -> String) -> Result {
    Ok(ruby.string(write(&own(ruby, call)?)))
}

fn derived(ruby: &mut Ruby, call: &Invocation, derive: fn(IpAddr) -> Result<IpAddr>) -> Result {
    derive(own(ruby, call)?).map(|address| make(ruby, address))
}

fn from_number(ruby: &mut Ruby, number: Object, family: Family) -> Result<IpAddr> {
    let number = ruby.send_public(number, "to_i", &[])?;
    let bits = ruby
        .big(number)?
        .to_u128()
        .ok_or_else(|| Stop::error(Class::IpAddressError, "invalid address"))?;
    Ok(IpAddr::from_integer(bits, family)?)
}

/// The argument as an address. Anything but text is taken for a number of the receiver's family.
fn operand(ruby: &mut Ruby, call: &Invocation) -> Result<IpAddr> {
    match (call.first(), ruby.library(call.first())) {
        (_, Some(Library::Address(address))) => Ok(address.clone()),
        (text @ Object::String(_), _) => Ok(IpAddr::parse(ruby.text(text)?)?),
        (number, _) => from_number(ruby, number, own(ruby, call)?.family()),
    }
}
