//! Ruby's `IPAddr`: an address of either family, with a mask.

use std::cmp::Ordering;
use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::Arc;

use crate::error::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Family {
    V4,
    V6,
}

impl Family {
    /// `Socket::AF_INET` or `Socket::AF_INET6`, as on Linux.
    pub fn number(self) -> i64 {
        if self == Self::V4 { 2 } else { 10 }
    }

    pub fn bits(self) -> u32 {
        if self == Self::V4 { 32 } else { 128 }
    }

    fn all_ones(self) -> u128 {
        u128::MAX >> (128 - self.bits())
    }

    /// The address with all its zeros.
    fn full_text(self, address: u128) -> String {
        match self {
            Self::V4 => Ipv4Addr::from(address as u32).to_string(),
            Self::V6 => Ipv6Addr::from(address).segments().map(|it| format!("{it:04x}")).join(":"),
        }
    }
}

/// Like Ruby's `==` and `<=>`, comparison ignores the mask. The families do not compare.
#[derive(Debug, Clone)]
pub struct IpAddr {
    family: Family,
    address: u128,
    mask: u128,
    /// Such as `%eth0`, or empty.
    zone: Arc<str>,
}

fn invalid_address() -> Error {
    Error::new("IPAddr::InvalidAddressError", "the IP address is not valid")
}

fn invalid_mask() -> Error {
    Error::new(
        "IPAddr::InvalidPrefixError",
        "the mask or prefix length of the address is not valid",
    )
}

impl IpAddr {
    /// `IPAddr.new(text)`. A prefix length or a mask after `/` clears the bits of the host.
    pub fn parse(text: &str) -> Result<Self> {
        match text.split_once('/') {
            Some((address, mask)) => Self::parse_host(address)?.with_mask(mask),
            None => Self::parse_host(text),
        }
    }

    fn parse_host(text: &str) -> Result<Self> {
        if let Ok(address) = text.parse::<Ipv4Addr>() {
            return Self::from_integer(address.to_bits().into(), Family::V4);
        }
        let text = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
        let (text, zone) = text.split_at(text.find('%').unwrap_or(text.len()));
        let address = text.parse::<Ipv6Addr>().map_err(|_| invalid_address())?;
        let is_name = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
        // Ruby refuses a `::` at the start that stands for one group before a dotted end.
        let has_many_colons = text.contains('.') && text.matches(':').count() > 6;
        if has_many_colons || zone == "%" || !zone.bytes().skip(1).all(is_name) {
            return Err(invalid_address());
        }
        if zone.starts_with("%0") {
            return Err(Error::unsupported("an IPv6 zone that starts with 0"));
        }
        Ok(Self { zone: zone.into(), ..Self::from_integer(address.to_bits(), Family::V6)? })
    }

    /// `IPAddr.new(address, family)`.
    pub fn from_integer(address: u128, family: Family) -> Result<Self> {
        Self::host(0, family).with_address(address)
    }

    fn host(address: u128, family: Family) -> Self {
        Self { family, address, mask: family.all_ones(), zone: Arc::default() }
    }

    /// Keeps the mask. This is how `&`, `|` and `>>` make their results from [`Self::to_integer`].
    pub fn with_address(&self, address: u128) -> Result<Self> {
        if address > self.family.all_ones() {
            return Err(invalid_address());
        }
        Ok(Self { address, ..self.clone() })
    }

    /// `mask(24)`.
    pub fn with_prefix(&self, length: i64) -> Result<Self> {
        let length = u32::try_from(length).ok().filter(|length| *length <= self.family.bits());
        let host = self.family.all_ones().unbounded_shr(length.ok_or_else(invalid_mask)?);
        Ok(self.masked(self.family.all_ones() ^ host))
    }

