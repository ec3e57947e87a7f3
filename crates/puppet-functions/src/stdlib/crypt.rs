//! The hashes of passwords in /etc/shadow, as libxcrypt makes them.

use base64::Engine as _;
use base64::engine::{DecodePaddingMode, GeneralPurpose, general_purpose};
use blowfish::Blowfish;
use cm_diagnostic::Diagnostic;
use cm_ruby_library::digest::Algorithm;
use cm_ruby_library::limits;
use sha_crypt::{Params, sha256_crypt, sha512_crypt};

/// libxcrypt's limit. The time of SHA-crypt grows with the square of the length.
const LONGEST_PASSWORD: usize = 511;

/// The 22 digits of a salt hold 4 bits too many, which are ignored.
const BCRYPT_DIGITS: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::BCRYPT,
    general_purpose::NO_PAD
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::RequireNone),
);

#[derive(Clone, Copy)]
pub enum Digest {
    Md5,
    Sha256,
    Sha512,
}

/// A method with its salt.
pub enum Setting<'a> {
    Plain { digest: Digest, salt: &'a str },
    Bcrypt { variant: char, cost: u32, salt: Vec<u8> },
}

impl<'a> Setting<'a> {
    pub fn plain(digest: Digest, salt: &'a str) -> Result<Self, Diagnostic> {
        let is_digit = |byte: u8| byte.is_ascii_alphanumeric() || b"./".contains(&byte);
        if salt.is_empty() || !salt.bytes().all(is_digit) {
            return Err(Diagnostic::error("the salt must be made of letters, digits, `.` and `/`"));
        }
        let longest = if let Digest::Md5 = digest { 8 } else { 16 };
        Ok(Self::Plain { digest, salt: salt.get(..longest).unwrap_or(salt) })
    }

    pub fn bcrypt(variant: char, written: &str) -> Result<Self, Diagnostic> {
        let read = || {
            let (cost, salt) = written.split_once('$')?;
            let cost = (4..32).find(|allowed| format!("{allowed:02}") == cost)?;
            Some(Self::Bcrypt { variant, cost, salt: BCRYPT_DIGITS.decode(salt.get(..22)?).ok()? })
        };
        read().ok_or_else(|| {
            Diagnostic::error("the salt is not one for bcrypt")
                .hint("write a cost from 04 to 31, a `$`, and 22 letters, digits, `.` or `/`")
        })
    }

    pub fn hash(&self, password: &str) -> Result<String, Diagnostic> {
        if password.len() > LONGEST_PASSWORD || password.contains('\0') {
            return Err(Diagnostic::error(format!(
                "a password may have at most {LONGEST_PASSWORD} bytes, and no null among them"
            )));
        }
        match self {
            Self::Plain { digest, salt } => Ok(plain(*digest, password.as_bytes(), salt)),
            Self::Bcrypt { variant: 'x', .. } if !password.is_ascii() => {
                Err(Diagnostic::error("cm supports `bcrypt-x` only for a password in ASCII")
                    .hint("use `bcrypt`, which lacks the fault that this variant keeps"))
            }
            Self::Bcrypt { variant, cost, salt } => {
                let hash = BCRYPT_DIGITS.encode(bcrypt(password.as_bytes(), *cost, salt)?);
                Ok(format!("$2{variant}${cost:02}${}{hash}", BCRYPT_DIGITS.encode(salt)))
            }
        }
    }
}

fn plain(digest: Digest, password: &[u8], salt: &str) -> String {
    // SHA-crypt takes a byte from each third of the hash, and starts each group in another third.
    let by_thirds = |third: usize, turn: usize, last: &[usize]| -> Vec<usize> {
        let group = |index: usize| [2, 1, 0].map(|it| index + (it + index * turn) % 3 * third);
        (0..third).flat_map(group).chain(last.iter().copied()).collect()
    };
    let (bytes, rounds) = (salt.as_bytes(), Params::default());
    let (id, hash, order) = match digest {
        Digest::Md5 => {
            let order = vec![12, 6, 0, 13, 7, 1, 14, 8, 2, 15, 9, 3, 5, 10, 4, 11];
            (1, md5_crypt(password, bytes), order)
        }
        Digest::Sha256 => {
            (5, sha256_crypt(password, bytes, rounds).into(), by_thirds(10, 2, &[30, 31]))
        }
        Digest::Sha512 => {
            (6, sha512_crypt(password, bytes, rounds).into(), by_thirds(21, 1, &[63]))
        }
    };
    let ordered: Vec<u8> = order.into_iter().filter_map(|index| hash.get(index).copied()).collect();
    format!("${id}${salt}${}", encode(&ordered))
}

/// Base64 with the lowest bits first.
fn encode(bytes: &[u8]) -> String {
    let digits = base64::alphabet::CRYPT.as_str().as_bytes();
    let group = |chunk: &[u8]| {
        let bits = chunk.iter().rev().fold(0, |bits, byte| bits << 8 | usize::from(*byte));
        (0..=chunk.len()).map(move |place| char::from(digits[bits >> (6 * place) & 63]))
    };
    bytes.chunks(3).flat_map(group).collect()
}

fn md5_crypt(password: &[u8], salt: &[u8]) -> Vec<u8> {
    let md5 = |parts: &[&[u8]]| Algorithm::Md5.digest(&parts.concat());
    let filler: Vec<u8> =
        md5(&[password, salt, password]).into_iter().cycle().take(password.len()).collect();
    let first = password.first().copied().unwrap_or(0);
    let length_bits: Vec<u8> = (0..usize::BITS - password.len().leading_zeros())
        .map(|bit| if password.len() >> bit & 1 == 1 { 0 } else { first })
        .collect();
    (0..1000).fold(md5(&[password, b"$1$", salt, &filler, &length_bits]), |hash, round| {
        let (start, end) = if round % 2 == 1 { (password, &*hash) } else { (&*hash, password) };
        let skipping = |every: i32, part| if round % every == 0 { &[][..] } else { part };
        md5(&[start, skipping(3, salt), skipping(7, password), end])
    })
}

/// The loop is ours, so that a high cost ends at the compile's limit.
fn bcrypt(password: &[u8], cost: u32, salt: &[u8]) -> Result<Vec<u8>, Diagnostic> {
    let key: Vec<u8> = password.iter().copied().chain([0]).take(72).collect();
    let mut cipher = Blowfish::bc_init_state();
    cipher.salted_expand_key(salt, &key);
    for _ in 0..1_u64 << cost {
        limits::check()?;
        cipher.bc_expand_key(&key);
        cipher.bc_expand_key(salt);
    }
    let encrypted = |block: &[u8; 8]| {
        let bits = u64::from_be_bytes(*block);
        (0..64).fold([(bits >> 32) as u32, bits as u32], |halves, _| cipher.bc_encrypt(halves))
    };
    let blocks = [b"OrpheanB", b"eholderS", b"cryDoubt"].into_iter();
    Ok(blocks.flat_map(encrypted).flat_map(u32::to_be_bytes).take(23).collect())
}