    /// `mask("24")` or `mask("255.255.255.0")`.
    pub fn with_mask(&self, text: &str) -> Result<Self> {
        if !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit()) {
            let length = text.parse().ok().filter(|_| text == "0" || !text.starts_with('0'));
            return self.with_prefix(length.ok_or_else(invalid_mask)?);
        }
        let mask = Self::parse_host(text.split('/').next().unwrap_or(text))?;
        if text.contains('/') {
            return Err(Error::unsupported("a mask that has a mask"));
        }
        let host = mask.address ^ mask.mask;
        if mask.family != self.family || host & host.wrapping_add(1) != 0 {
            return Err(invalid_mask());
        }
        Ok(self.masked(mask.address))
    }

    fn masked(&self, mask: u128) -> Self {
        Self { address: self.address & mask, mask, ..self.clone() }
    }

    pub fn family(&self) -> Family {
        self.family
    }

    pub fn to_integer(&self) -> u128 {
        self.address
    }

    /// `hton`.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.address.to_be_bytes()[16 - self.family.bits() as usize / 8..].to_vec()
    }

    pub fn prefix(&self) -> u32 {
        self.mask.count_ones()
    }

    pub fn netmask(&self) -> String {
        self.family.full_text(self.mask)
    }

    /// Ruby's `to_string`, with all zeros. Ruby's `to_s` is this type's `Display`.
    pub fn to_full_text(&self) -> String {
        self.family.full_text(self.address) + &self.zone
    }

    pub fn inspect(&self) -> String {
        let version = if self.family == Family::V4 { 4 } else { 6 };
        format!("#<IPAddr: IPv{version}:{}/{}>", self.to_full_text(), self.netmask())
    }

    /// `to_range.begin`.
    pub fn first(&self) -> Self {
        Self::host(self.address & self.mask, self.family)
    }

    /// `to_range.end`.
    pub fn last(&self) -> Self {
        Self::host(self.address | (self.family.all_ones() ^ self.mask), self.family)
    }

    /// `include?`: whether the whole of the other network is in this one.
    pub fn includes(&self, other: &Self) -> bool {
        self.first() <= other.first() && other.last() <= self.last()
    }

    pub fn succ(&self) -> Result<Self> {
        self.with_address(self.address.checked_add(1).ok_or_else(invalid_address)?)
    }

    /// `~`
    pub fn inverted(&self) -> Self {
        Self { address: self.address ^ self.family.all_ones(), ..self.clone() }
    }

    /// `<<`, which drops the bits that leave the address. A negative count shifts to the right.
    pub fn shifted_left(&self, count: i64) -> Self {
        let bits = u32::try_from(count.unsigned_abs()).unwrap_or(u32::MAX);
        let shift = if count < 0 { u128::unbounded_shr } else { u128::unbounded_shl };
        Self { address: shift(self.address, bits) & self.family.all_ones(), ..self.clone() }
    }

    /// The name for a reverse lookup, under `in-addr.arpa` or `ip6.arpa`.
    pub fn reverse(&self) -> String {
        if self.family == Family::V4 {
            return format!("{}.in-addr.arpa", Ipv4Addr::from((self.address as u32).swap_bytes()));
        }
        let digits = format!("{:032x}", self.address);
        digits.chars().rev().flat_map(|digit| [digit, '.']).chain("ip6.arpa".chars()).collect()
    }

    pub fn is_ipv4_mapped(&self) -> bool {
        self.address >> 32 == 0xffff
    }

    pub fn is_ipv4_compatible(&self) -> bool {
        self.family == Family::V6 && (2..1 << 32).contains(&self.address)
    }

    pub fn ipv4_mapped(&self) -> Result<Self> {
        if self.family == Family::V6 {
            return Err(invalid_address());
        }
        let (address, mask) = (self.address | 0xffff << 32, self.mask | u128::MAX << 32);
        Ok(Self { mask, ..Self::host(address, Family::V6) })
    }

    /// The IPv4 address inside an IPv6 one, or else the address itself.
    pub fn native(&self) -> Self {
        if !self.is_ipv4_mapped() && !self.is_ipv4_compatible() {
            return self.clone();
        }
        let ones = Family::V4.all_ones();
        Self { mask: self.mask & ones, ..Self::host(self.address & ones, Family::V4) }
    }

    pub fn is_private(&self) -> bool {
        self.by_family(Ipv4Addr::is_private, Ipv6Addr::is_unique_local)
    }

    pub fn is_loopback(&self) -> bool {
        self.by_family(Ipv4Addr::is_loopback, Ipv6Addr::is_loopback)
    }

    pub fn is_link_local(&self) -> bool {
        self.by_family(Ipv4Addr::is_link_local, Ipv6Addr::is_unicast_link_local)
    }

    fn by_family(&self, v4: fn(&Ipv4Addr) -> bool, v6: fn(&Ipv6Addr) -> bool) -> bool {
        match self.family {
            Family::V4 => v4(&(self.address as u32).into()),
            Family::V6 => v6(&self.address.into()),
        }
    }
}

impl PartialEq for IpAddr {
    fn eq(&self, other: &Self) -> bool {
        (self.family, self.address) == (other.family, other.address)
    }
}

impl Eq for IpAddr {}

impl PartialOrd for IpAddr {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        (self.family == other.family).then(|| self.address.cmp(&other.address))
    }
}

/// Ruby's `to_s`. It differs from Rust's text only for addresses that start with five zeros.
impl fmt::Display for IpAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (low, zone) = (self.address as u32, &self.zone);
        let dotted = Ipv4Addr::from(low);
        match self.address {
            _ if self.family == Family::V4 => dotted.fmt(f),
            0x1_0000..=0xffff_ffff if zone.is_empty() => write!(f, "::{dotted}"),
            0 if !zone.is_empty() => write!(f, "::0{zone}"),
            _ if self.is_ipv4_mapped() && !zone.is_empty() => {
                write!(f, "::ffff:{:x}:{:x}{zone}", low >> 16, low & 0xffff)
            }
            address => write!(f, "{}{zone}", Ipv6Addr::from(address)),
        }
    }
}
